"""The route agent's work: from a batch of records to baskets, and the records that were bad."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import new_numbering
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.records import Event, Record, Reject
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Longs
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.resent import without_notes
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.rejections import REPLAYED, Reason
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.route.advice import GroupingAdvice
from stream_miner.worker.route.retimed import RetimedLog
from stream_miner.worker.route.sizes import LARGEST_VALUE, VALUE_TOO_LARGE, without_oversized
from stream_miner.worker.route.watch import Evidence, MappingWatch

R = TypeVar("R", bound=Record)


class Routed(NamedTuple, Generic[R]):
    baskets: Baskets | None  # in the records' order; None if there are none
    rejects: list[tuple[R | Event, Reason, str]]  # each record with a reason and its detail
    first_timestamp: int  # of the first record
    events: int
    filtered: int
    skipped: int
    tombstones: int
    retimed: int
    bad_run: int  # bad events in a row at the end
    report: Callable[["Routed[Any]", WorkerMetrics], None]  # logs the router's warnings

    def dropped(self) -> Counter[str]:
        """The events that gave no basket, by reason."""
        counts = Counter[str](reason for _, reason, _ in self.rejects)
        counts.update(filtered=self.filtered, skipped=self.skipped, tombstone=self.tombstones)
        return counts

    def tally(self, metrics: WorkerMetrics) -> None:
        """Count the batch and log what it shows. Call it in the event loop, once committed."""
        metrics.events.inc(self.events)
        metrics.retimed.inc(self.retimed)
        for reason, count in self.dropped().items():
            metrics.dropped[reason].inc(count)
        self.report(self, metrics)


class Router:
    def __init__(
        self,
        mapping: MappingSettings,
        max_bytes: int,
        max_bad_events: int,
        decoder: Decoder | None = None,
        watch: MappingWatch | None = None,
    ) -> None:
        self._mapper = lru_cache(
            lambda span, grouping: Mapper(
                mapping.with_grouping(grouping or mapping), span, decoder=decoder
            )
        )
        self._max_bytes = max_bytes
        self._max_bad_events = max_bad_events
        self._watch, self._retimed_log = watch or MappingWatch(), RetimedLog()
        self._advice, self._has_where = GroupingAdvice(), bool(mapping.where)

    def route(
        self,
        chunks: Iterable[Sequence[R]],
        span: timedelta | None = None,
        bad_run: int = 0,
        grouping: GroupingSettings | None = None,
    ) -> Routed[R]:
        """`span` is the time window's, if it is one. A `grouping` replaces the mapping's own.

        Each chunk is done with before the next is asked for. A record that may be too large to
        decode must come in a chunk of its own, as a `Slice` gives it.
        """
        mapper, numbering = self._mapper(span, grouping), new_numbering()
        parts = []
        rejects: list[tuple[R | Event, Reason, str]] = []
        first_timestamp = events = filtered = skipped = tombstones = retimed = 0
        retimed_key = ""
        for records in filter(None, chunks):
            if len(records) == 1 and len(records[0].value or b"") > LARGEST_VALUE:
                mapped = mapper.map([])._replace(rejects=[Reject(0, "too_large", VALUE_TOO_LARGE)])
            else:
                mapped = without_oversized(mapper.map(records, numbering), self._max_bytes)
                self._advice.look_at(mapper, records, mapped)
            # Replayed dead letters that are still bad say nothing of the mapping.
            fresh = [
                each for each in mapped.rejects if REPLAYED not in records[each.record].headers
            ]
            bad_run = self._bad_run(bad_run, _good_records(mapped), fresh)
            parts.append(mapped.baskets)
            for index, reason, detail in mapped.rejects:
                rejects.append((without_notes(records[index]) or records[index], reason, detail))
            first_timestamp = first_timestamp if events else next(iter(records)).timestamp
            events += len(records)
            filtered += mapped.filtered
            skipped += mapped.skipped
            tombstones += mapped.tombstones
            if mapped.retimed.any():
                retimed += int(mapped.retimed.sum())
                retimed_key = mapped.retimed_key()
        baskets = Baskets.concat(parts) if any(parts) else None
        report = partial(self._report, Evidence.of(baskets) if baskets else None, retimed_key)
        counts = events, filtered, skipped, tombstones, retimed
        return Routed(baskets, rejects, first_timestamp, *counts, bad_run, report)

    def _report(
        self, evidence: Evidence | None, key: str, routed: Routed[Any], metrics: WorkerMetrics
    ) -> None:
        self._retimed_log.note(routed.retimed, key)
        # With --id, the events that fail --where are withdrawals.
        filtered = routed.filtered + (evidence.withdrawals if evidence and self._has_where else 0)
        self._watch.observe(evidence, filtered, routed.skipped, metrics)
        self._advice.tell()

    def _bad_run(self, run: int, good: Longs, rejects: list[Reject]) -> int:
        """The number of bad events in a row after this chunk, given that before it.

        Raises at --max-bad-events, or a wrong mapping would send the whole topic to the dead
        letters.
        """
        goods_before = np.searchsorted(good, [reject.record for reject in rejects]).tolist()
        passed = 0
        for reject, good_before in zip(rejects, goods_before, strict=True):
            run = run + 1 if good_before == passed else 1
            passed = good_before
            if run >= self._max_bad_events:
                proposals = "".join(f"{each}\n" for each in self._advice.proposals())
                raise InputError(
                    f"{run} events in a row are bad, the last as {reject.reason}: {reject.detail}\n"
                    f"{proposals}Try the mapping with `stream-miner check`. "
                    "To send them to the dead letters and go on, raise --max-bad-events"
                )
        return run if passed == len(good) else 0


def _good_records(mapped: Mapped) -> Longs:
    """The records that show that the mapping works. A withdrawal uses too little of it to tell."""
    labels = mapped.baskets.labels
    return mapped.sources if labels is None else mapped.sources[~labels["withdraws"]]
