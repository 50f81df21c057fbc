"""Writes change messages as JSON, in compiled code: output can cost as much as the search does."""

from itertools import pairwise
from typing import Any

import numpy as np

from stream_miner.columns.baskets import NO_TIME, renumber
from stream_miner.columns.json_text import literal, put, put_integer, quoted_lists
from stream_miner.columns.texts import Texts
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
from stream_miner.window.changes import Changes

_Runs = tuple[Bytes, Longs]  # JSON values, as in `Texts`
_Steps = tuple[Records, _Runs, Bytes]  # reports, their keys, and their times in _TIME_ROOM each
_Rows = tuple[Records, Ints, _Runs]  # changes, the number of each one's items, and those items


_KEY, _SEQ, _TIME = literal('{"key":'), literal(',"seq":'), literal(',"time":')
_SIZE, _MIN_COUNT, _TOTAL = literal(',"size":'), literal(',"min_count":'), literal(',"total":')
_LIMITED, _RESET = literal(',"limited":'), literal(',"reset":')
_PART, _PARTS = literal(',"part":'), literal(',"parts":')
_ADDED, _UPDATED, _REMOVED = (
    literal(',"added":['),
    literal('],"updated":['),
    literal('],"removed":['),
)
_ITEMS, _COUNT, _PREVIOUS = literal('{"items":['), literal(',"count":'), literal(',"previous":')
_TRUE, _FALSE, _NULL = literal("true"), literal("false"), literal("null")
_QUOTE, _ZONE, _CHANGE_END, _END = literal('"'), literal('Z"'), literal("},"), literal("]}")
_ITEMS_END = literal("]")

# Bytes at most, apart from the key and the items.
_HEADER_ROOM, _CHANGE_ROOM, _TIME_ROOM = 320, 56, 32


def encode(changes: Changes, max_bytes: int | None = None) -> list[tuple[str, bytes]]:
    """Each message with its key. A step is split into parts that keep within `max_bytes`."""
    numbers = changes.changes["itemset"].copy()
    items = changes.itemsets(renumber(numbers, len(changes.offsets) - 1)).quoted_items()
    instants = changes.reports["time"].astype("datetime64[us]").astype("datetime64[ms]")
    times = instants.astype(f"S{_TIME_ROOM}").view(np.uint8)
    each = np.arange(len(changes.keys), dtype=np.int32)
    keys = quoted_lists(*Texts.of(changes.keys), each, np.arange(len(each) + 1), each)
    steps = changes.reports, keys, times
    rows = changes.changes, numbers, (*items,)

    cuts, owners, room = _cut_into_parts(steps, rows, max_bytes or 2**62)
    text = np.empty(room, np.uint8)
    spans = pairwise(_write(text, steps, rows, cuts, owners).tolist())
    view = text.data
    return [
        (changes.keys[owner], view[start:end].tobytes())
        for owner, (start, end) in zip(owners.tolist(), spans, strict=True)
    ]


@kernel_with_gil
def _cut_into_parts(steps: _Steps, rows: _Rows, max_bytes: int) -> tuple[Longs, Longs, int]:
    """Where each message's changes end, its report, and the bytes that all of them may take."""
    (reports, (_, key_ends), _), (_, numbers, (_, item_ends)) = steps, rows
    cuts, owners = np.empty(len(reports), np.int64), np.empty(len(reports), np.int64)
    messages = room = 0
    for owner, report in enumerate(reports):
        row = report.added
        while report.sends:
            size, start = _HEADER_ROOM + key_ends[owner + 1] - key_ends[owner], row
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
def _write(text: Bytes, steps: _Steps, rows: _Rows, cuts: Longs, owners: Longs) -> Longs:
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
    return _put_number(text, _put_number(text, at, _PART, part), _PARTS, parts)


@hot
def _put_changes(text: Bytes, at: int, label: Bytes, rows: _Rows, start: int, end: int) -> int:
    changes, numbers, (items, item_ends) = rows
    at = put(text, at, label)
    for row in range(start, end):
        change, number = changes[row], numbers[row]
        at = put(text, put(text, at, _ITEMS), items[item_ends[number] : item_ends[number + 1]])
        at = put(text, at, _ITEMS_END)
        if change.count:
            at = _put_number(text, at, _COUNT, change.count)
        if change.previous:
            at = _put_number(text, at, _PREVIOUS, change.previous)
        at = put(text, at, _CHANGE_END)
    return at - (start < end)  # no comma after the last


@inline
def _put_number(text: Bytes, at: int, label: Bytes, number: int) -> int:
    """Write a label, and a number that is not negative."""
    return put_integer(text, put(text, at, label), number)
