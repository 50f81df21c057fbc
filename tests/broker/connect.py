"""Kafka Connect from Apache's own jars, on loopback, with the plugins of connect-pom.xml."""

import fcntl
import json
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

from tests.broker.cluster import CACHE, QUICK_JVM, VERSION, Node, free_ports
from tests.support import unavailable

DEBEZIUM_VERSION = "3.6.0.Final"
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"

_HERE = Path(__file__).parent
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def profile_jars(profile):
    """A folder whose one subfolder has the jars of a profile. Maven fills it on first use."""
    folder = CACHE / f"{profile}-{VERSION}-{DEBEZIUM_VERSION}"
    if not shutil.which("java") or not (folder.exists() or shutil.which("mvn")):
        unavailable("Kafka Connect needs Java 17 or later, and Maven to fetch it")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "connect-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = CACHE / "connect-partial"
            shutil.rmtree(partial, ignore_errors=True)
            files = ["-f", _HERE / "connect-pom.xml", "-s", _HERE / "maven-settings.xml"]
            versions = [f"-Dkafka.version={VERSION}", f"-Ddebezium.version={DEBEZIUM_VERSION}"]
            output = ["-DincludeScope=runtime", f"-DoutputDirectory={partial / 'jars'}"]
            command = ["mvn", "-q", "-B", f"-P{profile}", *files, *versions, *output]
            subprocess.run([*command, "dependency:copy-dependencies"], check=True)
            partial.rename(folder)
    return folder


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

    def log(self):
        return self._node.log()

    def _call(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        with _DIRECT.open(request, timeout=120) as response:
            return json.load(response)
