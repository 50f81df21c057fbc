"""The compiled passes over a table's rows from which every answer is made.

They rest on one fact. A frequent itemset has the count of its closure, which is the most
frequent of the rows that contain it.
"""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.arrays.bits import ONE, ZERO, bit, trailing_zeros, words_for
from stream_miner.arrays.jit import (
    Floats,
    Ints,
    Longs,
    Words,
    copy,
    inline,
    kernel_with_gil,
    subroutine,
)

NO_ROW = -1
SLICES = 128
Z = 1.96  # a 95% interval


class Columns(NamedTuple):
    """Row `n` holds `items[offsets[n]:offsets[n + 1]]`. Rows whose count is zero have left."""

    items: NDArray[np.uint32]
    offsets: Longs
    counts: Ints


@kernel_with_gil
def index_rows(table: Columns, slices: Words, first_row: int) -> None:
    """Mark each row in the bit vectors of its items. Items share the SLICES vectors."""
    for row in range(first_row, len(table.counts)):
        for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
            slices[item % SLICES, row >> 6] |= bit(row)


@kernel_with_gil
def closures(table: Columns, slices: Words, items: NDArray[np.uint32], offsets: Longs) -> Longs:
    """For each of some itemsets, the row of its closure, or NO_ROW."""
    found = np.empty(len(offsets) - 1, np.int64)
    candidates = np.empty(words_for(len(table.counts)), np.uint64)
    for index in range(len(found)):
        itemset = items[offsets[index] : offsets[index + 1]]
        copy(candidates, slices[itemset[0] % SLICES], len(candidates))
        for item in itemset[1:]:
            holders = slices[item % SLICES]
            for word in range(len(candidates)):
                candidates[word] &= holders[word]
        found[index] = _most_frequent_superset(table, candidates, itemset)
    return found


@inline
def _most_frequent_superset(table: Columns, candidates: Words, itemset: NDArray[Any]) -> int:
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
def _contains(table: Columns, row: int, itemset: NDArray[Any]) -> bool:
    """Both list their items in the order of their names."""
    matched = 0
    for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
        if item == itemset[matched]:
            matched += 1
            if matched == len(itemset):
                return True
    return False


@kernel_with_gil
def item_counts(table: Columns, names: int) -> Ints:
    counts = np.zeros(names, np.int32)
    for row, count in enumerate(table.counts):
        if count:
            for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
                if count > counts[item]:
                    counts[item] = count
    return counts


@kernel_with_gil
def row_sums(table: Columns, weights: Floats) -> Floats:
    """The sum of the weights of each row's items."""
    sums = np.zeros(len(table.counts), np.float64)
    for row, count in enumerate(table.counts):
        if count:
            for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
                sums[row] += weights[item]
    return sums


@kernel_with_gil
def pair_counts(table: Columns, places: Ints, chosen: int) -> Ints:
    """Counts of the pairs of `chosen` items, at [earlier name's place, later name's place].

    An item that is not chosen has a negative place.
    """
    counts = np.zeros((chosen, chosen), np.int32)
    earlier = np.empty(chosen, np.int32)
    for row, count in enumerate(table.counts):
        if count:
            seen = 0
            for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
                place = places[item]
                if place >= 0 and seen < chosen:
                    for other in earlier[:seen]:
                        if count > counts[other, place]:
                            counts[other, place] = count
                    earlier[seen] = place
                    seen += 1
    return counts


@kernel_with_gil
def best_rules(table: Columns, slices: Words, cart: Words) -> tuple[Floats, Longs, Ints]:
    """For each item, the surest rule that leads to it from part of a cart.

    `cart` has a random word for each item in the cart, and zero for the rest. Returns each rule's
    least confidence (zero if there is none), its row, and the count of its antecedent.

    A row is a rule from what it shares with the cart to any of its other items. No other rule
    can be surer: growing an antecedent to all that the rule's closure shares with the cart keeps
    the rule's count, and cannot raise the antecedent's.
    """
    rows, antecedents = _sharing(table, slices, cart)
    antecedent_counts = _largest_by_group(table.counts, rows, antecedents)
    sureness = np.zeros(len(cart), np.float64)
    best_rows = np.zeros(len(cart), np.int64)
    best_antecedents = np.zeros(len(cart), np.int32)
    for index, row in enumerate(rows):
        sure = _wilson_lower_bound(table.counts[row], antecedent_counts[index])
        for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
            if sure > sureness[item]:
                sureness[item] = sure
                best_rows[item] = row
                best_antecedents[item] = antecedent_counts[index]
    return sureness, best_rows, best_antecedents


@subroutine
def _sharing(table: Columns, slices: Words, cart: Words) -> tuple[Longs, Words]:
    """The rows that share items with a cart, and for each the sum of those items' words."""
    candidates = np.zeros(words_for(len(table.counts)), np.uint64)
    for number in range(len(cart)):
        if cart[number]:
            holders = slices[number % SLICES]
            for word in range(len(candidates)):
                candidates[word] |= holders[word]
    rows = np.empty(len(table.counts), np.int64)
    sums = np.empty(len(table.counts), np.uint64)
    found = 0
    for word in range(len(candidates)):
        bits = candidates[word]
        while bits:
            row = 64 * word + trailing_zeros(bits)
            bits &= bits - ONE
            if table.counts[row]:
                shared = ZERO
                for item in table.items[table.offsets[row] : table.offsets[row + 1]]:
                    shared += cart[item]
                rows[found], sums[found] = row, shared
                found += int(shared != ZERO)
    return rows[:found], sums[:found]


@subroutine
def _largest_by_group(counts: Ints, rows: Longs, groups: Words) -> Ints:
    """For each row, the largest count in its group. Groups are random words other than zero."""
    size = np.uint64(2)
    while size < np.uint64(2 * len(rows)):
        size <<= ONE
    keys = np.zeros(size, np.uint64)
    largest = np.zeros(size, np.int32)
    result = np.empty(len(rows), np.int32)
    for index, group in enumerate(groups):
        slot = group & (size - ONE)
        while keys[slot] and keys[slot] != group:
            slot = (slot + ONE) & (size - ONE)
        keys[slot] = group
        if counts[rows[index]] > largest[slot]:
            largest[slot] = counts[rows[index]]
        result[index] = slot
    for index in range(len(result)):
        result[index] = largest[result[index]]
    return result


@inline
def _wilson_lower_bound(successes: int, trials: int) -> float:
    spread = Z * sqrt(successes * (trials - successes) / trials + Z * Z / 4)
    return (successes + Z * Z / 2 - spread) / (trials + Z * Z)
