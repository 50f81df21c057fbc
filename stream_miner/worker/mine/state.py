"""All that the mine agent holds for one routed partition."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta

import numpy as np

from stream_miner.events.progress import Revision
from stream_miner.settings.worker import WorkerSettings
from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows
from stream_miner.worker.mine.audits import Audits
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.notices import Notices
from stream_miner.worker.mine.publishing import OutputEncoder, Published
from stream_miner.worker.mine.schedule import KeySchedule
from stream_miner.worker.mine.signalling import PartitionSignals

TICK = 1.0  # seconds between advances of the caught-up clock


class PartitionState:
    def __init__(
        self,
        revision: Revision,
        settings: WorkerSettings,
        max_bytes: int,
        with_rows: bool,
    ) -> None:
        self.settings, self.max_bytes = settings, max_bytes
        self.position = 0  # the offset up to which the log has been read
        self.release = 0  # the number of the last release that was taken in
        self.clock = 0.0  # seconds for which the partition has been caught up
        self.settled = 0.0  # the reading of that clock by which keys expire: see expiry.py
        self.restate_before = 0.0  # tables last sent whole before this time are due again
        self.last_arrival = 0  # no basket was routed after this time, in microseconds

        self.revision = revision
        self.windows = Windows(revision.window, settings.max_keys)
        # Keys of an earlier revision or format, with the windows that hold them until they switch.
        self.retired: dict[str, Windows] = {}
        # Keys whose window has changed without a search. Their next message must be a reset.
        self.unmined: set[str] = set()
        # Whether input waits until all retired keys have switched. It must if their windows would
        # mishandle it: one with other grouping drops labels, and a time window of format 1 that
        # holds a time from the future drops every basket as late.
        self.input_waits = False
        self.limited: set[str] = set()  # keys that the log has named as limited
        self.schedule = KeySchedule(settings)
        self.encoder = OutputEncoder(max_bytes, with_rows)
        self.audits = Audits()
        self.notices = Notices()
        self.signals = PartitionSignals(self.windows_of)

    @property
    def ttl(self) -> timedelta | None:
        span = self.windows.settings.window
        return self.settings.key_ttl or (span if isinstance(span, timedelta) else None)

    def windows_of(self, key: str) -> Windows:
        return self.retired.get(key, self.windows)

    def by_windows(self, keys: Iterable[str]) -> dict[Windows, list[str]]:
        """The keys, grouped by where their baskets go."""
        if not self.retired:
            return {self.windows: list(keys)}
        groups = defaultdict(list)
        for key in keys:
            groups[self.windows_of(key)].append(key)
        return groups

    def skip_to(self, key: str, seq: int) -> None:
        """Move a window on without a search. Its table is unknown until its next reset."""
        self.unmined.add(key)
        self.windows_of(key).skip_to(key, seq)

    def needing_reset(self, keys: Collection[str]) -> set[str]:
        """Those of the keys whose next message must be a reset, since readers lack their table."""
        needing = self.unmined.intersection(keys) if self.unmined else set()
        if self.restate_before:
            needing.update(self.schedule.restated_before(list(keys), self.restate_before))
        return needing

    def send_steps(self, published: Published, mined: Mined, now: float) -> None:
        self._send(published, mined)
        messages, rate = published.messages, self.settings.max_key_output
        if self.windows.settings.slide or not rate:
            rows = self.schedule.rows({key for key, _ in messages})
        else:
            rows = self.schedule.rows([key for key, _ in messages])
            self.schedule.wrote(rows, np.array([len(value) for _, value in messages]) / rate, now)
        self.schedule.changed(rows, now)

    def send_reset(self, listing: Changes, published: Published, mined: Mined, now: float) -> None:
        """Publish whole tables, and audit them. An unmined key must be alone in its listing."""
        if self.unmined.isdisjoint(listing.keys):
            self.audits.compare(listing)
        self._send(published, mined)
        self.unmined.difference_update(listing.keys)
        self.sent_whole(listing.keys, now)

    def sent_whole(self, keys: Collection[str], now: float) -> None:
        # `restate_before` may come from a clock that is ahead of ours.
        self.schedule.restated(keys, max(now, self.restate_before))

    def _send(self, published: Published, mined: Mined) -> None:
        mined.add(published)
        if published.outgrown:
            self.notices.outgrown.add(dict.fromkeys(published.outgrown, 1))
        if newly_limited := published.limited - self.limited:
            self.limited |= newly_limited
            self.notices.limited.add(dict.fromkeys(newly_limited, 1))

    def remove_keys(self, keys: list[str]) -> None:
        self.schedule.remove(keys)
        self.signals.drop(keys)
        self.unmined.difference_update(keys)
        self.limited.difference_update(keys)
        for key in self.audits.failed.keys() & keys:
            del self.audits.failed[key]
