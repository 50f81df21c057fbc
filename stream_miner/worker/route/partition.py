"""All that the route agent keeps for one input partition, and the segments that it makes."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.decoding.records import Record
from stream_miner.events import segments
from stream_miner.events.partitioning import partitions_of
from stream_miner.events.parts import Write
from stream_miner.events.progress import RouteProgress, Watermark
from stream_miner.events.routed import SegmentSource, segment_headers
from stream_miner.settings.window import WindowSettings
from stream_miner.worker.route.router import Routed, Router
from stream_miner.worker.salting import toggle_salt


class EventBatch(NamedTuple):
    partition: int
    events: Iterable[Sequence[Record]]
    window: WindowSettings  # of the app's current revision
    watermark: Watermark  # how far all partitions had been routed before this batch


class RoutedBatch(NamedTuple):
    routed: Routed[Any]
    segments: list[tuple[int, Write]]  # each with its routed partition


class PartitionRouter:
    """Turns one input partition's events into segments. One thread uses it at a time."""

    def __init__(
        self, router: Router, progress: RouteProgress, targets: int, max_bytes: int
    ) -> None:
        self.progress = progress
        self._router, self._targets = router, targets
        # A segment may run over by one basket, which the router holds to 9/16 of a record.
        self._segment_bytes = max_bytes * 3 // 8

    def route(self, batch: EventBatch) -> RoutedBatch:
        window = batch.window
        routed = self._router.route(batch.events, window.span, self.progress.bad_run, window)
        self.progress = replace(self.progress, bad_run=routed.bad_run)
        if not routed.baskets:
            return RoutedBatch(routed, [])
        toggle_salt(routed.baskets, window)
        written, writes = dict(self.progress.segments), []
        for target, segment in self._encode(routed.baskets):
            written[target] = written.get(target, 0) + 1
            source = SegmentSource(batch.partition, written[target], batch.watermark)
            writes.append(
                (target, Write(None, segment, segment_headers(source, routed.first_timestamp)))
            )
        self.progress = replace(self.progress, segments=written)
        return RoutedBatch(routed, writes)

    def checkpoint(self, position: int, caught_up: bool, idle: bool) -> RouteProgress:
        """The progress to commit with what has been routed.

        In a backlog the merge time only rises. Once caught up it is held to the clock, and once
        idle it starts afresh. Otherwise one wrong clock, or old events loaded after new ones, would
        give all later events the same merge time.
        """
        merge_time = self.progress.merge_time
        if caught_up:
            merge_time = NO_TIME if idle else min(merge_time, time.time_ns() // 1000)
        sequence = self.progress.sequence + 1
        self.progress = replace(
            self.progress, position=position, sequence=sequence, merge_time=merge_time
        )
        return self.progress

    def _encode(self, baskets: Baskets) -> list[tuple[int, bytes]]:
        # An event that is out of order in its partition is merged right after the one before it.
        merge_times = np.maximum.accumulate(np.maximum(baskets.times, self.progress.merge_time))
        self.progress = replace(self.progress, merge_time=int(merge_times[-1]))
        targets = partitions_of(baskets.keys, self._targets)[baskets.key_numbers]
        rows = np.argsort(targets.astype(np.uint16), kind="stable")  # a radix sort, at 16 bits
        return segments.encode_groups(
            baskets, rows, targets[rows], self._segment_bytes, merge_times
        )
