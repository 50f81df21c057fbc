"""Writes change messages as JSON, in compiled code: output can cost as much as the search does."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from stream_miner.columns.baskets import NO_TIME, renumber
from stream_miner.columns.json_text import literal, put, put_integer
from stream_miner.columns.quoting import quoted
from stream_miner.columns.texts import Texts
from stream_miner.events.message_schema import ChangeMessage, Filters, ItemsetChange
from stream_miner.events.write_columns import Runs
from stream_miner.jit.dialect import (
    Bytes,
    Ints,
    Longs,
    Records,
    grown,
    hot,
    inline,
    kernel_with_gil,
)
from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes

_Steps = tuple[Records, Runs, Bytes]  # reports, their keys, and their times in _TIME_ROOM each
_Rows = tuple[Records, Ints, Runs]  # changes, the number of each one's items, and those items
_Filters = tuple[Bytes, Bytes]  # the field with its label: for a reset, and for any other step


def _labels(schema: type[msgspec.Struct]) -> list[Bytes]:
    """The text before each field's value."""
    first, *others = schema.__struct_fields__
    return [literal(f'{{"{first}":'), *(literal(f',"{name}":') for name in others)]


_KEY, _SEQ, _TIME, _SIZE, _MIN_COUNT, _LIMITED, _TOTAL, _RESET, *_LATER = _labels(ChangeMessage)
_PART, _PARTS, _BEGUN, _FILTERS, _ADDED, _UPDATED, _REMOVED = _LATER
_ITEMS, _COUNT, _PREVIOUS = _labels(ItemsetChange)
_TRUE, _FALSE, _NULL = literal("true"), literal("false"), literal("null")
_QUOTE, _ZONE, _CHANGE_END, _END = literal('"'), literal('Z"'), literal("},"), literal("}")
_LIST_START, _LIST_END, _NOTHING = literal("["), literal("]"), literal("")

# Bytes at most, apart from the key, the filters and the items.
_HEADER_ROOM, _CHANGE_ROOM, _TIME_ROOM = 320, 56, 32


def encode(
    changes: Changes, max_bytes: int | None = None, settings: WindowSettings | None = None
) -> list[tuple[str, bytes]]:
    """Each message with its key. A step is split into parts that keep within `max_bytes`.

    Give the `settings` that made the changes. Without them the messages cannot state their
    filters, and readers withhold every count that a filter could have hidden.
    """
    numbers = changes.changes["itemset"].copy()
    items = changes.itemsets(renumber(numbers, len(changes.offsets) - 1)).quoted_items()
    instants = changes.reports["time"].astype("datetime64[us]").astype("datetime64[ms]")
    times = instants.astype(f"S{_TIME_ROOM}").view(np.uint8)
    keys = (*quoted(Texts.of(changes.keys)),)
    steps = changes.reports, keys, times
    rows = changes.changes, numbers, (*items,)
    filters = _filters_field(Filters.of(settings)) if settings else (_NOTHING, _NOTHING)

    header_room = _HEADER_ROOM + len(filters[0])
    cuts, owners, room = _cut_into_parts(steps, rows, header_room, max_bytes or 2**62)
    text = np.empty(room, np.uint8)
    spans = pairwise(_write(text, steps, rows, filters, cuts, owners).tolist())
    view = text.data
    return [
        (changes.keys[owner], view[start:end].tobytes())
        for owner, (start, end) in zip(owners.tolist(), spans, strict=True)
    ]


@lru_cache(maxsize=8)
def _filters_field(filters: Filters) -> _Filters:
    """The `filters` field for a reset, and for any other step.

    Settings change only at a reset, so the other steps leave the field out if there are no filters.
    """
    field = literal(_FILTERS.tobytes().decode() + msgspec.json.encode(filters).decode())
    return field, _NOTHING if filters == Filters() else field


@kernel_with_gil
def _cut_into_parts(
    steps: _Steps, rows: _Rows, header_room: int, max_bytes: int
) -> tuple[Longs, Longs, int]:
    """Where each message's changes end, its report, and the bytes that all of them may take."""
    (reports, (_, key_ends), _), (_, numbers, (_, item_ends)) = steps, rows
    cuts, owners = np.empty(len(reports), np.int64), np.empty(len(reports), np.int64)
    messages = room = 0
    for owner, report in enumerate(reports):
        row = report.added
        while report.sends:
            size, start = header_room + key_ends[owner + 1] - key_ends[owner], row
            while row < report.end:
                more = _CHANGE_ROOM + item_ends[numbers[row] + 1] - item_ends[numbers[row]]
                if size + more > max_bytes and row > start:
                    break
                size, row = size + more, row + 1
            if messages == len(cuts):
                cuts, owners = grown(cuts, messages + 1), grown(owners, messages + 1)
            cuts[messages], owners[messages] = row, owner
            messages, room = messages + 1, room + size
            if row == report.end:
                break
    return cuts[:messages], owners[:messages], room


@kernel_with_gil
def _write(
    text: Bytes, steps: _Steps, rows: _Rows, filters: _Filters, cuts: Longs, owners: Longs
) -> Longs:
    """Write the messages back to back, and return their offsets."""
    reports, (keys, key_ends), times = steps
    offsets = np.zeros(len(owners) + 1, np.int64)
    at = first = parts = 0
    for message, owner in enumerate(owners):
        if message == first + parts:
            first, parts = message, 0
            while first + parts < len(owners) and owners[first + parts] == owner:
                parts += 1
        report = reports[owner]
        at = put(text, put(text, at, _KEY), keys[key_ends[owner] : key_ends[owner + 1]])
        at = _put_header(text, at, report, times[_TIME_ROOM * owner :], message - first + 1, parts)
        at = put(text, at, filters[0] if report.reset else filters[1])
        start, end = report.added if message == first else cuts[message - 1], cuts[message]
        at = _put_changes(text, at, _ADDED, rows, start, min(end, report.updated))
        start, removed = max(start, report.updated), max(start, report.removed)
        at = _put_changes(text, at, _UPDATED, rows, start, min(end, removed))
        at = _put_changes(text, at, _REMOVED, rows, removed, end)
        at = offsets[message + 1] = put(text, at, _END)
    return offsets


@hot
def _put_header(text: Bytes, at: int, report: Any, time: Bytes, part: int, parts: int) -> int:
    at = put(text, _put_number(text, at, _SEQ, report.seq), _TIME)
    if report.time == NO_TIME:
        at = put(text, at, _NULL)
    else:
        length = 0
        while time[length]:
            length += 1
        at = put(text, put(text, put(text, at, _QUOTE), time[:length]), _ZONE)
    at = _put_number(text, at, _SIZE, report.size)
    at = _put_number(text, at, _MIN_COUNT, report.min_count)
    at = put(text, put(text, at, _LIMITED), _TRUE if report.limited else _FALSE)
    at = _put_number(text, at, _TOTAL, report.total)
    at = put(text, put(text, at, _RESET), _TRUE if report.reset and part == 1 else _FALSE)
    at = _put_number(text, _put_number(text, at, _PART, part), _PARTS, parts)
    return _put_number(text, at, _BEGUN, report.seq - report.surplus) if report.surplus else at


@hot
def _put_changes(text: Bytes, at: int, label: Bytes, rows: _Rows, start: int, end: int) -> int:
    changes, numbers, (items, item_ends) = rows
    at = put(text, put(text, at, label), _LIST_START)
    for row in range(start, end):
        change, number = changes[row], numbers[row]
        at = put(text, put(text, at, _ITEMS), _LIST_START)
        at = put(text, put(text, at, items[item_ends[number] : item_ends[number + 1]]), _LIST_END)
        if change.count:
            at = _put_number(text, at, _COUNT, change.count)
        if change.previous:
            at = _put_number(text, at, _PREVIOUS, change.previous)
        at = put(text, at, _CHANGE_END)
    return put(text, at - (start < end), _LIST_END)  # no comma after the last


@inline
def _put_number(text: Bytes, at: int, label: Bytes, number: int) -> int:
    """Write a label, and a number that is not negative."""
    return put_integer(text, put(text, at, label), number)
