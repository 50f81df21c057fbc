"""Starts commands that keep running, in a pipe or on a terminal."""

import os
import pty
import re
import select
import subprocess
from contextlib import contextmanager

from tests.support import PROGRAM


@contextmanager
def started(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    with subprocess.Popen([*PROGRAM, *map(str, arguments)], encoding="utf-8", **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def address_of(process):
    for line in process.stderr:
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
    raise AssertionError("it ended without serving")


@contextmanager
def on_terminal(*arguments):
    """Yields the process, and a function that reads the screen until some text has shown."""
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "110", "LINES": "30"}

    def read_until(text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([ours], [], [], 300)[0], shown
            shown += os.read(ours, 65536)
        return shown.decode(errors="replace")

    with started(*arguments, stdout=theirs, env=env) as process:
        os.close(theirs)
        yield process, read_until
    os.close(ours)
