"""Where the program cannot run, it says so at once. Other platforms are only imitated here."""

import subprocess
import sys

import pytest

from tests.support import ROOT

INTEL_MAC = "sys.platform = 'darwin'; platform.machine = lambda: 'x86_64'"


@pytest.mark.parametrize(
    ("imitation", "command", "message"),
    [
        ("sys.abiflags = 't'", "mine", "free-threaded Python is not supported"),
        ("sys.maxsize = 2**31 - 1", "mine", "use 64-bit CPython"),
        (f"{INTEL_MAC}; sys.modules['numba'] = None", "mine", "no builds for Intel Macs"),
        ("import stream_miner.cli.worker; sys.platform = 'win32'", "worker", "use WSL"),
    ],
)
def test_an_unsupported_platform_is_named(imitation, command, message):
    program = f"import platform, sys; from stream_miner.cli.main import main; {imitation}; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, command, "docs/examples/orders.csv"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert message in result.stderr


def test_a_checkout_keeps_its_line_feeds():
    asked = ["git", "check-attr", "eol", "tests/run", "deploy/image/launch.sh"]
    answer = subprocess.run(asked, cwd=ROOT, capture_output=True, text=True)
    if answer.returncode:
        pytest.skip("this is not a git checkout")
    assert answer.stdout.count("eol: lf") == 2
