"""Kafka Connect from Apache's own jars, on loopback, with the plugins of connect-pom.xml."""

import json
import time
import urllib.request
from contextlib import suppress

from tests.broker.client import wait_for
from tests.broker.cluster import QUICK_JVM, VERSION, Node, free_ports
from tests.broker.maven import COPY_JARS, built_by_maven

DEBEZIUM_VERSION = "3.6.0.Final"
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def profile_jars(profile):
    """A folder whose one subfolder has the jars of a profile."""
    versions = f"-Dkafka.version={VERSION}", f"-Ddebezium.version={DEBEZIUM_VERSION}"
    options = f"-P{profile}", *versions, "-DincludeScope=runtime", "-DoutputDirectory=target/jars"
    name = f"{profile}-{VERSION}-{DEBEZIUM_VERSION}"
    return built_by_maven(name, "connect-pom.xml", *options, COPY_JARS)


class Connect:
    """A standalone worker. Use it in a `with`. `plugins` are profiles of connect-pom.xml."""

    def __init__(self, folder, brokers, plugins):
        (port,) = free_ports(1)
        self._url = f"http://127.0.0.1:{port}"
        properties = {
            "bootstrap.servers": brokers,
            "listeners": self._url,
            "plugin.path": ",".join(str(profile_jars(plugin)) for plugin in plugins),
            "plugin.discovery": "service_load",
            "key.converter": JSON_CONVERTER,
            "value.converter": JSON_CONVERTER,
            "offset.storage.file.filename": "offsets",
        }
        self._node = Node(folder, properties, QUICK_JVM, profile_jars("connect") / "jars")

    def __enter__(self):
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        self._node.process = self._node.java(main, "server.properties")
        return self

    def __exit__(self, *_):
        self._node.kill()

    def add(self, name, config, seconds=180):
        """Start a connector, once the worker listens, and wait until its task runs."""
        deadline = time.monotonic() + seconds
        tasks = None
        while not tasks or tasks[0]["state"] != "RUNNING":
            assert self._node.process.poll() is None, self.log()
            assert time.monotonic() < deadline, self.log()
            try:
                if tasks is None:
                    self._call("PUT", f"/connectors/{name}/config", config)
                    tasks = []
                tasks = self._call("GET", f"/connectors/{name}/status")["tasks"]
                assert all(task["state"] != "FAILED" for task in tasks), tasks
            except urllib.error.HTTPError as error:
                assert error.code == 404, error.read()  # as it answers while it starts
            except OSError:
                pass
            time.sleep(0.2)

    def require_running(self, name):
        tasks = self._call("GET", f"/connectors/{name}/status")["tasks"]
        assert all(task["state"] != "FAILED" for task in tasks), tasks

    def rewind(self, name, meanwhile):
        """Stop a sink, and have it read its topic again from the start."""

        def has_forgotten_its_offsets():
            with suppress(urllib.error.HTTPError):  # until its task has stopped
                return self._call("DELETE", f"/connectors/{name}/offsets")

        self._call("PUT", f"/connectors/{name}/stop")
        wait_for(has_forgotten_its_offsets, f"{name} to stop", seconds=300)
        meanwhile()
        self._call("PUT", f"/connectors/{name}/resume")

    def log(self):
        return self._node.log()

    def _call(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        with _DIRECT.open(request, timeout=120) as response:
            return json.loads(response.read() or "null")
