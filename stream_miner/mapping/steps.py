"""The steps of one mapping, each of which works on a whole batch of events."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.packing import Numbering
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.packed_records import PackedRecords
from stream_miner.decoding.records import Documents, Record
from stream_miner.decoding.scanning.plan import ScanPlan, scan_plan
from stream_miner.decoding.shape import Shape
from stream_miner.jit.dialect import Flags, Longs
from stream_miner.mapping.calls import Column
from stream_miner.mapping.expressions import Node, are_true, parse, parse_parts
from stream_miner.mapping.items import item_sources, pack_items
from stream_miner.mapping.keys import checked_keys, number_keys
from stream_miner.mapping.paths import NotPlainError, column
from stream_miner.mapping.resent import may_have_letters
from stream_miner.mapping.scanned import Scanned
from stream_miner.mapping.splitting import MessageSplitter
from stream_miner.mapping.times import clock_span, counted_times, is_in_range, parse_times
from stream_miner.settings.mapping import NONE, MappingSettings


class MappingSteps:
    def __init__(
        self,
        settings: MappingSettings,
        span: timedelta | None,
        key_field: str | None,
        decoder: Decoder,
    ) -> None:
        # The size of a basket of several events is known only to its window.
        self.settings = replace(settings, max_basket_size=None) if settings.grouped else settings
        self._span = clock_span(span, settings)
        self._needs_time = "a time window" if span else "a session or a period"
        sources = {
            "--split": settings.split,
            "--where": settings.where,
            "--items": settings.items or (None if settings.fields else "items"),
            "--key": None if settings.key == NONE else settings.key or key_field,
            "--time": None if settings.time == NONE else settings.time or "time",
            "--delete-when": settings.delete_when,
        }
        trees = {flag: [parse(flag, source)] for flag, source in sources.items() if source}
        for flag, source in (("--basket", settings.basket), ("--id", settings.id)):
            if source:
                trees[flag] = parse_parts(flag, source)
        read = [tree for flag, parts in trees.items() if flag != "--split" for tree in parts]
        self._splitter = MessageSplitter(read, settings.fields)
        self._decoder, self._parts = _compile(trees, settings, decoder)
        self.columns = {flag: parts[0] for flag, parts in self._parts.items()}
        self._scan_plan = _scan_plan(trees, settings)

    def scan(self, records: PackedRecords) -> Scanned | None:
        """The records that a scanner can read, or None if it can read none."""
        if not self._scan_plan or not (columns := records.columns()) or may_have_letters(columns):
            return None
        scan = self._decoder.scan(columns, self._scan_plan)
        return Scanned.of(scan, records, columns) if scan and len(scan.rows) else None

    def decode(self, records: Sequence[Record]) -> tuple[Documents, Flags]:
        """The records that could be decoded or are tombstones, and which records are tombstones."""
        batch, is_tombstone = self._decoder.decode(records), np.zeros(len(records), np.bool_)
        if not batch.rejects:
            return batch, is_tombstone
        for index in [index for index in batch.rejects if records[index].value is None]:
            is_tombstone[index] = True
            del batch.rejects[index]
        is_decoded = np.ones(len(records), np.bool_)
        is_decoded[list(batch.rejects)] = False
        return batch.subset(is_decoded), is_tombstone

    def split(self, batch: Documents, is_tombstone: Flags) -> Documents:
        """An event for each element at --split. A tombstone stays one event."""
        if "--split" not in self.columns:
            return batch
        has_value = ~is_tombstone[batch.sources]
        lists = self.columns["--split"](batch.subset(has_value))
        if not has_value.all():
            found = iter(lists)
            lists = [next(found) if has else [None] for has in has_value.tolist()]
        return self._splitter.split(batch, lists)

    def test(self, flag: str, batch: Documents) -> Flags:
        return are_true(self.columns[flag](batch))

    def parts(self, flag: str, batch: Documents) -> list[list[Any]]:
        """The values of an option that may be a list of several expressions: a column for each."""
        return [part(batch) for part in self._parts[flag]]

    def items(self, batch: Documents, numbering: Numbering) -> tuple[Baskets, Longs]:
        """The baskets that are neither refused nor skipped, and the positions of their events."""
        packed = pack_items(batch, self.columns.get("--items"), self.settings, numbering)
        for event, detail in packed.refused.items():
            batch.reject(event, "bad_items", detail)
        return packed.baskets, packed.rows

    def with_keys(self, baskets: Baskets, batch: Documents) -> Baskets:
        if self.settings.key == NONE:
            return baskets
        longest = self.settings.max_key_length
        if "--key" in self.columns:
            keys, key_numbers, errors = number_keys(self.columns["--key"](batch), longest)
        else:
            keys, key_numbers, errors = checked_keys(*batch.record_keys(), longest)
        for event, detail in errors.items():
            batch.reject(event, "bad_key", detail)
        return replace(baskets, keys=keys, key_numbers=key_numbers)

    def times(self, batch: Documents, withdraws: Flags | None = None) -> tuple[Longs, Flags]:
        """The time at which each event counts, and whether that is its arrival and not its own.

        An event that `withdraws` another needs no time.
        """
        settings, span = self.settings, self._span
        times = self._own_times(batch)
        retimed = np.zeros(len(times), np.bool_)
        missing = times == NO_TIME
        if span is None and not missing.any():
            return times, retimed
        timestamps = _in_microseconds(batch.timestamps())
        needs_time = np.ones(len(times), np.bool_) if withdraws is None else ~withdraws
        # With --time, only a count window takes the record's timestamp for a missing time.
        if settings.time in (None, NONE):
            times = np.where(missing, timestamps, times)
        elif span is None:
            times = np.where(missing & needs_time, timestamps, times)
        if span is None:
            return times, retimed
        detail = f"{self._needs_time} needs a time, and there is none at {settings.time or 'time'}"
        for event in np.flatnonzero((times == NO_TIME) & needs_time).tolist():
            batch.reject(event, "no_time", f"{detail} (--time)")
        counted = counted_times(times, timestamps, span, settings.max_future)
        for event, detail in counted.errors.items():
            batch.reject(event, "future_time", detail)
        retimed[counted.retimed] = True
        return counted.times, retimed

    def _own_times(self, batch: Documents) -> Longs:
        values = self.columns["--time"](batch) if "--time" in self.columns else []
        if not any(values) and values.count(None) == len(values):
            return np.full(len(batch.records), NO_TIME, np.int64)
        times, errors = parse_times(values, self.settings.time_format)
        for event, detail in errors.items():
            batch.reject(event, "bad_time", detail)
        return times


def _compile(
    trees: dict[str, list[Node]], settings: MappingSettings, decoder: Decoder
) -> tuple[Decoder, dict[str, list[Column]]]:
    """The decoder, which skips unread fields if it can, and each option's columns for it."""

    def columns(shape: Shape | None) -> dict[str, list[Column]]:
        return {flag: [column(flag, tree, shape) for tree in trees[flag]] for flag in trees}

    if not settings.split and not settings.fields:
        with suppress(NotPlainError):
            compiled = columns(shape := Shape())
            if narrowed := decoder.narrowed(shape):
                return narrowed, compiled
    return decoder, columns(None)


def _scan_plan(trees: dict[str, list[Node]], settings: MappingSettings) -> ScanPlan | None:
    """None for a mapping that needs whole documents."""
    if settings.split:
        return None
    values = Shape()
    with suppress(NotPlainError):
        for flag in trees.keys() - {"--items"}:
            for tree in trees[flag]:
                column(flag, tree, values)  # which notes in the shape what it reads
        items = trees["--items"][0] if "--items" in trees else None
        return scan_plan(values, item_sources(items, settings))
    return None


def _in_microseconds(millis: Longs) -> Longs:
    micros = millis.clip(0, 2**52) * 1000
    return np.where((millis >= 0) & is_in_range(micros), micros, NO_TIME)
