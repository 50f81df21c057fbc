"""Kafka from Apache's own jars, on loopback: clusters that a test may kill and restart."""

import base64
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from confluent_kafka import KafkaException

from tests.broker.client import Kafka
from tests.broker.maven import COPY_JARS, built_by_maven
from tests.broker.proxy import Proxy

VERSION = "4.4.0"
# Later releases drop a transaction's markers while a partition has no leader (KAFKA-20734), and a
# lone broker that starts again leads nothing at first.
LONE_VERSION = "4.2.2"

# The first tier of the JIT starts sooner, and leaves the processor to the code under test.
QUICK_JVM = ("-XX:TieredStopAtLevel=1",)


def free_ports(count):
    """Ports below the kernel's range for outgoing connections, which could take one meanwhile."""
    ports = set()
    while len(ports) < count:
        port = 20_000 + uuid.uuid4().int % 12_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.add(port)
    return list(ports)


def jars(version):
    """The folder of the broker's jars."""
    options = f"-Dkafka.version={version}", "-DoutputDirectory=target"
    return built_by_maven(f"kafka-{version}", "pom.xml", *options, COPY_JARS)


class Node:
    def __init__(self, folder, properties, jvm, jars):
        self.folder, self.jvm, self.jars, self.process = folder, jvm, jars, None
        folder.mkdir()
        lines = (f"{name}={value}\n" for name, value in properties.items())
        (folder / "server.properties").write_text("".join(lines))

    def java(self, *arguments):
        options = ["-Xmx1g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        with (self.folder / "log").open("ab") as log:
            command = ["java", *options, *self.jvm, "-cp", f"{self.jars}/*:../classes", *arguments]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def start(self):
        self.process = self.java("kafka.Kafka", "server.properties")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")[-3000:]


class Cluster(Kafka):
    """Use it in a `with`. `listeners` adds ports, as {name: protocol}.

    A client that starts from `proxy.address` reaches every broker through that proxy. The brokers
    find plug-ins in `folder / "classes"`.
    """

    def __init__(
        self, size=1, version=VERSION, *, properties=None, listeners=None, scram=(), jvm=QUICK_JVM
    ):
        program = jars(version)
        self.folder = Path(tempfile.mkdtemp(prefix="kafka-"))
        self.scram, self.replicas = scram, size
        protocols = dict.fromkeys(["PLAINTEXT", "CONTROLLER", "PROXIED"], "PLAINTEXT")
        protocols.update(listeners or {})
        free = iter(free_ports(size * (len(protocols) + 1)))
        ports = [{name: next(free) for name in protocols} for _ in range(size)]
        advertised = [{**each, "PROXIED": next(free)} for each in ports]
        pairs = list(zip(ports, advertised, strict=True))
        self.ports = ports[0]
        self.proxy = Proxy({told["PROXIED"]: own["PROXIED"] for own, told in pairs})
        super().__init__(",".join(f"127.0.0.1:{each['PLAINTEXT']}" for each in ports))
        voters = (f"{id}@127.0.0.1:{each['CONTROLLER']}" for id, each in enumerate(ports))
        shared = {
            **broker_properties(size),
            "controller.quorum.voters": ",".join(voters),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": "data",
            **(properties or {}),
        }
        self.nodes = []
        for id, (own, told) in enumerate(pairs):
            places = {"listeners": _listeners(own), "advertised.listeners": _listeners(told)}
            settings = {**shared, **places, "node.id": id}
            self.nodes.append(Node(self.folder / str(id), settings, jvm, program))

    def __enter__(self):
        try:
            self.proxy.start()
            self._format()
            for node in self.nodes:
                node.start()
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.close()
        self.proxy.close()
        for node in self.nodes:
            node.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _format(self):
        identity = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = ["format", f"--cluster-id={identity}", "-c", "server.properties"]
        arguments += [f"--add-scram={credential}" for credential in self.scram]
        formatting = [node.java("kafka.tools.StorageTool", *arguments) for node in self.nodes]
        for node, process in zip(self.nodes, formatting, strict=True):
            assert process.wait() == 0, node.log()

    def wait_until_ready(self, seconds=180):
        deadline = time.monotonic() + seconds
        while True:
            for node in self.nodes:
                assert node.process.poll() is None, node.log()
            assert time.monotonic() < deadline, self.nodes[0].log()
            try:
                if len(self.admin.list_topics(timeout=1).brokers) == len(self.nodes):
                    return
            except KafkaException:
                pass
            time.sleep(0.1)


def broker_properties(size):
    return {
        "process.roles": "broker,controller",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "default.replication.factor": size,
        "min.insync.replicas": min(size, 2),
        "offsets.topic.replication.factor": size,
        "offsets.topic.num.partitions": size,
        "transaction.state.log.replication.factor": size,
        "transaction.state.log.min.isr": min(size, 2),
        "transaction.state.log.num.partitions": size,
        "auto.create.topics.enable": "false",
        # The rest shortens waits: for a group, the cleaner, an expiry, and a restart after a kill.
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 500,
        "log.cleaner.backoff.ms": 500,
        "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        "log.index.size.max.bytes": 2**20,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
        "broker.session.timeout.ms": 3000,
        "broker.heartbeat.interval.ms": 500,
    }


def _listeners(ports):
    return ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())
