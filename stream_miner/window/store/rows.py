"""Chooses the items that have a row in a BVTable, and sets their bits.

An item too rare for a row is only tallied, together with others. When a tally shows that one of
them may have become frequent, the rows are chosen again.
"""

import numpy as np

from stream_miner.jit.bits import bit, leading_zeros
from stream_miner.jit.dialect import Ints, hot, subroutine
from stream_miner.window.store.budget import Budget, spend
from stream_miner.window.store.bvtable import NO_ROW, BVTable, RowIndex, is_present, point_at
from stream_miner.window.store.window_store import WindowStore

_PIECE = 1 << 16  # items between two looks at the budget


@subroutine
def ensure_rows(store: WindowStore, table: BVTable, end: int, min_count: int) -> None:
    """Index the columns before `end`, with a row for every item that may reach `min_count`.

    If the budget runs out, the table is valid, but only some of the columns are indexed.
    """
    index, budget = store.index, store.budget
    if len(table.row_items):
        _index_columns(table, index, end, budget)
    if not len(table.row_items) or table.highest_tally >= min_count:
        # Rows for the nearly frequent too, so that this is not done again at once.
        _choose_rows(store, table, end, min_count - (min_count + 2) // 4)
        point_at(index, table.row_items)
        if not budget.stopped:
            _index_columns(table, index, end, budget)


@hot
def _index_columns(table: BVTable, index: RowIndex, end: int, budget: Budget) -> None:
    row_of, rows, tallies, stride = index.row_of, table.rows, table.tallies, len(table.live)
    highest, bit_rows = table.highest_tally, table.bit_rows
    for column in range(max(table.indexed, table.first), end):
        if is_present(table, column):
            items = table.items[table.offsets[column] : table.offsets[column + 1]]
            if spend(budget, len(items) + 1):
                end = column
                break
            word, mask = column >> 6, bit(column)
            for item in items:
                row, slot = row_of[np.uint64(item)], np.uint64(item & (len(tallies) - 1))
                rows[np.uint64((row if row < bit_rows else NO_ROW) * stride + word)] |= mask
                tallies[slot] += row == NO_ROW
                highest = max(highest, tallies[slot])
    table.highest_tally = highest
    table.indexed = max(table.indexed, end)


@subroutine
def _choose_rows(store: WindowStore, table: BVTable, end: int, least: int) -> None:
    """Give an empty row to each item whose count reaches `least`, and start the tallies again."""
    # Columns that have left may be counted: that can only give a row too many.
    items, counts = table.items[table.offsets[table.first] : table.offsets[end]], store.index.counts
    slots = 1 << (64 - leading_zeros(np.uint64(min(len(counts), 4 * len(items) // least + 16))))
    tallies = np.zeros(slots, np.int32)
    distinct = np.empty(min(len(items), len(counts)) + 1, np.int32)
    distinct_counts = np.empty(len(distinct), np.int32)
    distinct = distinct[: _count_items(items, counts, distinct, store.budget)]
    for position, item in enumerate(distinct):
        count = distinct_counts[position] = counts[np.uint64(item)]
        counts[np.uint64(item)] = 0
        tallies[np.uint64(item & (slots - 1))] += count * (count < least)
    if store.budget.stopped:
        return

    # Rare items that fill a tally between them need rows too, or it would stay full.
    chosen = 0
    for position, item in enumerate(distinct):
        count = distinct_counts[position]
        distinct[chosen], distinct_counts[chosen] = item, count
        chosen += (count >= least) | (tallies[np.uint64(item & (slots - 1))] >= least)

    free_words, sparsity = store.parameters.free_words, store.parameters.sparsity
    costly = (chosen + 1) * len(table.live) > max(free_words, len(items) * sparsity // 64)
    least_for_bits = (end - table.first) // sparsity if costly else 0
    row_items, bit_rows, first_sparse = np.zeros(chosen + 1, np.int32), 1, chosen + 1
    for position in range(chosen):
        if distinct_counts[position] >= least_for_bits:
            row_items[bit_rows] = distinct[position]
            bit_rows += 1
        else:
            first_sparse -= 1
            row_items[first_sparse] = distinct[position]
    rows, tallies = np.zeros(bit_rows * len(table.live), np.uint64), np.zeros(slots, np.int32)
    table.row_items, table.bit_rows, table.rows, table.tallies = row_items, bit_rows, rows, tallies
    table.indexed = table.highest_tally = 0


@hot
def _count_items(items: Ints, counts: Ints, distinct: Ints, budget: Budget) -> int:
    """Count each item and list the distinct ones, while the budget lasts. Returns how many."""
    listed = 0
    for start in range(0, len(items), _PIECE):
        piece = items[start : start + _PIECE]
        for item in piece:
            distinct[np.uint64(listed)] = item
            listed += counts[np.uint64(item)] == 0
            counts[np.uint64(item)] += 1
        if spend(budget, len(piece)):
            break
    return listed
