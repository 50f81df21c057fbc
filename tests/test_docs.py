"""The manual's links, flags and source paths lead to things that exist, and the README runs."""

import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import pytest

from stream_miner.cli.main import COMMANDS, program
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE_FOLDERS = ("stream_miner", "batch", "tests", "deploy", "docs")

FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)

FLAGS_OF_OTHER_PROGRAMS = {
    "curl": "--data-urlencode",
    "docker": "--build --build-arg --scale --volumes",
    "kafka-transactions.sh": "--partition",
    "kubectl": "--from-env-file --from-file",
    "micromamba": "--channel --prefix",
    "prometheus": "--cluster --storage --web",
    "protoc": "--descriptor_set_out --include_imports",
    "uv": "--extra --no-annotate --no-dev --no-emit-project --no-hashes",
}
# Files that the reader is to write, and the folders of the public data sets.
NOT_IN_THE_SOURCE = {"advisor.py", "orders.toml", "logs.toml", "paging.yml", "fimi/", "named/"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@cache
def known_flags():
    commands = [program, *(program.get_command(None, name) for name in COMMANDS)]
    flags = {flag for command in commands for param in command.params for flag in param.opts}
    for script in (*ROOT.glob("tests/benchmarks/*.py"), ROOT / "tests/faults/__main__.py"):
        flags.update(FLAG.findall(script.read_text(encoding="utf-8")))
    return flags | {"--help", *" ".join(FLAGS_OF_OTHER_PROGRAMS.values()).split()}


@cache
def source_paths():
    """Each starts with a slash, and a folder's ends with one."""
    paths = [f"/{path.name}" for path in ROOT.iterdir()]
    for top in SOURCE_FOLDERS:
        for folder, _, files in os.walk(ROOT / top):
            relative = os.path.relpath(folder, ROOT)
            # A checkout keeps the caches of packages that have moved.
            if files and "__pycache__" not in relative:
                paths += [f"/{relative}/{name}" for name in ("", *files)]
    return paths


@each_page
def test_links_and_their_anchors_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


@each_page
def test_flags_exist(page):
    assert set(FLAG.findall(page.read_text(encoding="utf-8"))) - known_flags() == set()


@each_page
def test_source_paths_exist(page):
    """A page may leave out the folders that a path begins with."""
    named = re.findall(r"`(\w[\w./*-]*(?:/|\.(?:py|yml|yaml|json|toml|md)))`", prose(page))
    missing = [
        name
        for name in set(named) - NOT_IN_THE_SOURCE
        if not any(fnmatch(path, f"*/{name}") for path in source_paths())
    ]
    assert missing == []


def test_the_readmes_three_jobs_run_as_written():
    block = re.search(r"Try each on a file.*?```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def printed(command):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=ROOT,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            check=True,
        )
        return [json.loads(line) for line in result.stdout.splitlines()]

    shop, incident, clickstream = map(printed, block[1].replace("|\n", "|").splitlines())
    best_partners = {row["item"]: row["suggestion"] for row in shop if row["rank"] == 1}
    assert best_partners["croissant"] == "espresso"
    assert [signal["items"] for signal in incident] == [["service=cart", "version=9.0"]]
    assert (["/pay"], ["/cart"], 1) in [
        (rule["antecedent"], rule["consequent"], rule["confidence"]) for rule in clickstream
    ]
