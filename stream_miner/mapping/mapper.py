"""From records to baskets: decode, split, filter, then find the items, key and time.

Each step works on a whole batch. A bad record is rejected with its reason and never changes
what becomes of another. A record is taken whole or not at all, so that it can be sent again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from stream_miner.columns.packing import Numbering, new_numbering
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.json_decoder import JsonDecoder
from stream_miner.decoding.packed_records import PackedRecords
from stream_miner.decoding.records import Documents, Record
from stream_miner.jit.dialect import Flags, Longs
from stream_miner.mapping import resent
from stream_miner.mapping.labelling import map_with_labels
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.steps import MappingSteps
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
        self._map_events = map_with_labels if settings.grouped else _map_whole_baskets

    def documents(self, records: Sequence[Record]) -> list[Any]:
        """Each record's whole value, or None where it cannot be decoded."""
        return self._decoder.decode(records).documents

    def map(self, records: Sequence[Record], numbering: Numbering | None = None) -> Mapped:
        """Results that share a numbering of their items are quicker to join."""
        numbering, everyone = numbering or new_numbering(), np.arange(len(records))
        if not isinstance(records, PackedRecords) or not (scanned := self._steps.scan(records)):
            return self._map_in_parts(records, everyone, numbering)
        no_tombstones = np.zeros(len(records), np.bool_)
        mapped = self._map_events(self._steps, scanned, no_tombstones, numbering)
        declined = np.delete(everyone, scanned.sources)
        if not len(declined):
            return mapped
        others = self._map_in_parts(
            map(records.__getitem__, declined.tolist()), declined, numbering
        )
        return Mapped.concat([(mapped, everyone), (others, everyone)]).in_order()

    def _map_in_parts(
        self, records: Iterable[Record], indexes: Longs, numbering: Numbering
    ) -> Mapped:
        """`indexes` are those of the records in their batch."""
        rest, parts = iter(records), []
        for at in range(0, len(indexes) or 1, _RECORDS_AT_ONCE):
            mapped = self._map_with_letters(list(islice(rest, _RECORDS_AT_ONCE)), numbering)
            parts.append((mapped, indexes[at:]))
        return Mapped.concat(parts)

    def _map_with_letters(self, records: Sequence[Record], numbering: Numbering) -> Mapped:
        """A dead letter that holds a mapped event is read by its own fields, not by the mapping."""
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
        return joined.in_order()

    def _map(self, records: Sequence[Record], numbering: Numbering) -> Mapped:
        return self._map_events(self._steps, *self._steps.decode(records), numbering)


def _map_whole_baskets(
    steps: MappingSteps, events: Documents, is_tombstone: Flags, numbering: Numbering
) -> Mapped:
    events = steps.split(events.subset(~is_tombstone[events.sources]), is_tombstone)
    wanted = events.subset(steps.test("--where", events)) if steps.settings.where else events
    baskets, rows = steps.items(wanted, numbering)
    kept = wanted if len(rows) == len(wanted.sources) else wanted.take(rows.tolist())
    baskets = steps.with_keys(baskets, kept)
    times, retimed = steps.times(kept)

    good = np.ones(len(is_tombstone), np.bool_)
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
