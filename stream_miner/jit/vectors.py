"""Operations on bit vectors that lie inside larger arrays, each given by its first word.

Indexes are unsigned because numba tests signed ones for wrap-around, which stops vectorisation.
"""

import numpy as np

from stream_miner.jit.bits import ALL, ZERO, bit, leading_zeros, popcount, trailing_zeros
from stream_miner.jit.dialect import Words, inline

NO_BIT = -1
_BLOCK = 32  # words between the early exits of `covers`


@inline
def count_shared(left: Words, left_at: int, right: Words, right_at: int, words: int) -> int:
    shared = 0
    for word in range(words):
        shared += popcount(left[np.uint64(left_at + word)] & right[np.uint64(right_at + word)])
    return shared


@inline
def intersect(stack: Words, at: int, source: int, row: Words, row_at: int, words: int) -> int:
    """Write what a vector on the stack shares with a row to another place on it, and count that."""
    count = 0
    for word in range(words):
        shared = stack[np.uint64(source + word)] & row[np.uint64(row_at + word)]
        stack[np.uint64(at + word)] = shared
        count += popcount(shared)
    return count


@inline
def covers(row: Words, row_at: int, vector: Words, at: int, words: int) -> bool:
    """Whether the row has every bit of the vector. Mostly it fails in the first word."""
    if vector[np.uint64(at)] & ~row[np.uint64(row_at)]:
        return False
    for block in range(1, words, _BLOCK):
        lacking = ZERO
        for word in range(block, min(block + _BLOCK, words)):
            lacking |= vector[np.uint64(at + word)] & ~row[np.uint64(row_at + word)]
        if lacking:
            return False
    return True


@inline
def next_bit(vector: Words, at: int, start: int, end: int) -> int:
    """The first set position in `start:end`, or `end`."""
    while start < end:
        rest = vector[np.uint64(at + (start >> 6))] >> np.uint64(start & 63)
        if rest:
            return min(start + trailing_zeros(rest), end)
        start = (start | 63) + 1
    return end


@inline
def count_between(vector: Words, at: int, start: int, end: int) -> int:
    """How many positions are set in `start:end`, which must not be empty."""
    first, last = at + (start >> 6), at + ((end - 1) >> 6)
    count = 0
    for word in range(first, last + 1):
        count += popcount(vector[np.uint64(word)])
    before = vector[np.uint64(first)] & ~(ALL << np.uint64(start & 63))
    after = vector[np.uint64(last)] >> np.uint64((end - 1) & 63) >> np.uint64(1)
    return count - popcount(before) - popcount(after)


@inline
def first_lacking(row: Words, row_at: int, vector: Words, at: int, words: int) -> int:
    """The first position that the vector has and the row lacks, or NO_BIT."""
    for word in range(words):
        lacking = vector[np.uint64(at + word)] & ~row[np.uint64(row_at + word)]
        if lacking:
            return 64 * word + trailing_zeros(lacking)
    return NO_BIT


@inline
def last_lacking(row: Words, row_at: int, vector: Words, at: int, words: int) -> int:
    """The last position that the vector has and the row lacks, or NO_BIT."""
    for word in range(words - 1, -1, -1):
        lacking = vector[np.uint64(at + word)] & ~row[np.uint64(row_at + word)]
        if lacking:
            return 64 * word + 63 - leading_zeros(lacking)
    return NO_BIT


@inline
def fill(vector: Words, at: int, bits: int) -> None:
    """Set the first positions of a vector, and clear the rest of its last word."""
    for word in range(bits >> 6):
        vector[np.uint64(at + word)] = ALL
    if bits & 63:
        vector[np.uint64(at + (bits >> 6))] = bit(bits) - np.uint64(1)


@inline
def clear(vector: Words, at: int, words: int) -> None:
    for word in range(words):
        vector[np.uint64(at + word)] = ZERO
