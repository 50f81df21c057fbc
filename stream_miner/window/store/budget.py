"""Stops a step that is out of time, cancelled, or interrupted by a signal such as Ctrl-C.

Loops count their work, in units of roughly an item or a word of bits. Only after a good deal of
work is the clock read, so a short step never reads it.
"""

from stream_miner.jit.dialect import Flags, Longs, hot, inline
from stream_miner.jit.interrupts import run_signal_handlers, thread_nanoseconds
from stream_miner.jit.structs import struct

RUNNING, OUT_OF_TIME, CANCELLED, INTERRUPTED = range(4)
UNLIMITED = 2**62

_NOT_SET = -1
_BETWEEN_SIGNALS = 50_000_000  # nanoseconds. Looking for signals means waiting for the GIL


@struct
class Budget:
    stopped: int  # why, or RUNNING
    work_left: int  # until the next check
    work_between_checks: int
    nanoseconds: int  # for each key
    deadline: int  # these two are on the thread's clock, and are set at the first check
    signals_due: int
    scratch: Longs
    cancelled: Flags  # one flag, which another thread may set


@inline
def start_call(budget: Budget, nanoseconds: int, in_main_thread: bool) -> None:
    budget.nanoseconds = nanoseconds
    budget.signals_due = _NOT_SET if in_main_thread else UNLIMITED
    budget.stopped = CANCELLED if budget.cancelled[0] else RUNNING


@inline
def start_key(budget: Budget, check_first: bool) -> None:
    """Give the next key its own time. Quick keys never reach a check, so some `check_first`."""
    if budget.stopped == OUT_OF_TIME:
        budget.stopped = RUNNING
    if check_first:
        budget.deadline = UNLIMITED
        _check(budget)
    budget.work_left, budget.deadline = budget.work_between_checks, _NOT_SET


@inline
def charge(budget: Budget, work: int) -> None:
    """Count work at a place that cannot stop."""
    budget.work_left -= work


@inline
def spend(budget: Budget, work: int) -> bool:
    """Count work, and say whether to stop."""
    charge(budget, work)
    if budget.work_left < 0:
        _check(budget)
    return budget.stopped != RUNNING


@hot
def _check(budget: Budget) -> None:
    budget.work_left = budget.work_between_checks
    if budget.stopped:
        return
    now = thread_nanoseconds(budget.scratch)
    if budget.deadline == _NOT_SET:
        budget.deadline = now + budget.nanoseconds
    if budget.signals_due == _NOT_SET:
        budget.signals_due = now + _BETWEEN_SIGNALS
    if budget.cancelled[0]:
        budget.stopped = CANCELLED
    elif now >= budget.deadline:
        budget.stopped = OUT_OF_TIME
    elif now >= budget.signals_due:
        budget.signals_due = now + _BETWEEN_SIGNALS
        if run_signal_handlers():
            budget.stopped = INTERRUPTED
