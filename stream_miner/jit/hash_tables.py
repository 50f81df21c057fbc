"""Hash tables for compiled code, over entries that the caller keeps and numbers from zero.

A table is an array of slots, searched by open addressing. A slot holds an entry's number plus one,
or zero while it is free:

    slot = find_slot(slots, hashed, key)  # where find_slot = slot_finder(matches)
    if entry_at(slots, slot) == ABSENT:
        put_entry(slots, slot, number)
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_miner.jit.bits import ONE, leading_zeros
from stream_miner.jit.dialect import Ints, Longs, Words, inline, specialised, subroutine

ABSENT = -1

SlotFinder = Callable[[Ints, np.uint64, Any], np.uint64]


@subroutine
def new_slots(entries: int) -> Ints:
    """A table that so many entries fill at most half. Its length is a power of two."""
    size = 2
    while size < 2 * entries:
        size *= 2
    return np.zeros(size, np.int32)


@inline
def entry_at(slots: Ints, slot: np.uint64) -> int:
    """The number of the entry in a slot, or ABSENT."""
    return int(slots[slot]) - 1


@inline
def put_entry(slots: Ints, slot: np.uint64, number: int) -> None:
    slots[slot] = number + 1


def slot_finder(matches: Callable[[int, Any], bool]) -> SlotFinder:
    """Compile `find_slot(slots, hashed, key)` for an inline test, `matches(number, key)`.

    It gives the slot of the entry that matches, or else the free slot where that entry belongs.
    `key` is whatever the test needs, such as a tuple of the entries and the value sought.
    """

    def find_slot(slots: Ints, hashed: np.uint64, key: Any) -> np.uint64:
        mask = np.uint64(len(slots) - 1)
        slot = hashed & mask
        while slots[slot] and not matches(entry_at(slots, slot), key):
            slot = (slot + ONE) & mask
        return slot

    return specialised(find_slot, matches)


@inline
def _matches_nothing(number: int, key: None) -> bool:
    return False


_find_free_slot = slot_finder(_matches_nothing)


@inline
def _is_word(number: int, sought: tuple[Words, np.uint64]) -> bool:
    words, word = sought
    return bool(words[np.uint64(number)] == word)


# For entries that are one word each. The key is the array of them, and the word sought.
find_word = slot_finder(_is_word)


@inline
def add_entry(slots: Ints, hashed: np.uint64, number: int) -> None:
    """Put in an entry that is known to be absent."""
    put_entry(slots, _find_free_slot(slots, hashed, None), number)


@subroutine
def new_memo(bits: int) -> Longs:
    """A cache of 2**bits pairs: a code that is not zero, then its value. Newer pairs evict."""
    return np.zeros(2 << bits, np.int64)


@inline
def _memo_slot(memo: Longs, code: int) -> np.uint64:
    spare_bits = np.uint64(leading_zeros(np.uint64(len(memo))) + 1)
    return (np.uint64(code) * np.uint64(0x9E3779B97F4A7C15) >> spare_bits) & ~ONE


@inline
def recall(memo: Longs, code: int) -> tuple[bool, int]:
    """Whether the memo has this code, and if so its value. It never has the code zero."""
    slot = _memo_slot(memo, code)
    return code != 0 and memo[slot] == code, memo[slot + ONE]


@inline
def remember(memo: Longs, code: int, value: int) -> None:
    slot = _memo_slot(memo, code)
    memo[slot], memo[slot + ONE] = code, value
