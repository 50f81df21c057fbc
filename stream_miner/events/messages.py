"""Writes change messages as JSON, in compiled code: output can cost as much as the search does."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from stream_miner.arrays.jit import Bytes, Ints, Longs, Records, grown, hot, kernel, subroutine
from stream_miner.arrays.texts import Texts
from stream_miner.arrays.transactions import NO_TIME, renumber
from stream_miner.arrays.writing import literal, put, put_integer, quoted_lists
from stream_miner.window.changes import Changes

_KEY, _SEQ, _TIME = literal('{"key":'), literal(',"seq":'), literal(',"time":')
_SIZE, _MIN_COUNT, _TOTAL = literal(',"size":'), literal(',"min_count":'), literal(',"total":')
_LIMITED, _RESET = literal(',"limited":'), literal(',"reset":')
_PART, _PARTS = literal(',"part":'), literal(',"parts":')
_ADDED, _UPDATED = literal(',"added":['), literal('],"updated":[')
_REMOVED, _END = literal('],"removed":['), literal("]}\n")
_ITEMS, _ITEMS_END, _CHANGE_END = literal('{"items":['), literal("]"), literal("},")
_COUNT, _PREVIOUS = literal(',"count":'), literal(',"previous":')
_TRUE, _FALSE, _NULL, _QUOTE = literal("true"), literal("false"), literal("null"), literal('"')

# Bytes at most, apart from the key and the items.
_HEADER_ROOM = 320
_CHANGE_ROOM = 56


class Lines(NamedTuple):
    """Messages back to back, each with a newline, and the report that each came from."""

    text: Bytes
    offsets: Longs
    reports: Ints


def encode(changes: Changes, max_bytes: int | None = None) -> list[tuple[str, bytes]]:
    """Each message with its key. A step is split into parts that keep within `max_bytes`."""
    lines = encode_lines(changes, max_bytes)
    text, spans = lines.text.data, pairwise(lines.offsets.tolist())
    return [
        (changes.keys[report], text[start : end - 1].tobytes())
        for report, (start, end) in zip(lines.reports.tolist(), spans, strict=True)
    ]


def encode_lines(changes: Changes, max_bytes: int | None = None) -> Lines:
    rows = changes.changes["itemset"].copy()
    used = renumber(rows, len(changes.offsets) - 1)
    names = Texts(changes.name_utf8, changes.name_offsets)
    itemsets = quoted_lists(*names, changes.items, changes.offsets, used)

    numbers = {key: number for number, key in enumerate(dict.fromkeys(changes.keys))}
    key_numbers = np.array(list(map(numbers.__getitem__, changes.keys)), np.int32)
    each = np.arange(len(numbers), dtype=np.int32)
    keys = quoted_lists(*Texts.of(numbers), each, np.arange(len(each) + 1), each)

    instants = changes.reports["time"].astype("datetime64[us]")
    times = np.char.add(instants.astype("datetime64[ms]").astype("S28"), b"Z").astype("S32")
    steps = (changes.reports, key_numbers, times.view(np.uint8))
    return Lines(*_write(steps, keys, (changes.changes, rows, itemsets), max_bytes or 2**62))


_Steps = tuple[Records, Ints, Bytes]  # reports, their keys' numbers, their times in 32 bytes each
_Runs = tuple[Bytes, Longs]
_Rows = tuple[Records, Ints, _Runs]  # changes, their itemsets' numbers, the itemsets' texts


@kernel
def _write(steps: _Steps, keys: _Runs, rows: _Rows, max_bytes: int) -> tuple[Bytes, Longs, Ints]:
    reports, key_numbers, times = steps
    cuts, owners, room = _cut_into_parts(steps, keys[1], rows[1], rows[2][1], max_bytes)
    text, offsets = np.empty(room, np.uint8), np.zeros(len(owners) + 1, np.int64)
    at = first = parts = 0
    for message, owner in enumerate(owners):
        report, key = reports[owner], key_numbers[owner]
        if message == first + parts:
            first, parts = message, 0
            while first + parts < len(owners) and owners[first + parts] == owner:
                parts += 1
        at = put(text, put(text, at, _KEY), keys[0][keys[1][key] : keys[1][key + 1]])
        at = _put_header(text, at, report, times[32 * owner :], message - first + 1, parts)
        start, end = report.added if message == first else cuts[message - 1], cuts[message]
        at = _put_changes(text, put(text, at, _ADDED), rows, start, min(end, report.updated))
        at = put(text, at, _UPDATED)
        at = _put_changes(text, at, rows, max(start, report.updated), min(end, report.removed))
        at = _put_changes(text, put(text, at, _REMOVED), rows, max(start, report.removed), end)
        at = offsets[message + 1] = put(text, at, _END)
    return text[:at], offsets, owners


@subroutine
def _cut_into_parts(
    steps: _Steps, key_offsets: Longs, itemsets: Ints, offsets: Longs, max_bytes: int
) -> tuple[Longs, Ints, int]:
    """Where each message's changes end, its report, and the bytes that all of them may take."""
    reports, key_numbers, _ = steps
    cuts, owners = np.empty(len(reports), np.int64), np.empty(len(reports), np.int32)
    messages = room = 0
    for owner, report in enumerate(reports):
        key, row = key_numbers[owner], report.added
        while report.sends:
            size, start = _HEADER_ROOM + key_offsets[key + 1] - key_offsets[key], row
            while row < report.end:
                more = _CHANGE_ROOM + offsets[itemsets[row] + 1] - offsets[itemsets[row]]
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


@subroutine
def _put_header(text: Bytes, at: int, report: Any, time: Bytes, part: int, parts: int) -> int:
    at = put(text, put_integer(text, put(text, at, _SEQ), report.seq), _TIME)
    if report.time == NO_TIME:
        at = put(text, at, _NULL)
    else:
        length = 0
        while time[length]:
            length += 1
        at = put(text, put(text, put(text, at, _QUOTE), time[:length]), _QUOTE)
    at = put_integer(text, put(text, at, _SIZE), report.size)
    at = put_integer(text, put(text, at, _MIN_COUNT), report.min_count)
    at = put(text, put(text, at, _LIMITED), _TRUE if report.limited else _FALSE)
    at = put_integer(text, put(text, at, _TOTAL), report.total)
    at = put(text, put(text, at, _RESET), _TRUE if report.reset and part == 1 else _FALSE)
    at = put_integer(text, put(text, at, _PART), part)
    return put_integer(text, put(text, at, _PARTS), parts)


@hot
def _put_changes(text: Bytes, at: int, rows: _Rows, start: int, end: int) -> int:
    changes, itemsets, (utf8, offsets) = rows
    for row in range(start, end):
        change, itemset = changes[row], itemsets[row]
        at = put(text, put(text, at, _ITEMS), utf8[offsets[itemset] : offsets[itemset + 1]])
        at = put(text, at, _ITEMS_END)
        if change.count:
            at = put_integer(text, put(text, at, _COUNT), change.count)
        if change.previous:
            at = put_integer(text, put(text, at, _PREVIOUS), change.previous)
        at = put(text, at, _CHANGE_END)
    return at - (start < end)  # no comma after the last
