"""Splits frequent itemsets into antecedent and consequent, whose counts a hash table finds."""

from typing import NamedTuple

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Flags, Ints, Longs, Words, hot, inline, kernel
from stream_miner.jit.hash_tables import ABSENT, entry_at, find_word, put_entry


class ItemsetIndex(NamedTuple):
    """Itemsets that include every subset of each, found by the sum of their items' keys."""

    items: Ints
    offsets: Longs
    counts: Longs
    keys: Words  # by item
    sums: Words  # by itemset
    slots: Ints  # a hash table of the itemsets' rows


class RuleLimits(NamedTuple):
    """Which splits are worth keeping. The floats err on the low side: the exact test follows."""

    predicted: Flags  # a consequent holds one of these items
    max_consequent: int
    min_confidence: float
    min_lift: float
    baskets: int


def index_of(items: Ints, offsets: Longs, counts: Longs, names: int) -> ItemsetIndex:
    """Only stored itemsets are looked up. So if no two of them share a sum, look-ups are exact."""
    random = np.random.default_rng(0)
    while True:
        keys = random.integers(2**64, size=names, dtype=np.uint64)
        slots = np.zeros(2 << len(counts).bit_length(), np.int32)
        index = ItemsetIndex(items, offsets, counts, keys, np.empty(len(counts), np.uint64), slots)
        if _fill(index):
            return index


@kernel
def _fill(index: ItemsetIndex) -> bool:
    """False if two itemsets have the same sum."""
    for row in range(len(index.counts)):
        total = ZERO
        for item in index.items[index.offsets[row] : index.offsets[row + 1]]:
            total += index.keys[item]
        slot = find_word(index.slots, total, (index.sums, total))
        if entry_at(index.slots, slot) != ABSENT:
            return False
        index.sums[row] = total
        put_entry(index.slots, slot, row)
    return True


@inline
def row_with_sum(index: ItemsetIndex, total: np.uint64) -> int:
    return entry_at(index.slots, find_word(index.slots, total, (index.sums, total)))


@kernel
def split(index: ItemsetIndex, rows: Longs, limits: RuleLimits, found: Ints) -> tuple[int, int]:
    """Write the rows of the whole, the antecedent and the consequent of each rule to `found`.

    Stops before the first itemset whose rules do not fit. Returns how many itemsets are done,
    and how much is written.
    """
    # No itemset has 64 items, since all of its subsets are in memory.
    keys, chosen = np.empty(64, np.uint64), np.empty(64, np.int64)
    end = 0
    for done, row in enumerate(rows):
        longer = _split_itemset(index, row, limits, keys, chosen, found[end:])
        if longer < 0:
            return done, end
        end += longer
    return len(rows), end


@hot
def _split_itemset(
    index: ItemsetIndex, row: int, limits: RuleLimits, keys: Words, chosen: Longs, found: Ints
) -> int:
    """Grow consequents depth first from each predicted item. Confidence only falls on the way."""
    items, count = index.items[index.offsets[row] : index.offsets[row + 1]], index.counts[row]
    predicted, others = 0, len(items)
    for item in items:
        if limits.predicted[item]:
            keys[predicted] = index.keys[item]
            predicted += 1
        else:
            others -= 1
            keys[others] = index.keys[item]

    longest = min(limits.max_consequent, len(items) - 1)
    end = length = position = 0
    total = ZERO
    while True:
        if length < longest and position < (len(items) if length else predicted):
            longer = total + keys[position]
            antecedent = row_with_sum(index, index.sums[row] - longer)
            confidence = count / index.counts[antecedent]
            if confidence >= limits.min_confidence:
                consequent = row_with_sum(index, longer)
                if confidence * limits.baskets >= limits.min_lift * index.counts[consequent]:
                    if end + 3 > len(found):
                        return -1
                    found[end], found[end + 1], found[end + 2] = row, antecedent, consequent
                    end += 3
                chosen[length], total = position, longer
                length += 1
            position += 1
        elif length:
            length -= 1
            total -= keys[chosen[length]]
            position = chosen[length] + 1
        else:
            return end
