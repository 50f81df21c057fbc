"""Background threads in lanes by time limit, so that a very slow key starves no other.

A search cannot be paused. One that passes its lane's limit begins again in the next lane, where it
may take eight times as long. So a job waits only behind jobs of about its own length.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")

USUAL_LANE = 2  # of about 2 s. The shorter lanes soon find the keys that are not really slow


def seconds_in(lane: int) -> float:
    return 0.03 * 8.0**lane


class Lanes:
    def __init__(self, usual: Executor, wake: Callable[[], None]) -> None:
        self._usual, self._wake = usual, wake

    def submit(self, lane: int, work: Callable[[float], T]) -> Future[T]:
        """`work` is given its time limit."""
        threads = self._usual if lane == USUAL_LANE else _thread_of(lane)
        future = threads.submit(work, seconds_in(lane))
        future.add_done_callback(lambda _: self._wake())
        return future


@cache
def _thread_of(lane: int) -> Executor:
    """All partitions share it."""
    return ThreadPoolExecutor(1, f"slow-lane-{lane}")
