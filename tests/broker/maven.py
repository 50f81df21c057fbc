"""Jars that Maven fetches on first use, into a cache that several test runs may share."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support import unavailable

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stream-miner-tests"
COPY_JARS = "dependency:copy-dependencies"

_HERE = Path(__file__).parent


def built_by_maven(name, pom, *arguments):
    """The cache's folder of this name, which holds what Maven has left in `target`."""
    folder = CACHE / name
    if not shutil.which("java") or not (folder.exists() or shutil.which("mvn")):
        unavailable(f"{name} needs Java 17 or later, and Maven to fetch it")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as build:
                shutil.copy(_HERE / pom, Path(build, "pom.xml"))
                command = ["mvn", "-q", "-B", "-s", _HERE / "maven-settings.xml", *arguments]
                subprocess.run(command, cwd=build, check=True)
                Path(build, "target").rename(folder)
    return folder
