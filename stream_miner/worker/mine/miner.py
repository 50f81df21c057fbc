"""The mine agent's work on one routed partition: from segments to messages and snapshots."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from datetime import timedelta

import numpy as np

from stream_miner.events import parts, snapshots
from stream_miner.events.progress import MineProgress, Revision
from stream_miner.settings.worker import WorkerSettings
from stream_miner.window.windows import Windows
from stream_miner.worker.dead_letters import refusals
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.mined import Mined, Published
from stream_miner.worker.mine.schedule import KeySchedule
from stream_miner.worker.mine.slow_keys import MAX_CHANGES, SlowKeys

TICK = 1.0  # seconds between advances of the caught-up clock
_CHORE_SECONDS = 0.05  # of one transaction, for each of snapshots, restating and switching
_CHORE_BYTES = 4 * 2**20


class Miner:
    """Only one thread uses it at a time.

    Every key has a snapshot from the transaction in which it first appears. So a restore can
    pass over any other key in the log: that one was refused or dropped.
    """

    def __init__(
        self,
        revision: Revision,
        settings: WorkerSettings,
        max_bytes: int,
        background: Executor | None = None,
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        self.position = self.release = 0  # how far the log has been read, and merged
        self.restate_before = 0.0  # tables last sent whole before this time are due again
        self.clock = self.settled = 0.0  # see expiry.py
        self.schedule = KeySchedule(settings)
        self.retired: dict[Revision, Windows] = {}  # keys still under earlier settings
        self.behind: dict[str, int] = {}
        self.accepting, self.has_work = True, False
        self._settings, self._max_bytes = settings, max_bytes
        self._background, self._wake = background, wake
        self._adopt(revision)

    def _adopt(self, revision: Revision) -> None:
        self.revision = revision
        self.windows = Windows(revision.window, self._settings.max_keys)
        self.slow = SlowKeys(
            self.windows, revision.window, self._max_bytes, self._background, self._wake
        )
        span = revision.window.window
        self.ttl = self._settings.key_ttl or (span if isinstance(span, timedelta) else None)

    def revise(self, revision: Revision) -> None:
        """Move to later settings. No input is taken until every key has switched."""
        if revision.number > self.revision.number:
            self.slow.abandon()
            if len(self.windows):
                self.retired[self.revision] = self.windows
            self._adopt(revision)
            self.take_stock()

    def take_stock(self, active: list[str] | None = None) -> None:
        """Note which keys have steps to come, if need be among a few only."""
        self.behind = self.windows.behind(active)
        self.has_work = bool(self.retired or self.behind.keys() - self.slow.running.keys())
        self.accepting = not self.has_work and not self.slow.needs_backpressure()
        for windows in self.retired.values():
            self.behind |= windows.behind()

    def due(self, closing: bool) -> bool:
        now = time.time()
        if closing:
            return not self.retired and bool(self.schedule.to_snapshot(now, closing))
        return bool(
            self.slow.finished()
            or self.schedule.to_snapshot(now, closing)
            or self._idle(self.schedule.to_restate(now))
            or self._idle(self.schedule.to_drop(self.settled, self.ttl))
        )

    def _idle(self, keys: list[str]) -> list[str]:
        return [key for key in keys if key not in self.slow.running]

    def mine(self, arrivals: Sequence[Arrivals], position: int, closing: bool = False) -> Mined:
        """Take the arrivals, and do as much as one Kafka transaction has room for."""
        assert self.accepting or not arrivals
        mined, now = Mined(), time.time()
        self.position = position
        if self.retired:
            self._switch(mined, now)
            self.take_stock()
            return mined

        fed, born = [], []
        for each in arrivals:
            keys, new_keys = self._append(each, mined, now)
            fed += keys
            born += new_keys
        active = [*self.behind, *fed]
        restated: list[str] = []
        if not closing:
            restated = self._collect(mined, now)
            self._step(active, mined, now)
            if not self.windows.settings.slide:
                self.schedule.restated(born, now)  # their one message so far is the whole table
            self._drop(mined)
            restated += self._restate(mined, now)
        # The time of a restatement is kept in the snapshot.
        owed = [key for key in dict.fromkeys(born + restated) if key in self.windows]
        self._store(owed, mined, now)
        self._store(self._budgeted(self.schedule.to_snapshot(now, closing), mined), mined, now)
        self.take_stock(active)
        return mined

    def progress(self) -> MineProgress:
        floor = self.schedule.floor(self.position)
        keys = len(self.schedule)
        return MineProgress(self.position, floor, keys, self.behind, self.clock, self.revision)

    def _append(self, arrivals: Arrivals, mined: Mined, now: float) -> tuple[list[str], list[str]]:
        """Queue the transactions. Returns their keys, and those of them that are new."""
        baskets, self.release = arrivals.baskets, max(self.release, arrivals.release)
        intake = self.windows.append(baskets)
        keys = baskets.keys.to_list()
        rows = self.schedule.rows(keys)
        born = []
        for number in np.flatnonzero(rows < 0).tolist():
            if keys[number] in self.windows:
                born.append(keys[number])
                rows[number] = self.schedule.add(keys[number], restated=now)
        counts = np.bincount(baskets.key_numbers, minlength=len(keys))
        known = rows >= 0
        first = int(arrivals.offsets.min())
        self.schedule.received(rows[known], counts[known], first, now, self.clock + TICK)
        mined.late += intake.late
        mined.taken += len(baskets) - intake.late - len(intake.refused)
        if intake.refused:
            offsets = arrivals.offsets.tolist()
            mined.dead_letters += list(refusals(baskets, intake.refused, offsets, self.windows))
        return keys, born

    def _collect(self, mined: Mined, now: float) -> list[str]:
        """Publish what the background has finished. Returns the keys that it restated."""
        restated = []
        for result in self.slow.collect():
            self._publish(result.steps, mined, now)
            if result.restatement:
                mined.published.append(result.restatement)
                restated.append(result.state.key)
        self.schedule.restated(restated, now)
        return restated

    def _step(self, active: list[str], mined: Mined, now: float) -> None:
        ready = self.windows.behind(active)
        slow = self.slow.keys & ready.keys()
        started = time.thread_time()
        quick = [key for key in ready if key not in slow]
        changes = self.windows.step(quick, max_changes=MAX_CHANGES)
        self._publish(Published.of(changes, self._max_bytes), mined, now)
        self.slow.blame(ready, time.thread_time() - started)
        self.slow.blame_flood(changes)

        stale = self.schedule.to_restate(now) if slow else ()
        for key in slow:
            self.slow.start(key, restate=key in stale)

    def _publish(self, published: Published, mined: Mined, now: float) -> None:
        mined.published.append(published)
        self.schedule.changed(self.schedule.rows({key for key, _ in published.messages}), now)

    def _drop(self, mined: Mined) -> None:
        expired = self._idle(self.schedule.to_drop(self.settled, self.ttl))
        if expired:
            mined.published.append(Published.of(self.windows.drop(expired), self._max_bytes))
            mined.expired = len(expired)
        for key in expired:
            mined.snapshots += parts.tombstones(key, self.schedule.entry(key)[0])
            self.schedule.remove(key)
            self.slow.keys.discard(key)

    def _restate(self, mined: Mined, now: float) -> list[str]:
        restated = []
        for key in self._budgeted(self._idle(self.schedule.to_restate(now)), mined):
            if key in self.slow.keys:
                self.slow.start(key, restate=True)
            else:
                self._send_whole(key, mined, now)
                restated.append(key)
        return restated

    def _switch(self, mined: Mined, now: float) -> None:
        """Bring keys under the current settings, each with a reset and a snapshot."""
        revision, old = next(iter(self.retired.items()))
        for key in self._budgeted(old.status().keys[:], mined):
            self.windows.load(old.export(key), remine=True)
            old.drop([key])
            self._send_whole(key, mined, now)
            self._store([key], mined, now)
        if not len(old):
            del self.retired[revision]

    def _send_whole(self, key: str, mined: Mined, now: float) -> None:
        published = Published.of(self.windows.restate([key]), self._max_bytes)
        mined.published.append(published)
        mined.size += sum(len(message) for _, message in published.messages)
        self.schedule.restated([key], now)

    def _store(self, keys: Iterable[str], mined: Mined, now: float) -> None:
        for key in keys:
            previous, seen, restated, changed = self.schedule.entry(key)
            where = self.windows.export(key), self.windows.settings, self.position
            snapshot = snapshots.Snapshot(
                *where, self.revision.number, seen, restated, changed, self.release
            )
            value = snapshots.encode(snapshot)
            mined.snapshots += parts.split(key, value, self.position, self._max_bytes, previous)
            mined.stored += 1
            mined.size += len(value)
            self.schedule.stored(snapshot, parts.count_parts(len(value), self._max_bytes), now)

    def _budgeted(self, keys: list[str], mined: Mined) -> Iterator[str]:
        """At least one of the keys, and more while there is time and room."""
        deadline, limit = time.monotonic() + _CHORE_SECONDS, mined.size + _CHORE_BYTES
        for key in keys:
            yield key
            if time.monotonic() > deadline or mined.size > limit:
                return
