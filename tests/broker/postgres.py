"""A PostgreSQL server on loopback, with logical decoding on."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.broker.cluster import free_ports
from tests.support import unavailable

USER = DATABASE = "postgres"


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        unavailable("this test needs PostgreSQL's server")
    return Path(found).resolve().parent


class Postgres:
    """Use it in a `with`. Any password logs in as USER."""

    def __init__(self):
        self._programs, self._server = _programs(), None
        (self.port,) = free_ports(1)

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._server:
            self._server.send_signal(signal.SIGQUIT)  # which ends its children too
            self._server.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(self, sql):
        """Each statement commits by itself. Returns what they print."""
        done = self._psql(sql)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        """The rows of a query, as dictionaries."""
        return json.loads(self.run(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) found"))

    def _start(self):
        owner = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if owner:
            shutil.chown(self._folder, owner)
        place = {"cwd": self._folder, "user": owner}
        creating = [self._programs / "initdb", "-D", "data", "-A", "trust", "-U", USER, "--no-sync"]
        subprocess.run(
            [*creating, "-E", "UTF8", "--no-locale"], stdout=subprocess.DEVNULL, check=True, **place
        )
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "wal_level": "logical",
            "fsync": "off",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self._server = subprocess.Popen(
            [self._programs / "postgres", "-D", "data", *options], **place
        )
        while self._psql("SELECT 1").returncode:
            assert self._server.poll() is None
            time.sleep(0.1)

    def _psql(self, sql):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", USER, DATABASE]
        command = [self._programs / "psql", "-qAtX", "-v", "ON_ERROR_STOP=1", *address]
        return subprocess.run(command, input=sql, capture_output=True, text=True)
