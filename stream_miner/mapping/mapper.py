"""From records to baskets: decode, split, filter, then find the items, key and time.

Each step works on a whole batch. A bad record is rejected with its reason and never changes
what becomes of another. A record is taken whole or not at all, so that it can be sent again.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from stream_miner.columns.packing import Numbering, new_numbering
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.json_decoder import JsonDecoder
from stream_miner.decoding.records import Record
from stream_miner.mapping import resent
from stream_miner.mapping.labelling import map_with_labels
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.steps import MappingSteps, subset
from stream_miner.settings.mapping import MappingSettings

_RECORDS_AT_ONCE = 2048  # so that their decoded objects stay in the processor's cache


class Mapper:
    """One mapping, for one thread at a time.

    `span` is that of the time windows that the events go to, or None for count windows.
    `key_field` is where the key is unless --key says otherwise; by default, in the record's key.
    """

    def __init__(
        self,
        settings: MappingSettings,
        span: timedelta | None = None,
        key_field: str | None = None,
        decoder: Decoder | None = None,
    ) -> None:
        self.settings = settings
        self._span = span
        self._decoder = decoder or JsonDecoder()
        if settings.key is None or "record_key" in repr(settings):
            self._decoder = self._decoder.with_keys()
        self._steps = MappingSteps(settings, span, key_field, self._decoder)

    def documents(self, records: Sequence[Record]) -> list[Any]:
        """Each record's whole value, or None where it cannot be decoded."""
        return self._decoder.decode(records).documents

    def map(self, records: Sequence[Record], numbering: Numbering | None = None) -> Mapped:
        """Results that share a numbering are joined sooner."""
        numbering = numbering or new_numbering()
        if len(records) <= _RECORDS_AT_ONCE:
            return self._map_with_letters(records, numbering)
        indexes = np.arange(len(records))
        cuts = (slice(at, at + _RECORDS_AT_ONCE) for at in range(0, len(records), _RECORDS_AT_ONCE))
        return Mapped.concat(
            [(self._map_with_letters(records[cut], numbering), indexes[cut]) for cut in cuts]
        )

    def _map_with_letters(self, records: Sequence[Record], numbering: Numbering) -> Mapped:
        """A dead letter that holds a mapped event takes the default mapping, in its place."""
        if not (found := resent.find_mapped(records)):
            return self._map(records, numbering)
        settings = resent.letter_settings(self.settings)
        letter_mapper = Mapper(settings, self._span, decoder=resent.LetterDecoder())
        letters, others = np.array(found), np.delete(np.arange(len(records)), found)
        joined = Mapped.concat(
            [
                (mapper._map([records[index] for index in indexes.tolist()], numbering), indexes)
                for mapper, indexes in ((self, others), (letter_mapper, letters))
            ]
        )
        return joined.take(np.argsort(joined.sources, kind="stable"))

    def _map(self, records: Sequence[Record], numbering: Numbering) -> Mapped:
        map_batch = map_with_labels if self.settings.grouped else _map_whole_baskets
        return map_batch(self._steps, records, numbering)


def _map_whole_baskets(
    steps: MappingSteps, records: Sequence[Record], numbering: Numbering
) -> Mapped:
    events, is_tombstone = steps.decode(records)
    events = steps.split(subset(events, ~is_tombstone[events.sources]), is_tombstone)
    wanted = subset(events, steps.test("--where", events)) if steps.settings.where else events
    baskets, rows = steps.items(wanted, numbering)
    kept = wanted if len(rows) == len(wanted.sources) else wanted.take(rows.tolist())
    baskets = steps.with_keys(baskets, kept)
    times, retimed = steps.times(kept)

    good = np.ones(len(records), np.bool_)
    good[list(events.rejects)] = False
    all_events, after_where, after_size = (
        int(np.count_nonzero(good[each.sources])) if events.rejects else len(each.sources)
        for each in (events, wanted, kept)
    )
    mapped = Mapped(
        replace(baskets, times=times),
        kept.sources,
        retimed,
        sorted(events.rejects.values()),
        filtered=all_events - after_where,
        skipped=after_where - after_size,
        tombstones=int(np.count_nonzero(is_tombstone)),
    )
    return mapped.take(np.flatnonzero(good[kept.sources])) if events.rejects else mapped
