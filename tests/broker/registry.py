"""A real schema registry on loopback, and a gate before it that a test can close."""

import http.client
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.broker.client import wait_for
from tests.broker.cluster import QUICK_JVM, free_ports
from tests.broker.maven import built_by_maven

API = "/apis/ccompat/v6"


def apicurio_jar():
    folder = built_by_maven("apicurio-2.3.1", "registry-pom.xml", "package")
    return folder / "registry-0-runner.jar"


def _get(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


class Registry:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}{API}"

    def get(self, path):
        """The status and the body of its reply."""
        return _get(self.port, path)


@contextmanager
def apicurio():
    """A registry that keeps its schemas in memory."""
    jar, (port,) = apicurio_jar(), free_ports(1)
    place = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    command = ["java", "-Xmx256m", "-XX:+UseSerialGC", *QUICK_JVM, *place, "-jar", jar]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

        def answers():
            assert process.poll() is None, Path(log.name).read_text()[-3000:]
            with suppress(OSError):
                return _get(port, f"{API}/subjects")[0] == 200

        try:
            wait_for(answers, "the registry", seconds=240, pause=0.3)
            yield Registry(port)
        finally:
            process.kill()
            process.wait()


class Gate:
    """Passes requests to `answer(path)`, which gives a status, a body and perhaps headers.

    A test may replace `answer`, or close the gate and open it again on the same port.
    """

    def __init__(self, answer, tls=None):
        self.answer, self.requests, self._tls = answer, [], tls
        (self.port,) = free_ports(1)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}{API}"
        self._server = None

    def __enter__(self):
        self.open()
        return self

    def __exit__(self, *_):
        self.close()

    def open(self):
        gate = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                gate.requests.append((self.path, self.headers))
                status, body, *headers = gate.answer(self.path)
                with suppress(OSError):
                    self.send_response(status)
                    for header in [("Content-Length", len(body)), *headers]:
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            server.socket = self._tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
