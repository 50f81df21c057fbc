"""A second process compiles the search into the cache, and nothing but time depends on it."""

import os
import subprocess
import sys

import pytest

from stream_miner.jit.side_process import declared_types
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.worker import warming
from tests.support import ROOT

KERNELS = """
from stream_miner.jit.dialect import Longs, kernel

@kernel
def small(number: int) -> int:
    return number + 1

@kernel
def later(number: int) -> int:
    return 3 * number

@kernel
def large(number: int, numbers: Longs | None) -> int:
    return 2 * number
"""
PROGRAM = """
import sys, psutil
from kernels import large, later, small
from stream_miner.jit import side_process

side_process._cores = lambda: 2
sys.executable = sys.argv[1]
side_process.compile_on_the_side(large, later)
number, started = small(1), bool(psutil.Process().children())
number = later(large(number, None))
print(number, started, *("loaded" if k.stats.cache_hits else "compiled" for k in (large, later)))
"""


def run(folder, executable=sys.executable):
    (folder / "kernels.py").write_text(KERNELS)
    variables = {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}", "NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", PROGRAM, executable]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def test_a_first_run_loads_what_the_other_process_compiled_and_a_later_one_starts_none(tmp_path):
    assert [run(tmp_path), run(tmp_path)] == ["12 True loaded loaded", "12 False loaded loaded"]


def test_the_kernel_is_compiled_here_if_no_process_can_be_started(tmp_path):
    assert run(tmp_path, str(tmp_path / "missing")) == "12 False compiled compiled"


def as_the_demo():
    warming.warm_up_for_first_result(WindowSettings(), lambda: None)
    warming.warm_up(MappingSettings(), WindowSettings(), signals=True)


def with_grouping():
    warming.warm_up(MappingSettings(), WindowSettings(basket="order"))


@pytest.mark.parametrize("warm_up", [as_the_demo, with_grouping])
def test_the_workers_kernels_are_called_with_the_types_that_they_declare(warm_up, monkeypatch):
    given = []

    def note(*kernels, with_optionals=False):
        given.extend((kernel, declared_types(kernel, with_optionals)) for kernel in kernels)

    monkeypatch.setattr(warming, "compile_on_the_side", note)
    warm_up()
    assert given and all(types in kernel.signatures for kernel, types in given)
