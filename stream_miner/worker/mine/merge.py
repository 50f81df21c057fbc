"""Merges the baskets of all input partitions by time, for one routed partition.

Baskets are held until a release lets them through. Their order follows from the log and the
releases alone, so a restore that is given both finds it again.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.events import segments
from stream_miner.events.progress import BEFORE_ALL, Watermark
from stream_miner.events.routed import RoutedRecord, SegmentSource, read_segment_headers
from stream_miner.jit.dialect import Longs
from stream_miner.worker.mine.arrivals import Arrivals


@dataclass(slots=True)
class _Run:
    """Consecutive baskets of one segment. Their merge times never fall."""

    decoded: Baskets  # of all the segments that were decoded together
    first_row: int
    times: Longs
    offset: int
    timestamp: int
    source: SegmentSource | None  # None in format 1, which is not merged
    oldest: int | None  # for the latency metric. Negative if the record had no timestamp
    release: int = 0


class Merge:
    def __init__(self, received: dict[int, int]) -> None:
        self.received = dict(received)  # how many segments have come from each input partition
        self.carried = BEFORE_ALL  # the watermark that the newest segment carries
        self.oldest: int | None = None  # of the events last collected, as a Kafka timestamp
        self._unread: deque[_Run] = deque()
        self._held: dict[int, deque[_Run]] = {}  # by input partition
        self._released: list[_Run] = []

    def __len__(self) -> int:
        return sum(len(run.times) for runs in self._held.values() for run in runs)

    def first(self) -> Watermark | None:
        """The least watermark that would release anything."""
        heads = (Watermark(int(runs[0].times[0]), source) for source, runs in self._held.items())
        return min(heads, default=None)

    def last(self) -> Watermark:
        """The least watermark that would release everything."""
        tails = (Watermark(int(runs[-1].times[-1]), source) for source, runs in self._held.items())
        return max(tails, default=BEFORE_ALL)

    def floor(self, position: int) -> int:
        """Nothing before this offset is held."""
        return min((runs[0].offset for runs in self._held.values()), default=position)

    def decode(self, records: Sequence[RoutedRecord]) -> None:
        """Decode the log's next records, for `read_to`. One call for many costs far less."""
        decoded = segments.decode([record.value or b"" for record in records])
        spans = pairwise([0, *np.cumsum(decoded.rows).tolist()])
        for record, (start, end) in zip(records, spans, strict=True):
            if start < end:
                place = start, decoded.merge_times[start:end], record.offset, record.timestamp
                headers = read_segment_headers(record.headers)
                self._unread.append(_Run(decoded.baskets, *place, *headers))

    def read_to(self, position: int) -> None:
        """Hold the decoded segments that lie before an offset."""
        while self._unread and self._unread[0].offset < position:
            run = self._unread.popleft()
            if run.source is None:
                self._released.append(run)
                continue
            source, self.received[source], self.carried = run.source
            runs = self._held.setdefault(source, deque())
            # Merge times start afresh after a pause, but a partition keeps its own order.
            if runs and run.times[0] < runs[-1].times[-1]:
                run.times = np.maximum(run.times, runs[-1].times[-1])
            runs.append(run)

    def release(self, watermark: Watermark, number: int) -> bool:
        """Let everything up to a watermark through. False if that is nothing."""
        before = len(self._released)
        for source, runs in list(self._held.items()):
            while runs and (int(runs[0].times[0]), source) <= watermark:
                self._released.append(_take_due(runs, watermark, source))
                self._released[-1].release = number
            if not runs:
                del self._held[source]
        return len(self._released) > before

    def collect(self) -> list[Arrivals]:
        """What has been let through since the last call, in order."""
        released, self._released = self._released, []
        stamps = (run.oldest for run in released)
        self.oldest = min((at for at in stamps if at is not None and at >= 0), default=None)
        groups = groupby(released, lambda run: run.release > 0)
        return [_in_order(list(runs)) for _, runs in groups]


def _take_due(runs: deque[_Run], watermark: Watermark, source: int) -> _Run:
    """Take the first run, or as much of it as the watermark has passed."""
    run = runs[0]
    if (int(run.times[-1]), source) <= watermark:
        return runs.popleft()
    due = int(run.times.searchsorted(watermark.time + (source <= watermark.partition)))
    runs[0] = replace(run, first_row=run.first_row + due, times=run.times[due:], oldest=None)
    return replace(run, times=run.times[:due])


def _in_order(runs: list[_Run]) -> Arrivals:
    """By release, then by merge time, then by input partition, and then as in the log."""
    runs.sort(key=attrgetter("offset", "first_row"))
    sizes = [len(run.times) for run in runs]
    parts = groupby(runs, lambda run: id(run.decoded))
    baskets = Baskets.concat([_rows_of(list(part)) for _, part in parts])
    offsets = np.repeat([run.offset for run in runs], sizes)
    routed_at = np.repeat([run.timestamp * 1000 for run in runs], sizes)
    sources = [run.source.partition for run in runs if run.source]
    releases = [run.release for run in runs]
    if len(set(sources)) > 1:
        times = np.concatenate([run.times for run in runs])
        order = np.lexsort((np.repeat(sources, sizes), times, np.repeat(releases, sizes)))
        baskets, offsets, routed_at = baskets.take(order), offsets[order], routed_at[order]
    return Arrivals(baskets, offsets, routed_at, max(releases))


def _rows_of(runs: list[_Run]) -> Baskets:
    """The baskets of runs that were decoded together."""
    decoded = runs[0].decoded
    if sum(len(run.times) for run in runs) == len(decoded):
        return decoded
    rows = [np.arange(run.first_row, run.first_row + len(run.times)) for run in runs]
    return decoded.take(np.concatenate(rows))
