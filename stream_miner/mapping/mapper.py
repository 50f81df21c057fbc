"""From records to transactions: decode, split, filter, then find the items, key and time.

Each stage works on a whole batch. A bad record is rejected with its reason and never changes
what becomes of another. A record is taken whole or not at all, so that it can be sent again.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.packing import Numbering, new_numbering, pack
from stream_miner.decoding.records import Documents, Record, Reject
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Longs
from stream_miner.mapping.expressions import is_true, parse
from stream_miner.mapping.fields import field_items
from stream_miner.mapping.keys import number_keys
from stream_miner.mapping.paths import Column, NotPlainError, Shape, column
from stream_miner.mapping.splitting import fields_read, split
from stream_miner.mapping.times import counted_times, is_in_range, parse_times
from stream_miner.settings.mapping import NONE, MappingSettings

_RECORDS_AT_ONCE = 2048  # so that their decoded objects stay in the processor's cache


class Mapped(NamedTuple):
    baskets: Baskets
    sources: Longs  # the index of each transaction's record
    rejects: list[Reject]  # in the records' order
    filtered: int  # events that --where left out
    skipped: int  # baskets over --max-basket-size


class Mapper:
    """One mapping, for one thread at a time.

    `span` is that of the time windows that the events go to, or None for count windows.
    `key_field` is where the key is unless --key says otherwise; by default, in the record's key.
    """

    def __init__(
        self, settings: MappingSettings, span: timedelta | None = None, key_field: str | None = None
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
        self._inherited = fields_read(trees, settings.fields)
        self._columns: dict[str, Column]
        try:
            if settings.split or settings.fields:
                raise NotPlainError
            shape = Shape()
            self._columns = {flag: column(flag, tree, shape) for flag, tree in trees.items()}
            self._decoder = msgspec.json.Decoder(shape.type())
        except NotPlainError:
            self._columns = {flag: column(flag, tree, None) for flag, tree in trees.items()}
            self._decoder = msgspec.json.Decoder()

    def map(self, records: Sequence[Record], numbering: Numbering | None = None) -> Mapped:
        """Results that share a numbering are joined sooner."""
        numbering = numbering or new_numbering()
        if len(records) <= _RECORDS_AT_ONCE:
            return self._map(records, numbering)
        starts = range(0, len(records), _RECORDS_AT_ONCE)
        parts = [self._map(records[at : at + _RECORDS_AT_ONCE], numbering) for at in starts]
        placed = list(zip(starts, parts, strict=True))
        return Mapped(
            Baskets.concat([part.baskets for part in parts]),
            np.concatenate([part.sources + start for start, part in placed]),
            [Reject(start + each[0], *each[1:]) for start, part in placed for each in part.rejects],
            sum(part.filtered for part in parts),
            sum(part.skipped for part in parts),
        )

    def _map(self, records: Sequence[Record], numbering: Numbering) -> Mapped:
        events = self._decode(records)
        if "--split" in self._columns:
            events = split(events, self._columns["--split"](events), self._inherited)
        batch = self._filter(events) if "--where" in self._columns else events
        baskets, rows, refused = pack(self._baskets(batch), self._settings, numbering)
        for event, detail in refused.items():
            batch.reject(event, "bad_items", detail)
        kept = batch if len(rows) == len(batch.sources) else batch.take(rows.tolist())
        baskets = replace(self._with_keys(baskets, kept), times=self._times(kept))

        sources = [events.sources, batch.sources, kept.sources]
        if batch.rejects:
            good = np.ones(len(records), np.bool_)
            good[list(batch.rejects)] = False
            baskets = baskets.take(np.flatnonzero(good[kept.sources]))
            sources = [each[good[each]] for each in sources]
        decoded, wanted, taken = map(len, sources)
        rejects = sorted(batch.rejects.values())
        return Mapped(baskets, sources[-1], rejects, decoded - wanted, wanted - taken)

    def _decode(self, records: Sequence[Record]) -> Documents:
        batch = Documents([], records, np.arange(len(records)), {})
        decoded = map(self._decoder.decode, map(attrgetter("value"), records))
        while len(batch.documents) < len(records):
            try:
                batch.documents.extend(decoded)  # which goes on from where an error stopped it
            except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
                event = len(batch.documents)
                batch.documents.append(_rescue(batch, event, self._decoder, error))
        return batch

    def _filter(self, batch: Documents) -> Documents:
        verdicts = enumerate(self._columns["--where"](batch))
        return batch.take([event for event, each in verdicts if each is True or is_true(each)])

    def _baskets(self, batch: Documents) -> list[Any]:
        settings = self._settings
        if "--items" not in self._columns:
            found: list[Any] = [None] * len(batch.documents)
        else:
            found = self._columns["--items"](batch)
        if not settings.fields and set(map(type, found)) <= {list}:
            return found
        if settings.items is None and not settings.fields:  # a bare array is a basket too
            pairs = zip(batch.documents, found, strict=True)
            found = [document if type(document) is list else items for document, items in pairs]
        return [
            items
            if type(items) is list and not settings.fields
            else self._basket(batch, event, items)
            for event, items in enumerate(found)
        ]

    def _basket(self, batch: Documents, event: int, items: Any) -> list[Any]:
        settings = self._settings
        if type(items) is str and settings.item_separator:
            items = items.split(settings.item_separator)
        elif items is not None and type(items) is not list:
            if settings.items is None:
                batch.reject(event, "bad_items", "the field items is not a list")
            items = [items]
        if settings.fields:
            try:
                more = field_items(batch.documents[event], settings.fields)
            except InputError as error:
                batch.reject(event, "bad_items", str(error))
            else:
                items = items if more is None else [*(items or ()), *more]
        if items is None:
            asked = ",".join(filter(None, (settings.items, *settings.fields)))
            detail = (
                f"nothing at {asked}" if asked else "no field items: point to them with --items"
            )
            batch.reject(event, "no_items", f"the event has {detail}")
        return items or []

    def _with_keys(self, baskets: Baskets, batch: Documents) -> Baskets:
        if self._settings.key == NONE:
            return baskets
        if "--key" in self._columns:
            values = self._columns["--key"](batch)
        else:
            values = [record.key for record in batch.records]
        keys, key_numbers, errors = number_keys(values, self._settings.max_key_length)
        for event, detail in errors.items():
            batch.reject(event, "bad_key", detail)
        return replace(baskets, keys=keys, key_numbers=key_numbers)

    def _times(self, batch: Documents) -> Longs:
        settings = self._settings
        values = self._columns["--time"](batch) if "--time" in self._columns else []
        if values.count(None) == len(values):
            times = np.full(len(batch.records), NO_TIME, np.int64)
        else:
            times, errors = parse_times(values, settings.time_format)
            for event, detail in errors.items():
                batch.reject(event, "bad_time", detail)
        missing = times == NO_TIME
        # A time window that was told where its times are must not mix in those of arrival.
        if missing.any() and not (self._span and settings.time not in (None, NONE)):
            times = np.where(missing, _timestamps(batch.records), times)
        return self._require_times(batch, times, self._span) if self._span else times

    def _require_times(self, batch: Documents, times: Longs, span: timedelta) -> Longs:
        settings = self._settings
        for event in np.flatnonzero(times == NO_TIME).tolist():
            detail = f"a time window needs a time, and there is none at {settings.time or 'time'}"
            batch.reject(event, "no_time", f"{detail} (--time)")
        counted = counted_times(times, _timestamps(batch.records), span, settings.max_future)
        for event, detail in counted.errors.items():
            batch.reject(event, "future_time", detail)
        return counted.times


def _timestamps(records: Sequence[Record]) -> Longs:
    millis = np.array([record.timestamp for record in records], np.int64)
    micros = millis.clip(0, 2**52) * 1000
    return np.where((millis >= 0) & is_in_range(micros), micros, NO_TIME)


def _rescue(batch: Documents, event: int, decoder: Any, error: Exception) -> Any:
    """Decode a value that starts with a byte-order mark, as .NET writes them, or reject it."""
    value = batch.records[event].value
    if not value:
        batch.reject(event, "no_value", "the record has no value")
    elif value[0] == 0:
        detail = "the value starts with a zero byte, as Avro and Protobuf from a schema registry do"
        batch.reject(event, "bad_json", f"{detail}; only JSON is read")
    elif isinstance(error, RecursionError):
        batch.reject(event, "bad_json", "the JSON is nested too deeply")
    else:
        try:
            return decoder.decode(value.removeprefix(b"\xef\xbb\xbf"))
        except (msgspec.DecodeError, ValueError, RecursionError):
            batch.reject(event, "bad_json", f"not valid JSON: {error}")
    return None
