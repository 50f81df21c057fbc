"""Pieces of one buffer, such as the keys of many records or the items in their JSON."""

from typing import NamedTuple

import numpy as np

from stream_miner.columns.json_text import put
from stream_miner.jit.bits import ONE, mix, word_at
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs, Records, hot, inline, kernel
from stream_miner.jit.hash_tables import (
    ABSENT,
    add_entry,
    entry_at,
    new_slots,
    put_entry,
    slot_finder,
)

PADDING = 16  # bytes after the last span, so that a whole word can be read at any place

_WORD_BYTES = 7
_KNOWN = np.dtype([("hash", np.uint64), ("start", np.int32), ("end", np.int32)])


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
        """The first span with each content, and each span's number among those."""
        known, numbers = _distinct(*self)
        return Spans(self.data, known["start"].copy(), known["end"].copy()), numbers

    def joined(self, separator: bytes = b"", if_empty: bytes = b"") -> Bytes:
        between, filler = (
            np.frombuffer(bytearray(each), np.uint8) for each in (separator, if_empty)
        )
        return _joined(*self, between, filler)


@inline
def _word_of(data: Bytes, at: int, end: int) -> np.uint64:
    """The next seven bytes of a span at most, with a bit after them that tells how many."""
    stop = ONE << np.uint64(8 * min(end - at, _WORD_BYTES))
    return word_at(data, at) & (stop - ONE) | stop


@inline
def _hash(data: Bytes, start: int, end: int) -> np.uint64:
    """No two spans of up to seven bytes share one."""
    hashed = mix(_word_of(data, start, end))
    for at in range(start + _WORD_BYTES, end, _WORD_BYTES):
        hashed = mix(hashed ^ _word_of(data, at, end))
    return hashed


@inline
def _is_same(number: int, sought: tuple[Records, Bytes, np.uint64, int, int]) -> bool:
    known, data, hashed, start, end = sought
    other = known[np.uint64(number)]
    if other.hash != hashed or other.end - other.start != end - start:
        return False
    # With equal hashes, the first words are equal if all later ones are.
    for at in range(_WORD_BYTES, end - start, _WORD_BYTES):
        if _word_of(data, start + at, end) != _word_of(data, other.start + at, other.end):
            return False
    return True


_find_slot = slot_finder(_is_same)


@kernel
def _distinct(data: Bytes, starts: Ints, ends: Ints) -> tuple[Records, Ints]:
    known, numbers = np.empty(len(starts), _KNOWN), np.empty(len(starts), np.int32)
    done = size = room = 0
    while done < len(starts):
        room = max(4 * room, min(len(starts), 1024))
        slots = new_slots(2 * room)  # few collisions: each is a branch that is hard to predict
        for number in range(size):
            add_entry(slots, known[number].hash, number)
        done, size = _number_spans((data, starts, ends), numbers, done, known[:room], size, slots)
    return known[:size], numbers


@hot
def _number_spans(
    spans: tuple[Bytes, Ints, Ints],
    numbers: Ints,
    done: int,
    known: Records,
    size: int,
    slots: Ints,
) -> tuple[int, int]:
    """Go on until all are done or `known` is full. Returns those done, and those known."""
    data, starts, ends = spans
    while done < len(starts) and size < len(known):
        start, end = int(starts[np.uint64(done)]), int(ends[np.uint64(done)])
        hashed = _hash(data, start, end)
        slot = _find_slot(slots, hashed, (known, data, hashed, start, end))
        if entry_at(slots, slot) == ABSENT:
            put_entry(slots, slot, size)
            known[size].hash, known[size].start, known[size].end = hashed, start, end
            size += 1
        numbers[np.uint64(done)] = entry_at(slots, slot)
        done += 1
    return done, size


@kernel
def _joined(data: Bytes, starts: Ints, ends: Ints, separator: Bytes, if_empty: Bytes) -> Bytes:
    room = 0
    for index in range(len(starts)):
        room += max(ends[index] - starts[index], len(if_empty)) + len(separator)
    joined, at = np.empty(room, np.uint8), 0
    for index in range(len(starts)):
        if index:
            at = put(joined, at, separator)
        if starts[index] < ends[index]:
            at = put(joined, at, data[starts[index] : ends[index]])
        else:
            at = put(joined, at, if_empty)
    return joined[:at]
