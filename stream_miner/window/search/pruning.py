"""Thins out an itemset's candidates where baskets are wide, so that there are thousands of them.

Nearly all of those would fail the closure test, and would do so again at every deeper level. Two
kinds are sure to fail in the whole branch, and are dropped once:

- one that is in the same baskets as a candidate of lower rank, which brings it along;
- one whose baskets all hold an item that ranks too low to be in the branch.
"""

import numpy as np

from stream_miner.jit.bits import ZERO, mix
from stream_miner.jit.dialect import Ints, Words, hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, new_slots, put_entry, slot_finder
from stream_miner.jit.vectors import count_shared
from stream_miner.window.search.matrix import Matrix, Search, slot_of, width
from stream_miner.window.store.budget import charge, spend


@inline
def is_wide(search: Search, candidates: int, baskets: int) -> bool:
    return candidates > 2 * baskets + search.parameters.few_candidates


@subroutine
def prune(search: Search, matrix: Matrix, depth: int, rank: int, first: int, end: int) -> int:
    """Thin out candidates `first:end` of the itemset at this depth. Returns their new end.

    `rank` is that of the item by which the itemset was last extended.
    """
    at, candidates = depth * width(matrix), search.candidates
    excluded = np.empty(matrix.used, np.int32)
    excluded = excluded[: _list_excluded(search, matrix, at, rank, excluded)]
    seen, kept = new_slots(end - first), first
    for position in range(first, end):
        slot = slot_of(candidates[position])
        place = _find_twin(seen, _hash(matrix, at, slot), (matrix, at, slot))
        if entry_at(seen, place) == ABSENT:
            put_entry(seen, place, slot)
            if not _is_covered(search, matrix, at, slot, excluded):
                candidates[kept] = candidates[position]
                kept += 1
        if spend(search.budget, 2 * width(matrix)):
            break
    return kept


@hot
def _list_excluded(search: Search, matrix: Matrix, at: int, rank: int, excluded: Ints) -> int:
    """The items that rank too low for this branch, yet are frequent in it. Returns how many."""
    stack, moving, listed = matrix.stack, matrix.moving_words, 0
    charge(search.budget, matrix.used * width(matrix))
    for slot in range(1, matrix.used):
        if matrix.ranks[slot] < rank and not search.members[matrix.rows[slot]]:
            count = count_shared(stack, at, matrix.moving_bits, slot * moving, moving)
            bits, row_at = matrix.staying_bits, slot * matrix.stride
            count += count_shared(stack, at + moving, bits, row_at, matrix.staying_words)
            excluded[listed] = slot
            listed += count >= search.plan.lowest
    return listed


@hot
def _is_covered(search: Search, matrix: Matrix, at: int, slot: int, excluded: Ints) -> bool:
    for position, other in enumerate(excluded):
        if _covers(matrix, at, other, slot):
            # An item that covers one candidate tends to cover more, so it is tried sooner.
            excluded[position], excluded[position // 4] = excluded[position // 4], other
            charge(search.budget, 2 * position)
            return True
    charge(search.budget, 2 * len(excluded))
    return False


@inline
def _word(bits: Words, at: int) -> np.uint64:
    word: np.uint64 = bits[np.uint64(at)]
    return word


@inline
def _covers(matrix: Matrix, at: int, slot: int, other: int) -> bool:
    """Whether, among the columns of a vector, one item is in all that hold the other."""
    stack, moving, stride = matrix.stack, matrix.moving_words, matrix.stride
    bits = matrix.staying_bits
    for word in range(matrix.staying_words):
        lacking = _word(bits, other * stride + word) & ~_word(bits, slot * stride + word)
        if lacking & _word(stack, at + moving + word):
            return False
    bits = matrix.moving_bits
    for word in range(moving):
        lacking = _word(bits, other * moving + word) & ~_word(bits, slot * moving + word)
        if lacking & _word(stack, at + word):
            return False
    return True


@inline
def _hash(matrix: Matrix, at: int, slot: int) -> np.uint64:
    """Of the columns of a vector that hold an item."""
    stack, moving, hashed = matrix.stack, matrix.moving_words, ZERO
    for word in range(moving):
        shared = _word(stack, at + word) & _word(matrix.moving_bits, slot * moving + word)
        hashed = mix(hashed ^ shared)
    for word in range(matrix.staying_words):
        row = _word(matrix.staying_bits, slot * matrix.stride + word)
        hashed = mix(hashed ^ _word(stack, at + moving + word) & row)
    return hashed


@inline
def _is_twin(other: int, sought: tuple[Matrix, int, int]) -> bool:
    matrix, at, slot = sought
    return _covers(matrix, at, slot, other) and _covers(matrix, at, other, slot)


_find_twin = slot_finder(_is_twin)
