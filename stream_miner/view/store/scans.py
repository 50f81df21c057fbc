"""The compiled passes over a table's rows from which every answer is made.

They rest on one fact. A frequent itemset has the count of its closure, which is the most
frequent of the rows that contain it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.bits import ONE, bit, trailing_zeros, words_for
from stream_miner.jit.dialect import (
    Floats,
    Ints,
    Longs,
    Words,
    copy,
    inline,
    kernel_with_gil,
)

Unsigned = NDArray[np.uint32]

NO_ROW = -1
ITEM_SHIFT = 2  # an item takes four bytes
SLICES = 128  # bit vectors in the index of rows by item


class RowColumns(NamedTuple):
    """Row `n` holds the items from byte `offsets[n]` on. Rows whose count is zero have left."""

    items: Unsigned
    offsets: Longs
    counts: Ints


@kernel_with_gil
def index_rows(table: RowColumns, slices: Words, first_row: int) -> None:
    """Mark each row in the bit vectors of its items. Items share the SLICES vectors."""
    for row in range(first_row, len(table.counts)):
        for at in item_positions(table, row):
            slices[table.items[at] % SLICES, row >> 6] |= bit(row)


@kernel_with_gil
def closures(table: RowColumns, slices: Words, items: Unsigned, offsets: Longs) -> Longs:
    """For each of some itemsets, the row of its closure, or NO_ROW."""
    found = np.empty(len(offsets) - 1, np.int64)
    candidates = np.empty(words_for(len(table.counts)), np.uint64)
    for index in range(len(found)):
        itemset = items[offsets[index] >> ITEM_SHIFT : offsets[index + 1] >> ITEM_SHIFT]
        _mark_candidates(slices, itemset, candidates)
        found[index] = _most_frequent_superset(table, candidates, itemset)
    return found


@inline
def _mark_candidates(slices: Words, itemset: Unsigned, candidates: Words) -> None:
    """Set the bits of the rows that hold an itemset, and of a few that do not."""
    copy(candidates, slices[itemset[0] % SLICES], len(candidates))
    for item in itemset[1:]:
        holders = slices[item % SLICES]
        for word in range(len(candidates)):
            candidates[word] &= holders[word]


@inline
def _most_frequent_superset(table: RowColumns, candidates: Words, itemset: Unsigned) -> int:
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
def _contains(table: RowColumns, row: int, itemset: Unsigned) -> bool:
    """Both list their items in the order of their names."""
    matched = 0
    for at in item_positions(table, row):
        if table.items[at] == itemset[matched]:
            matched += 1
            if matched == len(itemset):
                return True
    return False


@kernel_with_gil
def item_counts(table: RowColumns, rows: Longs, names: int) -> Ints:
    counts = np.zeros(names, np.int32)
    for row in rows:
        count = table.counts[row]
        for at in item_positions(table, row):
            item = table.items[at]
            if count > counts[item]:
                counts[item] = count
    return counts


@kernel_with_gil
def supersets(table: RowColumns, slices: Words, itemset: Unsigned) -> Longs:
    """The present rows that hold an itemset."""
    candidates = np.empty(words_for(len(table.counts)), np.uint64)
    _mark_candidates(slices, itemset, candidates)
    found, size = np.empty(len(table.counts), np.int64), 0
    for word in range(len(candidates)):
        bits = candidates[word]
        while bits:
            row = 64 * word + trailing_zeros(bits)
            bits &= bits - ONE
            if table.counts[row] and _contains(table, row, itemset):
                found[size] = row
                size += 1
    return found[:size]


@kernel_with_gil
def partner_counts(table: RowColumns, rows: Longs, places: Ints, chosen: int) -> Ints:
    """The count of each of `chosen` items with any other, at [its place, the other's number].

    An item that is not chosen has a negative place.
    """
    counts = np.zeros((chosen, len(places)), np.int32)
    for row in rows:
        count = table.counts[row]
        for at in item_positions(table, row):
            place = places[table.items[at]]
            if place >= 0:
                for other_at in item_positions(table, row):
                    cell = np.uint64(place), table.items[other_at]
                    counts[cell] = max(counts[cell], count if other_at != at else 0)
    return counts


@kernel_with_gil
def row_sums(table: RowColumns, rows: Longs, weights: Floats) -> Floats:
    """The sum of the weights of each row's items."""
    sums = np.empty(len(rows), np.float64)
    for index, row in enumerate(rows):
        total = 0.0
        for at in item_positions(table, row):
            total += weights[table.items[at]]
        sums[index] = total
    return sums


@kernel_with_gil
def pair_counts(table: RowColumns, rows: Longs, places: Ints, chosen: int) -> Ints:
    """Counts of the pairs of `chosen` items, at [earlier name's place, later name's place].

    An item that is not chosen has a negative place.
    """
    counts = np.zeros((chosen, chosen), np.int32)
    earlier = np.empty(chosen, np.uint32)
    for row in rows:
        count, seen = table.counts[row], 0
        for at in item_positions(table, row):
            place = places[table.items[at]]
            if place >= 0 and seen < chosen:
                for other in range(seen):
                    if count > counts[earlier[other], place]:
                        counts[earlier[other], place] = count
                earlier[seen] = place
                seen += 1
    return counts


@inline
def item_positions(table: RowColumns, row: int) -> range:
    """Where a row's items are. Unsigned, so that indexing needs no test for a negative."""
    start, end = table.offsets[np.uint64(row)], table.offsets[np.uint64(row + 1)]
    return range(np.uint64(start >> ITEM_SHIFT), np.uint64(end >> ITEM_SHIFT))
