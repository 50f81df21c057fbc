"""An error in or around a kernel reaches Python as itself."""

import ctypes
import signal
import sys

import numpy as np
import pytest

from stream_miner.jit import cpython
from stream_miner.jit.compiler import INTERPRETED
from stream_miner.jit.dialect import hot, inline, kernel, kernel_with_gil, subroutine
from stream_miner.jit.structs import struct

MORE_THAN_ANY_MACHINE_HAS = 2**60


@struct
class Counter:
    count: int


@kernel_with_gil
def allocate(work, size):
    thread = cpython.give_up_gil(work)
    array = np.empty(size, np.uint8)
    cpython.regain_gil(thread)
    return array


@kernel
def allocate_without_gil(size):
    return np.empty(size, np.uint8)


@kernel_with_gil
def arrays_after(function, argument):
    cpython.release(cpython.call(function, argument))
    return np.zeros(1), np.ones(1)


@kernel_with_gil
def struct_after(function, argument):
    cpython.release(cpython.call(function, argument))
    return Counter(), np.ones(1)


@kernel
def count_of(counter):
    return counter.count


@pytest.mark.parametrize("work", [0, 10**9])
def test_lack_of_memory_is_a_memory_error_with_or_without_the_gil(work):
    for _ in range(3):
        with pytest.raises(MemoryError):
            allocate(work, MORE_THAN_ANY_MACHINE_HAS)
        with pytest.raises(MemoryError):
            allocate_without_gil(MORE_THAN_ANY_MACHINE_HAS)
        assert len(allocate(work, 3)) == 3


@pytest.mark.parametrize("returning", [arrays_after, struct_after])
def test_ctrl_c_during_a_kernel_is_a_keyboard_interrupt(returning):
    returning(id(abs), id(1))
    send = ctypes.CDLL(None)["raise"]  # unlike Python's own, it leaves the signal pending
    with pytest.raises(KeyboardInterrupt):
        returning(id(send), id(signal.SIGINT))
        abs(1)


def test_no_python_code_runs_where_numba_would_drop_a_ctrl_c():
    """It ignores any error while it finds the type of an argument."""
    counter, _ = struct_after(id(abs), id(1))
    count_of(counter)
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code.co_name))
    try:
        count_of(counter)
    finally:
        sys.setprofile(None)
    assert set(called) <= {"count_of"}


def test_an_error_that_a_kernel_leaves_set_is_raised():
    with pytest.raises(TypeError, match="abs"):
        arrays_after(id(abs), id(None))


@pytest.mark.parametrize("decorator", [subroutine, hot, inline])
def test_a_callee_called_from_python_works_or_raises(decorator):
    @decorator
    def double(number):
        return 2 * number

    if INTERPRETED:
        assert double(21) == 42
        return
    for _ in range(2):
        with pytest.raises(TypeError, match="only compiled code can call double"):
            double(21)
        double.compile("(int64,)")  # as a kernel that called it would
