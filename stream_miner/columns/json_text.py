"""Pieces of JSON, written by compiled code. Each writer returns the position after its text."""

import numpy as np

from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Ints, Longs, copy, grown, hot, inline, kernel_with_gil
from stream_miner.jit.sorting import sorter


def literal(text: str) -> Bytes:
    return np.frombuffer(text.encode(), np.uint8).copy()


_HEX_DIGITS, _UNICODE_ESCAPE = literal("0123456789abcdef"), literal("\\u00")
_QUOTE, _BACKSLASH, _COMMA, _SPACE, _ZERO = b'"\\, 0'


@inline
def put(text: Bytes, at: int, piece: Bytes) -> int:
    for index in range(len(piece)):
        text[np.uint64(at + index)] = piece[index]
    return at + len(piece)


@hot
def put_integer(text: Bytes, at: int, number: int) -> int:
    """Write a number that is not negative."""
    rest, ten, end = np.uint64(number), np.uint64(10), at + 1
    while rest >= ten:
        rest, end = rest // ten, end + 1
    rest = np.uint64(number)
    for position in range(end - 1, at - 1, -1):
        text[np.uint64(position)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return end


@inline
def _put_string(text: Bytes, at: int, string: Bytes) -> int:
    """Write UTF-8 in quotes, which takes at most six bytes for one."""
    text[np.uint64(at)] = _QUOTE
    at += 1
    for byte in string:
        if byte < _SPACE:
            at = put(text, at, _UNICODE_ESCAPE)
            text[at], text[at + 1] = _HEX_DIGITS[byte >> 4], _HEX_DIGITS[byte & 15]
            at += 2
        else:
            text[np.uint64(at)] = _BACKSLASH
            at += (byte == _QUOTE) | (byte == _BACKSLASH)
            text[np.uint64(at)] = byte
            at += 1
    text[np.uint64(at)] = _QUOTE
    return at + 1


@kernel_with_gil
def quoted_lists(
    utf8: Bytes, name_offsets: Longs, items: Ints, offsets: Longs, chosen: Ints
) -> tuple[Bytes, Longs]:
    """For each chosen itemset, its names as JSON strings between commas, sorted by code point."""
    thread = give_up_gil(len(items))
    text, ends = np.empty(64 * len(chosen), np.uint8), np.zeros(len(chosen) + 1, np.int64)
    ordered = np.empty(64, np.int32)
    for position, itemset in enumerate(chosen):
        at, length = ends[position], offsets[itemset + 1] - offsets[itemset]
        if length > len(ordered):
            ordered = grown(ordered, length)
        copy(ordered, items[offsets[itemset] :], length)
        room = at + _sort_names(utf8, name_offsets, ordered[:length])
        if room > len(text):
            text = grown(text, room)
        ends[position + 1] = _put_names(text, at, utf8, name_offsets, ordered[:length])
    regain_gil(thread)
    return text, ends


@hot
def _sort_names(utf8: Bytes, offsets: Longs, items: Ints) -> int:
    """Sort them, and return the most bytes that the names can take when written."""
    _sort_by_text(items, 0, len(items), (utf8, offsets))
    room = 0
    for item in items:
        room += 3 + 6 * (offsets[item + 1] - offsets[item])
    return room


@inline
def _precedes(first: int, second: int, texts: tuple[Bytes, Longs]) -> bool:
    """Compare two texts by code point, which is the order of their bytes."""
    utf8, offsets = texts
    left = utf8[offsets[first] : offsets[first + 1]]
    right = utf8[offsets[second] : offsets[second + 1]]
    for index in range(min(len(left), len(right))):
        if left[index] != right[index]:
            return bool(left[index] < right[index])
    return len(left) < len(right)


_sort_by_text = sorter(_precedes)


@hot
def _put_names(text: Bytes, at: int, utf8: Bytes, offsets: Longs, items: Ints) -> int:
    for item in items:
        at = _put_string(text, at, utf8[offsets[item] : offsets[item + 1]])
        text[at] = _COMMA
        at += 1
    return at - (len(items) > 0)
