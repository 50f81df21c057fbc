"""Warns of events whose times were too far ahead, in at most one line a minute."""

import logging
import time
from collections.abc import Callable

from stream_miner.mapping.times import retimed_notice

_PAUSE_SECONDS = 60.0

log = logging.getLogger(__name__)


class RetimedLog:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._next_line = clock()
        self._untold, self._key = 0, ""

    def note(self, count: int, key: str) -> None:
        """Call it for every batch, even with a count of 0, so that a delayed line gets logged."""
        if count:
            self._untold, self._key = self._untold + count, key
        if self._untold and self._clock() >= self._next_line:
            log.warning("%s", retimed_notice(self._untold, self._key))
            self._untold, self._next_line = 0, self._clock() + _PAUSE_SECONDS
