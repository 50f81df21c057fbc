"""Segments: baskets as bytes, in the routed log and in snapshots. See docs/formats.md.

Each segment numbers its own keys and items, and spells a text out where it first uses it. So one
pass writes it, and it can end after any basket.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import LABEL, Baskets
from stream_miner.columns.dictionary import new_dictionary
from stream_miner.columns.texts import Texts
from stream_miner.decoding.wire import unzigzag
from stream_miner.errors import MinerError
from stream_miner.events.parts import from_the_future
from stream_miner.events.segment_labels import (
    LONGEST_LABEL,
    RECENT,
    clear_label,
    get_label,
    put_label,
)
from stream_miner.events.varints import (
    LONGEST_NUMBER,
    Column,
    get,
    get_text,
    put,
    put_text,
    room_for_text,
    zigzag,
)
from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Ints, Longs, Records, grown, kernel_with_gil

MAGIC = b"SM"

_PLAIN = MAGIC + b"\x01"  # version 1
EMPTY = _PLAIN  # a segment with no baskets is its header alone
_FLAGGED = MAGIC + b"\x02"  # version 2, whose next byte says what else each row holds
_HAS_MERGE_TIMES, _HAS_LABELS = 1, 2
_LABELLED = tuple(_FLAGGED + bytes([_HAS_LABELS | other]) for other in (0, _HAS_MERGE_TIMES))
_HEADERS = (_PLAIN, _FLAGGED + bytes([_HAS_MERGE_TIMES]), *_LABELLED)
_VERSION_AT = len(MAGIC)

# Lets a row that runs over the end of the data be read before it is refused.
_PADDING = bytes(6 * LONGEST_NUMBER + LONGEST_LABEL)
_NO_MERGE_TIMES, _NO_LABELS = np.zeros(0, np.int64), np.zeros(0, LABEL)
_DAMAGED = "a segment is damaged"


class Decoded(NamedTuple):
    baskets: Baskets
    rows: Longs  # how many came from each segment
    merge_times: Longs  # the baskets' own times, where a segment has none


def encode(baskets: Baskets) -> bytes:
    """One segment without merge times, whatever its size."""
    if not len(baskets):
        return EMPTY
    rows = np.arange(len(baskets))
    return encode_groups(baskets, rows, np.zeros(len(rows), np.int32), 2**62)[0][1]


def encode_groups(
    baskets: Baskets, rows: Longs, groups: Ints, enough: int, merge_times: Longs = _NO_MERGE_TIMES
) -> list[tuple[int, bytes]]:
    """These rows as (group, segment). A segment ends with its group, or at `enough` bytes."""
    keys, names = (*baskets.keys, baskets.key_numbers), (*baskets.names, baskets.items)
    labels = _NO_LABELS if baskets.labels is None else baskets.labels
    stamps = baskets.times, merge_times, labels
    data, ends, made_for = _encode(keys, names, baskets.offsets, stamps, rows, groups, enough)
    flags = _HAS_MERGE_TIMES * bool(len(merge_times)) | _HAS_LABELS * bool(len(labels))
    header = _FLAGGED + bytes([flags]) if flags else _PLAIN
    runs = zip(made_for.tolist(), pairwise(ends.tolist()), strict=True)
    return [(group, header + data[start:end].data) for group, (start, end) in runs]


def decode(segments: Sequence[bytes]) -> Decoded:
    """The baskets of some segments, in order, under one numbering.

    If only some of the segments have labels, the rows of the others get blank ones.
    """
    for segment in segments:
        if not segment.startswith(_HEADERS):
            raise _unreadable(segment)
    data = np.frombuffer(bytearray().join([*segments, _PADDING]), np.uint8)
    ends = np.cumsum([0, *map(len, segments)])
    labelled = any(segment.startswith(_LABELLED) for segment in segments)
    (*keys, key_numbers), (*names, items), offsets, stamps, rows = _decode(data, ends, labelled)
    if len(rows) < len(segments):
        raise MinerError(_DAMAGED)
    times, merge_times, labels = stamps
    columns = Texts._make(names), items, offsets, Texts._make(keys), key_numbers, times
    return Decoded(Baskets(*columns, labels if labelled else None), rows, merge_times)


def _unreadable(segment: bytes) -> MinerError:
    if segment.startswith(_FLAGGED):
        return MinerError(_DAMAGED)
    if segment.startswith(MAGIC) and len(segment) > _VERSION_AT:
        return from_the_future("a segment", segment[_VERSION_AT])
    return MinerError("a record in one of the app's topics is not a segment")


_Stamps = tuple[Longs, Longs, Records]  # each row's time, merge time and label


@kernel_with_gil
def _encode(
    keys: Column,
    names: Column,
    offsets: Longs,
    stamps: _Stamps,
    rows: Longs,
    groups: Ints,
    enough: int,
) -> tuple[Bytes, Longs, Ints]:
    times, merge_times, labels = stamps
    thread, data = give_up_gil(len(names[2])), np.empty(4 * (len(rows) + len(names[2])), np.uint8)
    row_room = 3 * LONGEST_NUMBER + LONGEST_LABEL + room_for_text(keys)
    item_room = room_for_text(names)
    ends = np.zeros(len(rows) + 1, np.int64)
    made_for = np.empty(len(rows), np.int32)
    recent = np.full(RECENT if len(labels) else 0, -1)
    # Each text gets a serial number at its first use in a segment. The count goes on from one
    # segment to the next, so these arrays need no clearing in between.
    key_serials = np.zeros(len(keys[1]) + 1, np.int64)
    name_serials = np.zeros(len(names[1]) + 1, np.int64)

    at = segments = time = first = 0
    for place, row in enumerate(rows):
        if at + row_room + item_room * (offsets[row + 1] - offsets[row]) > len(data):
            data = grown(data, at + row_room + item_room * (offsets[row + 1] - offsets[row]))
        at = put_text(data, at, keys, row, key_serials)
        at = put(data, at, zigzag(times[row] - time))
        time = times[row]
        if len(merge_times):
            at = put(data, at, zigzag(merge_times[row] - time))
        if len(labels):
            at = put_label(data, at, labels, rows[first : place + 1], recent)
        at = put(data, at, np.uint64(offsets[row + 1] - offsets[row]))
        for index in range(offsets[row], offsets[row + 1]):
            at = put_text(data, at, names, index, name_serials)
        last = place + 1 == len(rows) or groups[place + 1] != groups[place]
        if last or at - ends[segments] >= enough:
            made_for[segments] = groups[place]
            segments, first = segments + 1, place + 1
            ends[segments] = at
            key_serials[-2], name_serials[-2], time = key_serials[-1], name_serials[-1], 0
    regain_gil(thread)
    return data, ends[: segments + 1], made_for[:segments]


@kernel_with_gil
def _decode(
    data: Bytes, ends: Longs, labelled: bool
) -> tuple[Column, Column, Longs, _Stamps, Longs]:
    """Stops at a damaged segment, and then returns fewer row counts than there are segments."""
    thread, most_rows = give_up_gil(len(data) // 4), len(data) // 3
    keys, key_numbers = new_dictionary(), np.empty(most_rows, np.int32)
    names, items = new_dictionary(), np.empty(len(data), np.int32)
    offsets, times = np.empty(most_rows + 1, np.int64), np.empty(most_rows, np.int64)
    merge_times, labels = np.empty(most_rows, np.int64), np.empty(most_rows * labelled, LABEL)
    # These map a segment's own numbers to the dictionaries'. Element 0 holds how many there are.
    known_keys, known_names = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    rows = np.zeros(len(ends) - 1, np.int64)

    offsets[0] = row = item = segment = 0
    while segment < len(rows):
        at, end, first, flags = ends[segment] + _VERSION_AT + 1, ends[segment + 1], row, 0
        if data[at - 1] > 1:
            flags, at = get(data, at)
        known_keys[0] = known_names[0] = time = 0
        while at < end:
            key_numbers[row], at = get_text(data, at, end, keys, known_keys)
            change, at = get(data, at)
            times[row] = merge_times[row] = time = time + unzigzag(change)
            if flags & _HAS_MERGE_TIMES:
                change, at = get(data, at)
                merge_times[row] += unzigzag(change)
            if flags & _HAS_LABELS:
                at = get_label(data, at, end, labels[first : row + 1])
            elif labelled:
                clear_label(labels[row])
            size, at = get(data, at)
            while size and at < end:
                items[np.uint64(item)], at = get_text(data, at, end, names, known_names)
                item += 1
                size -= 1
            if size:
                at = end + 1
            row += 1
            offsets[row] = item
            rows[segment] += 1
        if at > end:
            break
        segment += 1
    # The merge may hold these for long, so they must not keep the spare room with them.
    key_numbers, items = key_numbers[:row].copy(), items[:item].copy()
    offsets = offsets[: row + 1].copy()
    stamps = times[:row].copy(), merge_times[:row].copy(), labels[:row]
    regain_gil(thread)
    return (
        (keys.utf8[: keys.offsets[keys.size]], keys.offsets[: keys.size + 1], key_numbers),
        (names.utf8[: names.offsets[names.size]], names.offsets[: names.size + 1], items),
        offsets,
        stamps,
        rows[:segment],
    )
