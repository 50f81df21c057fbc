"""Pieces of one buffer, such as the keys of many records or the items in their JSON."""

from typing import NamedTuple

import numpy as np

from stream_miner.columns.dictionary import new_dictionary, number_of
from stream_miner.jit.bits import ONE, ZERO, leading_zeros
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs, copy, inline, kernel
from stream_miner.jit.hash_tables import new_memo, recall, remember

PADDING = 16  # bytes after the last span, so that a whole word can be read at any place


class Spans(NamedTuple):
    """Span `n` is `data[starts[n]:ends[n]]`. The data ends with PADDING."""

    data: Bytes
    starts: Ints
    ends: Ints

    @staticmethod
    def of(pieces: list[bytes]) -> "Spans":
        places = np.cumsum([0, *map(len, pieces)], dtype=np.int32)
        data = np.frombuffer(bytearray().join([*pieces, bytes(PADDING)]), np.uint8)
        return Spans(data, places[:-1], places[1:])

    def at(self, number: int) -> bytes:
        return self.data[self.starts[number] : self.ends[number]].tobytes()

    def to_list(self) -> list[bytes]:
        view, places = self.data.data, map(slice, self.starts.tolist(), self.ends.tolist())
        return list(map(bytes, map(view.__getitem__, places)))

    def take(self, chosen: Longs | Flags) -> "Spans":
        return Spans(self.data, self.starts[chosen], self.ends[chosen])

    def starting_with(self, prefix: bytes) -> Flags:
        matches: Flags = self.ends - self.starts >= len(prefix)
        for place, byte in enumerate(prefix):
            matches &= self.data.take(self.starts + place, mode="clip") == byte
        return matches

    def distinct(self) -> tuple["Spans", Ints]:
        """One span for each content, and each span's number among those."""
        starts, ends, numbers = _distinct(*self)
        return Spans(self.data, starts, ends), numbers

    def joined(self, separator: bytes = b"", if_empty: bytes = b"") -> Bytes:
        between, filler = (
            np.frombuffer(bytearray(each), np.uint8) for each in (separator, if_empty)
        )
        return _joined(*self, between, filler)


@inline
def word_at(data: Bytes, at: int) -> np.uint64:
    """Eight bytes, the first of them lowest. The compiler makes one load of this."""
    word = ZERO
    for index in range(8):
        word |= np.uint64(data[np.uint64(at + index)]) << np.uint64(8 * index)
    return word


@inline
def short_code(data: Bytes, start: int, end: int) -> int:
    """A number that only this text of under eight bytes has; zero for a longer one."""
    if end - start >= 8:
        return 0
    stop = ONE << np.uint64(8 * (end - start))
    return int(np.int64(word_at(data, start) & (stop - ONE) | stop))


@kernel
def _distinct(data: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints, Ints]:
    dictionary, memo = (
        new_dictionary(),
        new_memo(min(16, 68 - leading_zeros(np.uint64(len(starts) // 16)))),
    )
    numbers = np.empty(len(starts), np.int32)
    kept_starts, kept_ends = np.empty(len(starts), np.int32), np.empty(len(starts), np.int32)
    for index in range(len(starts)):
        start, end = starts[index], ends[index]
        code = short_code(data, start, end)
        is_known, number = recall(memo, code)
        if not is_known:
            number = number_of(dictionary, data[start:end])
            kept_starts[np.uint64(number)], kept_ends[np.uint64(number)] = start, end
            remember(memo, code, number)
        numbers[index] = number
    return kept_starts[: dictionary.size], kept_ends[: dictionary.size], numbers


@kernel
def _joined(data: Bytes, starts: Ints, ends: Ints, separator: Bytes, if_empty: Bytes) -> Bytes:
    room = 0
    for index in range(len(starts)):
        room += max(ends[index] - starts[index], len(if_empty)) + len(separator)
    joined, at = np.empty(room, np.uint8), 0
    for index in range(len(starts)):
        if index:
            at = _put(joined, at, separator, 0, len(separator))
        if starts[index] < ends[index]:
            at = _put(joined, at, data, starts[index], ends[index])
        else:
            at = _put(joined, at, if_empty, 0, len(if_empty))
    return joined[:at]


@inline
def _put(target: Bytes, at: int, source: Bytes, start: int, end: int) -> int:
    copy(target[at:], source[start:], end - start)
    return at + end - start
