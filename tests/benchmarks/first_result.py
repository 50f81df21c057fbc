"""How long a first ever command takes to give its first result, with no kernel compiled yet."""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.benchmarks.report import print_table, save
from tests.broker.client import wait_for
from tests.broker.shared import shared_broker
from tests.support import PROGRAM, data_file

PATIENCE_SECONDS = 900


@contextmanager
def first_run(*arguments):
    """Gives the process, and a function to call at its first result, which returns the figures."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.monotonic()
        process = psutil.Popen(
            [*PROGRAM, *map(str, arguments)],
            env={**os.environ, "NUMBA_CACHE_DIR": cache},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

        def figures():
            seconds, own = time.monotonic() - start, process.cpu_times()
            others = own.children_user + own.children_system
            for child in process.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    others += sum(child.cpu_times()[:2])
            return {
                "command": arguments[0],
                "seconds": seconds,
                "CPU s": own.user + own.system,
                "CPU s of its side processes": others,
            }

        try:
            yield process, figures
        finally:
            process.terminate()
            process.communicate()


def until_printed(*arguments):
    with first_run(*arguments) as (process, figures):
        assert b'"seq"' in process.stdout.readline(), "its first line is no change message"
        return figures()


def worker():
    with shared_broker() as kafka:
        source, output = kafka.topic(), kafka.topic()
        kafka.produce(source, [(b"shop", b'{"items": ["tea", "milk"]}')] * 100)
        flags = ["--brokers", kafka.address, "--app", kafka.name(), "--port", 0]
        consumer = kafka.consumer(output)
        with first_run("worker", *flags, "--input", source, "--output", output) as (run, figures):

            def has_result():
                assert run.poll() is None, "the worker ended"
                return consumer.poll(0.05) is not None

            wait_for(has_result, "the first change", PATIENCE_SECONDS, pause=0)
            result = figures()
        consumer.close()
        return result


COMMANDS = {
    "demo": lambda: until_printed("demo", "--port", 0),
    "replay": lambda: until_printed("replay", data_file("fimi/retail.dat")),
    "worker": worker,
}


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COMMANDS)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args(argv)
    results = [measure() for name, measure in COMMANDS.items() if options.only in (None, name)]
    print_table(results)
    save(results, options.json)


if __name__ == "__main__":
    main(None)
