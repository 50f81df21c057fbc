"""From records to baskets: decode, split, filter, then find the items, key and time.

Each stage works on a whole batch. A bad record is rejected with its reason and never changes
what becomes of another. A record is taken whole or not at all, so that it can be sent again.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.packing import Numbering, new_numbering, pack
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.json_decoder import JsonDecoder
from stream_miner.decoding.records import Documents, Record
from stream_miner.decoding.shape import Shape
from stream_miner.jit.dialect import Flags, Longs
from stream_miner.mapping import resent
from stream_miner.mapping.expressions import Node, is_true, parse
from stream_miner.mapping.items import item_lists
from stream_miner.mapping.keys import number_keys, number_record_keys
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.paths import Column, NotPlainError, column
from stream_miner.mapping.splitting import Splitter
from stream_miner.mapping.times import counted_times, is_in_range, parse_times
from stream_miner.settings.mapping import NONE, MappingSettings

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
        self._settings = settings
        self._span = span
        sources = {
            "--split": settings.split,
            "--where": settings.where,
            "--items": settings.items or (None if settings.fields else "items"),
            "--key": None if settings.key == NONE else settings.key or key_field,
            "--time": None if settings.time == NONE else settings.time or "time",
        }
        trees = {flag: parse(flag, source) for flag, source in sources.items() if source}
        self._splitter = Splitter(trees, settings.fields)
        self._decoder, self._columns = _compile(trees, settings, decoder or JsonDecoder())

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
        settings = resent.letter_settings(self._settings)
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
        events, tombstones = self._decode(records)
        if "--split" in self._columns:
            events = self._splitter.split(events, self._columns["--split"](events))
        wanted = self._filter(events) if "--where" in self._columns else events
        lists = item_lists(wanted, self._columns.get("--items"), self._settings)
        baskets, rows, refused = pack(lists, self._settings, numbering)
        for event, detail in refused.items():
            wanted.reject(event, "bad_items", detail)
        kept = wanted if len(rows) == len(wanted.sources) else wanted.take(rows.tolist())
        baskets = self._with_keys(baskets, kept)
        times, retimed = self._times(kept)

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
            tombstones=tombstones,
        )
        return mapped.take(np.flatnonzero(good[kept.sources])) if events.rejects else mapped

    def _decode(self, records: Sequence[Record]) -> tuple[Documents, int]:
        """The events that could be decoded, and the number of tombstones."""
        batch = self._decoder.decode(records)
        if not batch.rejects:
            return batch, 0
        decoded = [event for event in range(len(records)) if event not in batch.rejects]
        tombstones = [index for index in batch.rejects if records[index].value is None]
        for index in tombstones:
            del batch.rejects[index]
        return batch.take(decoded), len(tombstones)

    def _filter(self, batch: Documents) -> Documents:
        verdicts = enumerate(self._columns["--where"](batch))
        return batch.take([event for event, each in verdicts if each is True or is_true(each)])

    def _with_keys(self, baskets: Baskets, batch: Documents) -> Baskets:
        if self._settings.key == NONE:
            return baskets
        longest = self._settings.max_key_length
        if "--key" in self._columns:
            keys, key_numbers, errors = number_keys(self._columns["--key"](batch), longest)
        else:
            record_keys = [record.key for record in batch.records]
            keys, key_numbers, errors = number_record_keys(record_keys, longest)
        for event, detail in errors.items():
            batch.reject(event, "bad_key", detail)
        return replace(baskets, keys=keys, key_numbers=key_numbers)

    def _times(self, batch: Documents) -> tuple[Longs, Flags]:
        """The time at which each event counts, and whether that is its arrival and not its own."""
        settings, span = self._settings, self._span
        times = self._own_times(batch)
        retimed = np.zeros(len(times), np.bool_)
        missing = times == NO_TIME
        if span is None and not missing.any():
            return times, retimed
        timestamps = _timestamps(batch.records)
        # A time window that was told where its times are must not mix in the records' timestamps.
        if span is None or settings.time in (None, NONE):
            times = np.where(missing, timestamps, times)
        if span is None:
            return times, retimed
        for event in np.flatnonzero(times == NO_TIME).tolist():
            detail = f"a time window needs a time, and there is none at {settings.time or 'time'}"
            batch.reject(event, "no_time", f"{detail} (--time)")
        counted = counted_times(times, timestamps, span, settings.max_future)
        for event, detail in counted.errors.items():
            batch.reject(event, "future_time", detail)
        retimed[counted.retimed] = True
        return counted.times, retimed

    def _own_times(self, batch: Documents) -> Longs:
        values = self._columns["--time"](batch) if "--time" in self._columns else []
        if values.count(None) == len(values):
            return np.full(len(batch.records), NO_TIME, np.int64)
        times, errors = parse_times(values, self._settings.time_format)
        for event, detail in errors.items():
            batch.reject(event, "bad_time", detail)
        return times


def _compile(
    trees: dict[str, Node], settings: MappingSettings, decoder: Decoder
) -> tuple[Decoder, dict[str, Column]]:
    """Each option's column, with the decoder to suit: one that skips unread fields if it can."""
    if not settings.split and not settings.fields:
        with suppress(NotPlainError):
            shape = Shape()
            columns = {flag: column(flag, tree, shape) for flag, tree in trees.items()}
            if narrowed := decoder.narrowed(shape):
                return narrowed, columns
    return decoder, {flag: column(flag, tree, None) for flag, tree in trees.items()}


def _timestamps(records: Sequence[Record]) -> Longs:
    millis = np.fromiter([record.timestamp for record in records], np.int64, len(records))
    micros = millis.clip(0, 2**52) * 1000
    return np.where((millis >= 0) & is_in_range(micros), micros, NO_TIME)
