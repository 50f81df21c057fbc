"""Worker processes, started as a user would or by the launcher, and what they report."""

import multiprocessing
import os
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from stream_miner.settings.declare import flag_of
from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.faults import launcher
from tests.support import PROGRAM

_local = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def flags(settings):
    """Keywords as a command line."""
    given = {name: value for name, value in settings.items() if value is not None}
    return [flag_of(name) + ("" if value is True else f"={value}") for name, value in given.items()]


class Worker:
    """`stream-miner worker`, or another command. It is killed at the end of a `with`."""

    def __init__(self, folder, settings, *, command="worker", arguments=(), env=None):
        (self.port,) = free_ports(1)
        self.log_file = Path(folder) / f"{command}-{len(list(Path(folder).iterdir())):04}.log"
        self.log_file.touch()
        env = {"STREAM_MINER_PORT": str(self.port), **(env or {})}
        self._start([command, *map(str, arguments), *flags(settings)], env)

    def _start(self, arguments, env):
        with self.log_file.open("ab") as log:
            self._process = subprocess.Popen(
                [*PROGRAM, *arguments], stdout=log, stderr=log, env={**os.environ, **env}
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self._process.pid

    @property
    def exit_code(self):
        return self._process.poll()

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    @property
    def error(self):
        """The message with which it ended."""
        return f"\n{self.log}".partition("\nstream-miner: ")[2]

    def signal(self, number):
        if self.exit_code is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        if self.exit_code is None:
            self._process.kill()
        self.wait()

    def wait(self, seconds=120):
        wait_for(lambda: self.exit_code is not None, "a worker to exit", seconds, pause=0.02)
        return self.exit_code

    def get(self, path):
        """The body of a successful reply, else None."""
        with (
            suppress(OSError),
            _local.open(f"http://127.0.0.1:{self.port}{path}", timeout=5) as reply,
        ):
            return reply.read().decode()

    def ready(self):
        assert self.exit_code is None, f"exit code {self.exit_code}\n{self.log[-3000:]}"
        return self.get("/readyz") is not None

    def wait_until_ready(self):
        wait_for(self.ready, "a worker to be ready", seconds=300)
        return self

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        text = wait_for(lambda: self.get("/metrics"), "metrics")
        return sum(
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == f"stream_miner_{name}" and labels.items() <= sample.labels.items()
        )


class RiggedWorker(Worker):
    """A worker that takes the launcher's orders.

    It is forked from a process that has done the imports, since a long run starts hundreds.
    """

    def __init__(self, folder, settings, orders=(), **options):
        self._orders = orders
        super().__init__(folder, settings, **options)

    def _start(self, arguments, env):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.faults.preload"])
        receiver, self._sender = context.Pipe(duplex=False)
        task = (arguments, env, str(self.log_file), self._orders, receiver)
        self._process = context.Process(target=launcher.run, args=task, daemon=True)
        self._process.start()
        receiver.close()

    @property
    def exit_code(self):
        return self._process.exitcode

    def order(self, order):
        self._sender.send(order)
