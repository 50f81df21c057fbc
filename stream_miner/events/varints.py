"""The numbers and texts of a segment, as bytes. Nothing here checks the end of its buffer."""

import numpy as np

from stream_miner.columns.dictionary import Dictionary, number_of
from stream_miner.jit.dialect import Bytes, Ints, Longs, copy, inline

LONGEST_NUMBER = 10  # bytes
_DAMAGED = -1

Column = tuple[Bytes, Longs, Ints]  # texts, and the numbers that refer to them


@inline
def put(data: Bytes, at: int, number: np.uint64) -> int:
    while number >= np.uint64(128):
        data[np.uint64(at)] = number | np.uint64(128)
        number >>= np.uint64(7)
        at += 1
    data[np.uint64(at)] = number
    return at + 1


@inline
def get(data: Bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[np.uint64(at)] >= 128 and shift < 63:
        number |= (data[np.uint64(at)] & 127) << shift
        shift += 7
        at += 1
    return number | (data[np.uint64(at)] & 127) << shift, at + 1


@inline
def zigzag(number: int) -> np.uint64:
    return np.uint64((number << 1) ^ (number >> 63))


@inline
def _put_serial(data: Bytes, at: int, serial: int) -> int:
    """As `put`, with no branch between one byte and two: it would often be mispredicted."""
    if serial >> 14:
        return put(data, at, np.uint64(serial))
    has_two = serial >> 7 != 0
    data[np.uint64(at)], data[np.uint64(at + 1)] = serial & 127 | has_two << 7, serial >> 7
    return at + 1 + has_two


@inline
def _get_serial(data: Bytes, at: int) -> tuple[int, int]:
    first, second = int(data[np.uint64(at)]), int(data[np.uint64(at + 1)])
    if first & second & 128:
        return get(data, at)
    has_two = first >> 7
    return first & 127 | second * has_two << 7, at + 1 + has_two


@inline
def room_for_text(column: Column) -> int:
    """Enough for any of the column's texts."""
    offsets, longest = column[1], 0
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    return LONGEST_NUMBER + longest


@inline
def put_text(data: Bytes, at: int, column: Column, index: int, serials: Longs) -> int:
    """Write a text's number in the segment, or at its first use a zero and the text itself.

    `serials` holds each text's serial number, and two more elements: the last serial that earlier
    segments used, and the last one given out so far.
    """
    utf8, offsets, numbers = column
    text = np.uint64(numbers[index])
    if serials[text] > serials[-2]:
        return _put_serial(data, at, serials[text] - serials[-2])
    serials[-1] += 1
    serials[text] = serials[-1]
    spelling = utf8[offsets[text] : offsets[text + np.uint64(1)]]
    data[at] = 0
    at = put(data, at + 1, np.uint64(len(spelling)))
    copy(data[at:], spelling, len(spelling))
    return at + len(spelling)


@inline
def get_text(data: Bytes, at: int, end: int, texts: Dictionary, known: Ints) -> tuple[int, int]:
    """A text's number in the dictionary, and the next place: past the end if it is damaged."""
    number, at = _get_serial(data, at)
    if 0 < number <= known[0]:
        return np.int64(known[np.uint64(number)]), at  # type: ignore[return-value]
    length, at = get(data, at)
    if number or not 0 <= length <= end - at:
        return _DAMAGED, end + 1
    number = number_of(texts, data[at : at + length])
    known[0] += 1
    known[known[0]] = number
    return number, at + length
