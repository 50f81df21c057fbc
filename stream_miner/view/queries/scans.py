"""The compiled passes over a table's rows from which every answer is made.

They rest on one fact. A frequent itemset has the count of its closure, which is the most
frequent of the rows that contain it.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.bits import ONE, ZERO, bit, trailing_zeros, words_for
from stream_miner.jit.dialect import (
    Floats,
    Ints,
    Longs,
    Words,
    copy,
    inline,
    kernel_with_gil,
    subroutine,
)

Unsigned = NDArray[np.uint32]

NO_ROW = -1
ITEM_SHIFT = 2  # an item takes four bytes
SLICES = 128
Z = 1.96  # a 95% interval


class Columns(NamedTuple):
    """Row `n` holds the items from byte `offsets[n]` on. Rows whose count is zero have left."""

    items: Unsigned
    offsets: Longs
    counts: Ints


@kernel_with_gil
def index_rows(table: Columns, slices: Words, first_row: int) -> None:
    """Mark each row in the bit vectors of its items. Items share the SLICES vectors."""
    for row in range(first_row, len(table.counts)):
        for at in _places(table, row):
            slices[table.items[at] % SLICES, row >> 6] |= bit(row)


@kernel_with_gil
def closures(table: Columns, slices: Words, items: Unsigned, offsets: Longs) -> Longs:
    """For each of some itemsets, the row of its closure, or NO_ROW."""
    found = np.empty(len(offsets) - 1, np.int64)
    candidates = np.empty(words_for(len(table.counts)), np.uint64)
    for index in range(len(found)):
        itemset = items[offsets[index] >> ITEM_SHIFT : offsets[index + 1] >> ITEM_SHIFT]
        copy(candidates, slices[itemset[0] % SLICES], len(candidates))
        for item in itemset[1:]:
            holders = slices[item % SLICES]
            for word in range(len(candidates)):
                candidates[word] &= holders[word]
        found[index] = _most_frequent_superset(table, candidates, itemset)
    return found


@inline
def _most_frequent_superset(table: Columns, candidates: Words, itemset: Unsigned) -> int:
    best, best_count = NO_ROW, 0
    for word in range(len(candidates)):
        bits = candidates[word]
        while bits:
            row = 64 * word + trailing_zeros(bits)
            bits &= bits - ONE
            better = row < len(table.counts) and table.counts[row] > best_count
            if better and _contains(table, row, itemset):
                best, best_count = row, table.counts[row]
    return best


@inline
def _contains(table: Columns, row: int, itemset: Unsigned) -> bool:
    """Both list their items in the order of their names."""
    matched = 0
    for at in _places(table, row):
        if table.items[at] == itemset[matched]:
            matched += 1
            if matched == len(itemset):
                return True
    return False


@kernel_with_gil
def item_counts(table: Columns, rows: Longs, names: int) -> Ints:
    counts = np.zeros(names, np.int32)
    for row in rows:
        count = table.counts[row]
        for at in _places(table, row):
            item = table.items[at]
            if count > counts[item]:
                counts[item] = count
    return counts


@kernel_with_gil
def row_sums(table: Columns, rows: Longs, weights: Floats) -> Floats:
    """The sum of the weights of each row's items."""
    sums = np.empty(len(rows), np.float64)
    for index, row in enumerate(rows):
        total = 0.0
        for at in _places(table, row):
            total += weights[table.items[at]]
        sums[index] = total
    return sums


@kernel_with_gil
def pair_counts(table: Columns, rows: Longs, places: Ints, chosen: int) -> Ints:
    """Counts of the pairs of `chosen` items, at [earlier name's place, later name's place].

    An item that is not chosen has a negative place.
    """
    counts = np.zeros((chosen, chosen), np.int32)
    earlier = np.empty(chosen, np.uint32)
    for row in rows:
        count, seen = table.counts[row], 0
        for at in _places(table, row):
            place = places[table.items[at]]
            if place >= 0 and seen < chosen:
                for other in range(seen):
                    if count > counts[earlier[other], place]:
                        counts[earlier[other], place] = count
                earlier[seen] = place
                seen += 1
    return counts


@kernel_with_gil
def best_rules(table: Columns, rows: Longs, cart: Words) -> tuple[Floats, Longs, Ints]:
    """For each item, the surest rule that leads to it from part of a cart.

    `cart` has a random word for each item in the cart, and zero for the rest. Returns each rule's
    least confidence (zero if there is none), its row, and the count of its antecedent.

    A row is a rule from what it shares with the cart to any of its other items. No other rule
    can be surer: growing an antecedent to all that the rule's closure shares with the cart keeps
    the rule's count, and cannot raise the antecedent's.
    """
    antecedents, antecedent_counts = _antecedents(table, rows, cart)
    sureness = np.zeros(len(cart), np.float64)
    best_rows = np.zeros(len(cart), np.int64)
    best_antecedents = np.zeros(len(cart), np.int32)
    for index, row in enumerate(rows):
        trials = antecedent_counts[antecedents[index]]
        if trials:
            sure = _wilson_lower_bound(table.counts[row], trials)
            for at in _places(table, row):
                item = table.items[at]
                if sure > sureness[item]:
                    sureness[item], best_rows[item], best_antecedents[item] = sure, row, trials
    return sureness, best_rows, best_antecedents


@subroutine
def _antecedents(table: Columns, rows: Longs, cart: Words) -> tuple[Unsigned, Ints]:
    """Number what each row shares with the cart, and count each number; sharing nothing counts 0.

    A shared part is known by the sum of its items' words, and its number is a hash table's slot.
    """
    size = 2
    for word in cart:
        if word and size < 2 * len(rows):
            size *= 2
    mask = np.uint64(size - 1)
    parts = np.zeros(size, np.uint64)
    counts = np.zeros(size + 1, np.int32)
    slots = np.empty(len(rows), np.uint32)
    for index, row in enumerate(rows):
        shared = ZERO
        for at in _places(table, row):
            shared += cart[table.items[at]]
        slots[index] = size
        if shared:
            slot = shared & mask
            while parts[slot] and parts[slot] != shared:
                slot = (slot + ONE) & mask
            parts[slot], slots[index] = shared, slot
            if table.counts[row] > counts[slot]:
                counts[slot] = table.counts[row]
    return slots, counts


@inline
def _places(table: Columns, row: int) -> range:
    """Where a row's items are. Unsigned, so that indexing needs no test for a negative."""
    start, end = table.offsets[np.uint64(row)], table.offsets[np.uint64(row + 1)]
    return range(np.uint64(start >> ITEM_SHIFT), np.uint64(end >> ITEM_SHIFT))


@inline
def _wilson_lower_bound(successes: int, trials: int) -> float:
    spread = Z * sqrt(successes * (trials - successes) / trials + Z * Z / 4)
    return (successes + Z * Z / 2 - spread) / (trials + Z * Z)
