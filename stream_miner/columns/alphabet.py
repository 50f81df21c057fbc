"""Puts the items of itemsets in order of code point, without comparing their names each time."""

from typing import NamedTuple

import numpy as np

from stream_miner.columns.texts import Texts
from stream_miner.jit.bits import ONE, ZERO, bit, trailing_zeros
from stream_miner.jit.blocks import prefetch
from stream_miner.jit.dialect import Flags, Ints, Longs, Words, inline, kernel_with_gil

_AHEAD = 12  # rows may lie far apart, so they are fetched before they are needed


class SortedRuns(NamedTuple):
    """Itemset `n` has the words at `places[offsets[n]:offsets[n + 1]]`, which rise."""

    places: Ints
    offsets: Longs


class Alphabet(NamedTuple):
    """The names that some itemsets use, in order of code point."""

    words: list[str]
    place_of: Ints  # by item: where its name stands in `words`

    @staticmethod
    def of(names: Texts, items: Ints) -> "Alphabet":
        used, place_of = np.empty((2, names.size), np.int32)
        used = used[: _find_used(items, np.zeros(names.size, np.bool_), used)]
        utf8 = names.utf8.data
        spans = zip(names.offsets[used].tolist(), names.offsets[1:][used].tolist(), strict=True)
        words = [str(utf8[start:end], "utf-8") for start, end in spans]
        order = sorted(range(len(words)), key=words.__getitem__)
        place_of[used[order]] = np.arange(len(order), dtype=np.int32)
        return Alphabet([words[index] for index in order], place_of)

    def sort(self, items: Ints, offsets: Longs, rows: Longs) -> SortedRuns:
        """Some rows of the itemsets `items[offsets[n]:offsets[n + 1]]`."""
        starts, ends = offsets.take(rows), np.zeros(len(rows) + 1, np.int64)
        np.cumsum(offsets[1:].take(rows) - starts, out=ends[1:])
        places, groups = np.empty(ends[-1], np.int32), len(self.words) // 64**2 + 1
        scratch = np.zeros(64 * groups, np.uint64), np.zeros(groups, np.uint64)
        _sort_runs(items, starts, self.place_of, places, ends, *scratch)
        return SortedRuns(places, ends)


@kernel_with_gil
def _find_used(items: Ints, seen: Flags, used: Ints) -> int:
    found = 0
    for index in range(len(items)):
        item = np.uint32(items[np.uint64(index)])
        if not seen[item]:
            seen[item], used[found] = True, item
            found += 1
    return found


@kernel_with_gil
def _sort_runs(
    items: Ints,
    starts: Longs,
    place_of: Ints,
    places: Ints,
    ends: Longs,
    bit_set: Words,
    filled: Words,
) -> None:
    """Put each run in a bit set, and read it in order. `filled` has a bit for each word of that."""
    end = 0
    for row in range(len(starts)):
        prefetch(items, starts[np.uint64(min(row + _AHEAD, len(starts) - 1))])
        index = starts[np.uint64(row)]
        stop, lowest = index + ends[np.uint64(row + 1)] - end, ZERO
        while index < stop:
            place, index = place_of[np.uint32(items[np.uint64(index)])], index + 1
            if place < 64:  # often all of them, so this word is kept in a register
                lowest |= bit(place)
            else:
                bit_set[np.uint64(place >> 6)] |= bit(place)
                filled[np.uint64(place >> 12)] |= bit(place >> 6)
        end = _append_places(places, end, lowest, 0)
        group = 0
        while end < ends[np.uint64(row + 1)] and group < len(filled):
            words, filled[np.uint64(group)] = filled[np.uint64(group)], ZERO
            while words:
                word = 64 * group + trailing_zeros(words)
                end = _append_places(places, end, bit_set[np.uint64(word)], 64 * word)
                words, bit_set[np.uint64(word)] = words & (words - ONE), ZERO
            group += 1


@inline
def _append_places(places: Ints, end: int, word: np.uint64, first: int) -> int:
    while word:
        places[np.uint64(end)] = first + trailing_zeros(word)
        word, end = word & (word - ONE), end + 1
    return end
