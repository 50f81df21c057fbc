"""Cached machine code is used when it is right, and only then."""

import ast
import errno
import os
import runpy
import tempfile

import numba
import pytest

from stream_miner.jit import cache
from tests.support import ROOT

KERNEL = """
from stream_miner.jit.dialect import kernel

@kernel
def answer(number):
    return number + {}
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    cache._warn_once.cache_clear()


def forget_sources():
    for remembering in (cache.fingerprint, cache._hash_of, cache.imports_of):
        remembering.cache_clear()


def run(folder, added=1):
    """Load a kernel as a new process would. Returns its answer, and whether it was cached."""
    forget_sources()
    (folder / "kernels.py").write_text(KERNEL.format(added))
    answer = runpy.run_path(str(folder / "kernels.py"), run_name=__name__)["answer"]
    return answer(41), bool(answer.stats.cache_hits)


def forbid_writing(monkeypatch):
    """Permissions would not stop root, whom CI runs as."""

    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    monkeypatch.setattr(os, "makedirs", refuse)


def test_code_is_cached_until_its_source_changes(tmp_path):
    runs = [run(tmp_path), run(tmp_path), run(tmp_path, added=2), run(tmp_path, added=2)]
    assert runs == [(42, False), (42, True), (43, False), (43, True)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"\x7fELF", b"\x7fELG").replace(b"answer", b"answeR"),
    ],
)
def test_a_damaged_file_is_replaced(tmp_path, damage):
    run(tmp_path)
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(tmp_path), run(tmp_path)] == [(42, False), (42, True)]


def test_with_nowhere_to_write_kernels_run_and_the_cure_is_named_once(
    tmp_path, monkeypatch, caplog
):
    forbid_writing(monkeypatch)
    assert [run(tmp_path), run(tmp_path)] == [(42, False), (42, False)]
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


def test_a_cache_that_cannot_be_written_is_still_read(tmp_path, monkeypatch):
    run(tmp_path)
    forbid_writing(monkeypatch)
    assert run(tmp_path) == (42, True)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edited", "matters"),
    [("top", True), ("middle", True), ("inner/leaf", True), ("inner/last", True), ("other", False)],
)
def test_the_stamp_covers_all_that_a_module_imports(tmp_path, edited, matters, newline):
    sources = {
        "top": "from stream_miner.middle import name\n",
        "middle": "from stream_miner.inner import (\n    leaf,\n    last as renamed,\n)\n",
        "inner/leaf": "from stream_miner.top import cycle\n",
        "inner/last": "",
        "other": "from stream_miner.top import name\n",
    }
    package = tmp_path / "stream_miner"
    (package / "inner").mkdir(parents=True)
    stamps = []
    for edit in ("", "EDITED = True\n"):
        for name, text in sources.items():
            (package / f"{name}.py").write_text(text + edit * (name == edited), newline=newline)
        forget_sources()
        stamps.append(cache.fingerprint(package / "top.py", tmp_path))
    assert (stamps[0] != stamps[1]) == matters


def test_the_source_imports_only_in_ways_that_the_stamp_sees():
    for source in (*ROOT.glob("stream_miner/**/*.py"), *ROOT.glob("batch/**/*.py")):
        for node in ast.parse(source.read_bytes()).body:
            if isinstance(node, ast.Import):
                packages = {alias.name.partition(".")[0] for alias in node.names}
                assert not packages & {"stream_miner", "batch"}, source
            assert not getattr(node, "level", 0), f"{source} has a relative import"
