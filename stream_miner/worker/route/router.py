"""The route agent's work: from a batch of events to segments, by the hash of each key."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import new_numbering
from stream_miner.decoding.records import Record, Reject
from stream_miner.errors import InputError
from stream_miner.events import segments
from stream_miner.events.partitioning import partitions_of
from stream_miner.jit.dialect import Longs
from stream_miner.mapping.mapper import Mapped, Mapper
from stream_miner.mapping.times import as_span
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.rejections import Reason
from stream_miner.settings.mapping import MappingSettings

_ESCAPED = 6  # the most bytes that JSON makes of one

R = TypeVar("R", bound=Record)


class Routed(NamedTuple, Generic[R]):
    baskets: Baskets | None  # in the records' order; None if there are none
    segments: list[tuple[int, bytes]]  # with their partitions
    rejects: list[tuple[R, Reason, str]]  # each record with a reason and its detail
    began: int  # the first record's timestamp
    events: int
    filtered: int
    skipped: int
    bad_run: int  # bad events in a row at the end

    def tally(self, metrics: WorkerMetrics) -> None:
        metrics.events.inc(self.events)
        metrics.dropped["filtered"].inc(self.filtered)
        metrics.dropped["skipped"].inc(self.skipped)
        for _, reason, _ in self.rejects:
            metrics.dropped[reason].inc()


class Router:
    def __init__(
        self, mapping: MappingSettings, partitions: int | None, max_bytes: int, max_bad_events: int
    ) -> None:
        self._mapper = lru_cache(lambda span: Mapper(mapping, span))
        self._partitions = partitions
        self._max_bytes = max_bytes
        self._max_bad_events = max_bad_events

    def route(
        self,
        chunks: Iterable[Sequence[R]],
        span: timedelta | bool | None = None,
        bad_run: int = 0,
        timed: bool = False,
    ) -> Routed[R]:
        """Each chunk is done with before the next is asked for."""
        mapper, numbering = self._mapper(as_span(span or timed)), new_numbering()
        parts, rejects = [], []
        began = events = filtered = skipped = 0
        for records in filter(None, chunks):
            mapped = self._without_oversized(mapper.map(records, numbering))
            bad_run = self._bad_run(bad_run, mapped.sources, mapped.rejects)
            parts.append(mapped.baskets)
            rejects += [(records[index], reason, why) for index, reason, why in mapped.rejects]
            began = began if events else records[0].timestamp
            events += len(records)
            filtered += mapped.filtered
            skipped += mapped.skipped
        baskets = Baskets.concat(parts) if any(parts) else None
        packed = self._segments(baskets, self._partitions) if baskets and self._partitions else []
        return Routed(baskets, packed, rejects, began, events, filtered, skipped, bad_run)

    def _segments(self, baskets: Baskets, partitions: int) -> list[tuple[int, bytes]]:
        targets = partitions_of(baskets.keys, partitions)[baskets.key_numbers]
        rows = np.argsort(targets.astype(np.uint16), kind="stable")  # a radix sort, at 16 bits
        # A segment may run over by one transaction, which `_oversized` bounds.
        return segments.encode_groups(baskets, rows, targets[rows], self._max_bytes // 4)

    def _without_oversized(self, mapped: Mapped) -> Mapped:
        if not (oversized := self._oversized(mapped.baskets)):
            return mapped
        sources = np.unique(mapped.sources[oversized])  # a record is refused whole
        rows = np.flatnonzero(~np.isin(mapped.sources, sources))
        detail = "its key or items would not fit in a change message (--max-record-bytes)"
        return mapped._replace(
            baskets=mapped.baskets.take(rows),
            sources=mapped.sources[rows],
            rejects=sorted(mapped.rejects + [Reject(at, "too_large", detail) for at in sources]),
        )

    def _oversized(self, t: Baskets) -> list[int]:
        """Rows that could make an itemset too large for a record. An itemset cannot be split."""
        if not len(t):
            return []
        most_items, most_key = self._max_bytes // 2, self._max_bytes // 16
        name_sizes, key_sizes = np.diff(t.names.offsets) * _ESCAPED + 3, np.diff(t.keys.offsets)
        largest = int(name_sizes.max(initial=0)) * int(np.diff(t.offsets).max())
        if largest <= most_items and key_sizes.max() * _ESCAPED + 2 <= most_key:
            return []
        t = t.take(np.arange(len(t)))  # without the names of earlier chunks
        names, keys = (
            np.array([len(msgspec.json.encode(text)) + 1 for text in texts.to_list()], np.int64)
            for texts in (t.names, t.keys)
        )
        sizes = np.diff(np.concatenate([[0], np.cumsum(names[t.items])])[t.offsets])
        rows = np.flatnonzero((sizes > most_items) | (keys[t.key_numbers] > most_key))
        return list(rows.tolist())

    def _bad_run(self, run: int, good: Longs, rejects: list[Reject]) -> int:
        """Extend the run of bad events. A wrong mapping must stop, not empty the topic."""
        goods_before = np.searchsorted(good, [index for index, _, _ in rejects]).tolist()
        passed = 0
        for (_, reason, detail), good_before in zip(rejects, goods_before, strict=True):
            run = run + 1 if good_before == passed else 1
            passed = good_before
            if run >= self._max_bad_events:
                raise InputError(
                    f"{run} events in a row are bad, the last as {reason}: {detail}\n"
                    "Try the mapping with `stream-miner check`. "
                    "To send them to the dead letters and go on, raise --max-bad-events"
                )
        return run if passed == len(good) else 0
