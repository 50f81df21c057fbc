"""Runs docs/tutorial.md: each command as written, and the lines that the page shows for it."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.support import ROOT, unavailable

BLOCK = re.compile(r"```(sh|toml)\n(.*?)```(?:\n```text\n(.*?)```)?", re.DOTALL)


def test_the_tutorial(kafka, tmp_path):
    if not shutil.which("curl"):
        unavailable("curl is not on PATH")
    page = (ROOT / "docs" / "tutorial.md").read_text()
    page = page.replace("localhost:9092", kafka.address).replace("cafe", kafka.name("cafe"))
    page = page.replace("8080", str(*free_ports(1)))
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = {
        "shell": True,
        "cwd": tmp_path,
        "env": os.environ | {"PATH": path, "STREAM_MINER_PORT": "0", "no_proxy": "127.0.0.1"},
    }
    services = []

    def gives(command, shown):
        result = subprocess.run(command, **shell, capture_output=True, text=True, timeout=300)
        printed = [line.split() for line in (result.stdout + result.stderr).splitlines()]
        print(result.stdout, result.stderr)
        assert all(service.poll() is None for service in services)
        return result.returncode == 0 and all(
            line.split() in printed for line in shown.splitlines()
        )

    steps = BLOCK.findall(page)
    assert len(steps) == 10
    with ExitStack() as stack:
        for language, text, shown in steps:
            if language == "toml":
                (tmp_path / "orders.toml").write_text(text)
            elif text.startswith(("stream-miner worker", "stream-miner view")):
                services.append(stack.enter_context(subprocess.Popen(f"exec {text}", **shell)))
                stack.callback(services[-1].kill)
            elif text.startswith(("stream-miner tail", "curl")):
                wait_for(lambda: gives(text, shown), text, seconds=400, pause=1)  # noqa: B023
            else:
                assert gives(text, shown), text
