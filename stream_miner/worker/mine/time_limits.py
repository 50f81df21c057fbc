"""Searches in the foreground, where a key must not keep the others waiting for long."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows

# Seconds of processor time for each key: in a call of its own, and in one with many others.
ALONE_SECONDS = 0.15
TOGETHER_SECONDS = 0.01

KEYS_A_CALL = 2048
_LARGE = 50_000  # baskets, with which a key is tried alone from the start
_WARY_SECONDS = 1.0
_COPY_SECONDS = 1e-6  # for each basket: what a turn in the background costs the foreground

_Search = Callable[[list[str], float | None], Changes]  # given keys, and the time limit for each


def copy_seconds(baskets: int) -> float:
    return _COPY_SECONDS * baskets


class TimeLimits:
    """Runs searches under time limits, and reports the keys that exceed them.

    Light keys are searched together, and heavy ones each alone. Slow keys tend to come in groups,
    so for a second after one is found the limit is far shorter. A key that this sends to the
    background by mistake comes back after one step.
    """

    wary_until = -math.inf  # for the whole process, since its partitions share their threads

    def __init__(self, too_slow: Callable[[str, float], None] | None) -> None:
        """`too_slow` is called with a key and the limit that it exceeded. None turns limits off."""
        self._too_slow = too_slow
        self.heavy: dict[str, float] = {}  # keys that go alone, and the seconds that they took

    def run(self, windows: Windows, keys: list[str], search: _Search) -> Iterator[Changes]:
        """Search every key, the light ones first. A key's search is not complete if it is slow."""
        alone = self._to_go_alone(windows, keys)
        light = [key for key in keys if key not in alone] if alone else keys
        for start in range(0, len(light), KEYS_A_CALL):
            batch = light[start : start + KEYS_A_CALL]
            together = search(batch, TOGETHER_SECONDS if self._too_slow else None)
            self.heavy |= dict.fromkeys(together.unfinished, 0.0)
            alone |= dict.fromkeys(together.unfinished)
            yield together
        for key in alone:
            if (changes := self.alone(windows, key, search)) is not None:
                yield changes

    def alone(self, windows: Windows, key: str, search: _Search) -> Changes | None:
        """Search one key. Returns None if it is judged to be slow without a search."""
        if not self._too_slow:
            return search([key], None)
        limit, last = ALONE_SECONDS, self.heavy.pop(key, None)
        if time.monotonic() < TimeLimits.wary_until:
            if last == 0:  # it has just run out of time among the others
                self._too_slow(key, TOGETHER_SECONDS)
                return None
            limit = min(TOGETHER_SECONDS + 3 * (last or 0), ALONE_SECONDS)
        started = time.thread_time()
        changes = search([key], limit + copy_seconds(int(windows.sum_of([key], "size")[0])))
        seconds = time.thread_time() - started
        if changes.unfinished:
            if limit == ALONE_SECONDS:
                TimeLimits.wary_until = time.monotonic() + _WARY_SECONDS
            self._too_slow(key, limit)
        elif seconds > TOGETHER_SECONDS / 2:
            self.heavy[key] = seconds
        return changes

    def _to_go_alone(self, windows: Windows, keys: list[str]) -> dict[str, None]:
        if not self._too_slow:
            return {}
        if len(keys) == 1:
            return dict.fromkeys(keys)
        is_large = windows.sum_of(keys, "size", "waiting") > _LARGE
        heavy = filter(self.heavy.__contains__, keys) if self.heavy else ()
        return dict.fromkeys([*heavy, *(keys[row] for row in np.flatnonzero(is_large).tolist())])
