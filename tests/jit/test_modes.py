"""Runs tests of kernels once more: with numba's bounds checks on, and without the JIT."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from stream_miner.jit.compiler import INTERPRETED
from stream_miner.jit.dialect import hot, kernel
from tests.support import ROOT

DETECTOR = "tests/signals/test_detector.py"
IN_ANY_BATCHES = "test_signals_do_not_depend_on_batches_steps_restarts_or_thresholds"


@hot
def element(array, index):
    return array[index]


@kernel
def element_past(array, end):
    return element(array[:end], end)


def rerun(*tests, **variables):
    probe = f"{__file__}::test_reading_past_an_end_is_caught_in_these_modes_only"
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", probe, *tests],
        cwd=ROOT,
        env={**os.environ, **variables, "EXPECT_INDEX_ERRORS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-2000:]


def test_reading_past_an_end_is_caught_in_these_modes_only():
    if os.environ.get("EXPECT_INDEX_ERRORS") or numba.config.BOUNDSCHECK or INTERPRETED:
        with pytest.raises(IndexError):
            element_past(np.arange(3), 2)
    else:
        assert element_past(np.arange(3), 2) == 2


@pytest.mark.timeout(1200)
def test_no_kernel_reads_or_writes_out_of_bounds():
    """One process for all, since each kernel is compiled again."""
    rerun(
        "tests/window/test_windows.py",
        "tests/window/test_grouping.py",
        "tests/window/test_adding.py",
        "tests/window/test_many_names.py",
        "tests/jit/test_damaged_input.py",
        "tests/columns",
        # Without grouping, which would compile the detector's kernel a second time.
        f"{DETECTOR}::test_a_signal_resolves_in_a_batch_whose_looks_all_lack_a_baseline",
        f"{DETECTOR}::{IN_ANY_BATCHES}[plain-True-error]",
        f"{DETECTOR}::{IN_ANY_BATCHES}[plain-False-None]",
        NUMBA_BOUNDSCHECK="1",
    )


def test_kernels_also_run_as_python():
    rerun(
        "tests/jit/test_small_searches.py",
        "tests/jit/test_hash_tables.py",
        "tests/jit/test_errors.py::test_a_callee_called_from_python_works_or_raises",
        "tests/jit/test_errors.py::test_an_error_that_a_kernel_leaves_set_is_raised",
        "tests/columns/test_packing.py",
        "--deselect=tests/columns/test_packing.py::test_a_thread_may_clear_the_lists_at_any_moment",
        NUMBA_DISABLE_JIT="1",
    )
