"""What many tests need: the public data sets, the command line, and skipping with a reason."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TEST_DATA", ROOT.parent / "shared" / "data"))
PROGRAM = [sys.executable, "-m", "stream_miner"]


def unavailable(reason):
    """Skip a test that needs something this machine lacks. In CI, fail it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def data_file(name):
    if not (DATA / name).exists():
        unavailable(f"the data set {name} is not in {DATA}; set TEST_DATA to its folder")
    return DATA / name


def read_dat(name):
    return [line.split() for line in data_file(f"fimi/{name}.dat").read_text().splitlines()]


def run(*arguments, stdin=None, env=None, timeout=300):
    """Run `stream-miner` as a user would, and return the finished process."""
    return subprocess.run(
        [*PROGRAM, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        env={**os.environ, **(env or {})},
    )
