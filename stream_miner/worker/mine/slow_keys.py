"""Keys whose steps are slow. They are stepped on a copy, in the background, so that the other
keys of their partition are committed without waiting for them."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes
from stream_miner.window.windows import KeyState, Windows
from stream_miner.worker.mine.mined import Published

MAX_CHANGES = 100_000  # of one transaction, give or take a step
SLOW = 0.1  # seconds of processor time
_COPY_SECONDS = 1e-6  # for each transaction: what the background costs the foreground
_MOST_WAITING = 1_000_000


class Stepped(NamedTuple):
    state: KeyState
    taken: int  # of the transactions that waited
    steps: Published
    restatement: Published | None
    seconds: float


class SlowKeys:
    """The partition's `Windows` stays the truth: a result counts only once it is collected."""

    def __init__(
        self,
        windows: Windows,
        settings: WindowSettings,
        max_bytes: int | None,
        background: Executor | None,
        wake: Callable[[], None],
    ) -> None:
        self.keys: set[str] = set()
        self.running: dict[str, Future[Stepped]] = {}
        self._windows, self._settings, self._max_bytes = windows, settings, max_bytes
        self._background, self._wake = background, wake

    def blame(self, stepped: Mapping[str, int], seconds: float) -> None:
        """Find the keys that made a call slow, given the seq that each had before it."""
        if seconds < SLOW or not self._background:
            return
        status = self._windows.status(stepped)
        taken = status.seq - np.array([stepped[key] for key in status.keys], np.int64)
        steps = taken / self._settings.slide if self._settings.slide else taken > 0
        work = status.work * steps
        slow = seconds * work / max(work.sum(), 1) > SLOW + _COPY_SECONDS * status.size
        self.keys.update(status.keys[row] for row in np.flatnonzero(slow))

    def blame_flood(self, changes: Changes) -> None:
        """Find a key whose steps are quick, but so many that they fill the transactions."""
        if len(changes.changes) >= MAX_CHANGES and self._background:
            reports, last = changes.reports, changes.keys[-1]
            own = len(changes.changes) - reports["added"][changes.keys.index(last)]
            if own > MAX_CHANGES // 2:
                self.keys.add(last)

    def start(self, key: str, restate: bool) -> None:
        assert self._background
        if key not in self.running:
            state = self._windows.export(key)
            self.running[key] = self._background.submit(self._step, state, restate)
            self.running[key].add_done_callback(lambda _: self._wake())

    def _step(self, state: KeyState, restate: bool) -> Stepped:
        started = time.thread_time()
        copy = Windows(self._settings)
        copy.load(state)
        steps = Published.of(copy.step(max_changes=MAX_CHANGES), self._max_bytes)
        restatement = Published.of(copy.restate([state.key]), self._max_bytes) if restate else None
        after = copy.export(state.key)
        taken = len(state.waiting) - len(after.waiting)
        return Stepped(after, taken, steps, restatement, time.thread_time() - started)

    def finished(self) -> list[str]:
        return [key for key, future in self.running.items() if future.done()]

    def collect(self) -> Iterator[Stepped]:
        """Bring finished steps into the partition's windows, as many as fit a transaction."""
        changes = 0
        for key in self.finished():
            if changes >= MAX_CHANGES:
                return
            result = self.running.pop(key).result()
            waiting = self._windows.export(key).waiting
            rest = waiting.take(np.arange(result.taken, len(waiting)))
            self._windows.load(replace(result.state, waiting=rest))
            if result.seconds < SLOW / 2 and sum(result.steps[1:]) < MAX_CHANGES // 2:
                self.keys.discard(key)
            changes += sum(sum(each[1:]) for each in (result.steps, result.restatement) if each)
            yield result

    def needs_backpressure(self) -> bool:
        """Whether input must wait, because too much is queued for keys that cannot keep up."""
        waiting = self._windows.status(self.running).waiting.sum() if self.running else 0
        return bool(waiting > _MOST_WAITING)

    def abandon(self) -> None:
        for future in list(self.running.values()):
            future.cancel()
