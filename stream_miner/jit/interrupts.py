"""What a long kernel needs in order to stop early: its thread's clock, and Python's signals."""

import time
from typing import Any

from numba.core import types

from stream_miner.jit.compiler import INTERPRETED
from stream_miner.jit.dialect import Longs, inline

_NO_CLOCK = -1
_THREAD_CLOCK = getattr(time, "CLOCK_THREAD_CPUTIME_ID", _NO_CLOCK)


def _external(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


_get_time = _external("clock_gettime", types.int32, types.int32, types.intp)
_windows_milliseconds = _external("clock", types.int32)
_take_gil = _external("PyGILState_Ensure", types.int32)
_give_gil = _external("PyGILState_Release", types.void, types.int32)
_check_signals = _external("PyErr_CheckSignals", types.int32)


def _posix_clock(scratch: Longs) -> int:
    _get_time(_THREAD_CLOCK, scratch.ctypes.data)
    return int(scratch[0] * 1_000_000_000 + scratch[1])


def _windows_clock(scratch: Longs) -> int:
    return int(_windows_milliseconds() * 1_000_000)


def _python_clock(scratch: Longs) -> int:
    return time.thread_time_ns()


# (scratch of two elements): the processor time of this thread. On Windows, the time that passes.
thread_nanoseconds = inline(
    _python_clock if INTERPRETED else _windows_clock if _THREAD_CLOCK == _NO_CLOCK else _posix_clock
)


@inline
def run_signal_handlers() -> bool:
    """Run Python's handlers for the signals that have come, and say whether one of them raised.

    The kernel should then return soon. Its caller gets that exception, as a rule KeyboardInterrupt.
    """
    if INTERPRETED:
        return False
    gil = _take_gil()
    raised = _check_signals() != 0
    _give_gil(gil)
    return bool(raised)
