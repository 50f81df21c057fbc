"""Segments: baskets as bytes, in the routed log and in snapshots. See docs/formats.md.

Each segment numbers its own keys and items, and spells a text out where it first uses it. So one
pass writes it, and it can end after any basket.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.dictionary import Dictionary, new_dictionary, number_of
from stream_miner.columns.texts import Texts
from stream_miner.errors import MinerError
from stream_miner.events.parts import from_the_future
from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Ints, Longs, copy, inline, kernel_with_gil

MAGIC = b"SM"
PLAIN, WITH_MERGE_TIMES = VERSIONS = 1, 2

_HEADERS = tuple(MAGIC + bytes([version]) for version in VERSIONS)
_HEADER_SIZE = len(MAGIC) + 1
_LONGEST_NUMBER = 10
_DAMAGED = -1
_NO_MERGE_TIMES = np.zeros(0, np.int64)


class Decoded(NamedTuple):
    baskets: Baskets
    rows: Longs  # how many came from each segment
    merge_times: Longs  # a plain segment's baskets have their own times here


def encode(baskets: Baskets) -> bytes:
    """One plain segment, whatever its size."""
    if not len(baskets):
        return _HEADERS[0]
    rows = np.arange(len(baskets))
    return encode_groups(baskets, rows, np.zeros(len(rows), np.int32), 2**62)[0][1]


def encode_groups(
    baskets: Baskets, rows: Longs, groups: Ints, enough: int, merge_times: Longs = _NO_MERGE_TIMES
) -> list[tuple[int, bytes]]:
    """These rows as (group, segment). A segment ends with its group, or at `enough` bytes."""
    keys, names = (*baskets.keys, baskets.key_numbers), (*baskets.names, baskets.items)
    times = baskets.times, merge_times
    data, ends, labels = _encode(keys, names, baskets.offsets, times, rows, groups, enough)
    header = MAGIC + bytes([WITH_MERGE_TIMES if len(merge_times) else PLAIN])
    runs = zip(labels.tolist(), pairwise(ends.tolist()), strict=True)
    return [(group, header + data[start:end].data) for group, (start, end) in runs]


def decode(segments: Sequence[bytes]) -> Decoded:
    """The baskets of some segments, in order, under one numbering."""
    for segment in segments:
        if not segment.startswith(_HEADERS):
            if segment.startswith(MAGIC) and len(segment) > len(MAGIC):
                raise from_the_future("a segment", segment[len(MAGIC)])
            raise MinerError("a record in one of the app's topics is not a segment")
    # The padding lets the numbers that run over the end be read before they are refused.
    data = np.frombuffer(bytearray().join([*segments, bytes(6 * _LONGEST_NUMBER)]), np.uint8)
    ends = np.cumsum([0, *map(len, segments)])
    (*keys, key_numbers), (*names, items), offsets, (times, merge_times), rows = _decode(data, ends)
    if len(rows) < len(segments):
        raise MinerError("a segment is damaged")
    baskets = Baskets(Texts._make(names), items, offsets, Texts._make(keys), key_numbers, times)
    return Decoded(baskets, rows, merge_times)


Times = tuple[Longs, Longs]  # of the events, and for the merge
Column = tuple[Bytes, Longs, Ints]  # texts, and the numbers that refer to them


@kernel_with_gil
def _encode(
    keys: Column,
    names: Column,
    offsets: Longs,
    both_times: Times,
    rows: Longs,
    groups: Ints,
    enough: int,
) -> tuple[Bytes, Longs, Ints]:
    times, merge_times = both_times
    thread, room = give_up_gil(len(names[2])), 0
    for row in rows:
        room += 3 * _LONGEST_NUMBER + _room_for(keys, row)
        for index in range(offsets[row], offsets[row + 1]):
            room += _room_for(names, index)
    data = np.empty(room, np.uint8)
    ends = np.zeros(len(rows) + 1, np.int64)
    labels = np.empty(len(rows), np.int32)
    # Serial numbers run on through all segments, so that nothing is cleared between them.
    key_serials = np.zeros(len(keys[1]) + 1, np.int64)
    name_serials = np.zeros(len(names[1]) + 1, np.int64)

    at = segments = time = 0
    for place, row in enumerate(rows):
        at = _put_text(data, at, keys, row, key_serials)
        at = _put(data, at, _zigzag(times[row] - time))
        time = times[row]
        if len(merge_times):
            at = _put(data, at, _zigzag(merge_times[row] - time))
        at = _put(data, at, np.uint64(offsets[row + 1] - offsets[row]))
        for index in range(offsets[row], offsets[row + 1]):
            at = _put_text(data, at, names, index, name_serials)
        last = place + 1 == len(rows) or groups[place + 1] != groups[place]
        if last or at - ends[segments] >= enough:
            labels[segments] = groups[place]
            segments += 1
            ends[segments] = at
            key_serials[-2], name_serials[-2], time = key_serials[-1], name_serials[-1], 0
    regain_gil(thread)
    return data, ends[: segments + 1], labels[:segments]


@inline
def _room_for(column: Column, index: int) -> int:
    _, offsets, numbers = column
    return int(_LONGEST_NUMBER + offsets[numbers[index] + 1] - offsets[numbers[index]])


@inline
def _put_text(data: Bytes, at: int, column: Column, index: int, serials: Longs) -> int:
    """Write a text's number in the segment, or zero and the text.

    `serials` ends with the last serial of the earlier segments, and the last given out.
    """
    utf8, offsets, numbers = column
    text = np.uint64(numbers[index])
    if serials[text] > serials[-2]:
        return _put(data, at, np.uint64(serials[text] - serials[-2]))
    serials[-1] += 1
    serials[text] = serials[-1]
    spelling = utf8[offsets[text] : offsets[text + np.uint64(1)]]
    data[at] = 0
    at = _put(data, at + 1, np.uint64(len(spelling)))
    copy(data[at:], spelling, len(spelling))
    return at + len(spelling)


@inline
def _put(data: Bytes, at: int, number: np.uint64) -> int:
    while number >= np.uint64(128):
        data[np.uint64(at)] = number | np.uint64(128)
        number >>= np.uint64(7)
        at += 1
    data[np.uint64(at)] = number
    return at + 1


@inline
def _zigzag(number: int) -> np.uint64:
    return np.uint64((number << 1) ^ (number >> 63))


@inline
def _unzigzag(number: int) -> int:
    return (number >> 1 & 2**63 - 1) ^ -(number & 1)


@kernel_with_gil
def _decode(data: Bytes, ends: Longs) -> tuple[Column, Column, Longs, Times, Longs]:
    """Stops at a damaged segment, and then returns fewer row counts than there are segments."""
    thread, most_rows = give_up_gil(len(data) // 4), len(data) // 3
    keys, key_numbers = new_dictionary(), np.empty(most_rows, np.int32)
    names, items = new_dictionary(), np.empty(len(data), np.int32)
    offsets, times = np.empty(most_rows + 1, np.int64), np.empty(most_rows, np.int64)
    merge_times = np.empty(most_rows, np.int64)
    # A segment's numbers, translated. The first element counts them.
    known_keys, known_names = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    rows = np.zeros(len(ends) - 1, np.int64)

    offsets[0] = row = item = segment = 0
    while segment < len(rows):
        at, end = ends[segment] + _HEADER_SIZE, ends[segment + 1]
        has_merge_times = data[at - 1] == WITH_MERGE_TIMES
        known_keys[0] = known_names[0] = time = 0
        while at < end:
            key_numbers[row], at = _get_text(data, at, end, keys, known_keys)
            change, at = _get(data, at)
            times[row] = merge_times[row] = time = time + _unzigzag(change)
            if has_merge_times:
                change, at = _get(data, at)
                merge_times[row] += _unzigzag(change)
            size, at = _get(data, at)
            while size and at < end:
                items[np.uint64(item)], at = _get_text(data, at, end, names, known_names)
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
    regain_gil(thread)
    return (
        (keys.utf8[: keys.offsets[keys.size]], keys.offsets[: keys.size + 1], key_numbers[:row]),
        (names.utf8[: names.offsets[names.size]], names.offsets[: names.size + 1], items[:item]),
        offsets[: row + 1],
        (times[:row], merge_times[:row]),
        rows[:segment],
    )


@inline
def _get_text(data: Bytes, at: int, end: int, texts: Dictionary, known: Ints) -> tuple[int, int]:
    """A text's number in the dictionary, and the next place: past the end if it is damaged."""
    number, at = _get(data, at)
    if 0 < number <= known[0]:
        return np.int64(known[np.uint64(number)]), at  # type: ignore[return-value]
    length, at = _get(data, at)
    if number or not 0 <= length <= end - at:
        return _DAMAGED, end + 1
    number = number_of(texts, data[at : at + length])
    known[0] += 1
    known[known[0]] = number
    return number, at + length


@inline
def _get(data: Bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[np.uint64(at)] >= 128 and shift < 63:
        number |= (data[np.uint64(at)] & 127) << shift
        shift += 7
        at += 1
    return number | (data[np.uint64(at)] & 127) << shift, at + 1
