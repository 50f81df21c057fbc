"""Chooses the items that have a row in a BVTable, and sets their bits.

An item too rare for a row is only tallied, together with others. When a tally shows that one of
them may have become frequent, they are given rows. Once many have been, all rows are chosen again.
"""

import numpy as np

from stream_miner.jit.bits import bit, leading_zeros
from stream_miner.jit.blocks import BLOCK
from stream_miner.jit.dialect import Ints, Words, copy, hot, subroutine
from stream_miner.jit.vectors import clear
from stream_miner.window.store.budget import Budget, charge, spend
from stream_miner.window.store.bvtable import NO_ROW, BVTable, RowIndex, is_present, point_at
from stream_miner.window.store.stored_items import item_at
from stream_miner.window.store.window_store import WindowStore

_PIECE = 1 << 16  # items between two looks at the budget


@subroutine
def ensure_rows(store: WindowStore, table: BVTable, end: int, min_count: int) -> None:
    """Index the columns before `end`, with a row for every item that may reach `min_count`.

    If the budget runs out, the table is valid, but only some of the columns are indexed.
    """
    index, budget = store.index, store.budget
    # Rows for the nearly frequent too, so that they need not be looked for again at once.
    least = min_count - (min_count + 2) // 4
    if len(table.row_items):
        _index_columns(table, index, end, budget)
        if table.highest_tally >= min_count and not budget.stopped:
            _add_rows(table, index, least, budget)
    if not len(table.row_items) or table.highest_tally >= min_count:
        _choose_rows(store, table, end, least)
        point_at(index, table.row_items)
        if not budget.stopped:
            _index_columns(table, index, end, budget)


@hot
def _index_columns(table: BVTable, index: RowIndex, end: int, budget: Budget) -> None:
    row_of, rows, tallies, stride = index.row_of, table.rows, table.tallies, len(table.live)
    highest, bit_rows, items = table.highest_tally, table.bit_rows, (table.items, table.wide)
    for column in range(max(table.indexed, table.first), end):
        if is_present(table, column):
            start, stop = table.offsets[column], table.offsets[column + 1]
            if spend(budget, stop - start + 1):
                end = column
                break
            word, mask = column >> 6, bit(column)
            for position in range(start, stop):
                item = item_at(items, position)
                row, slot = row_of[np.uint64(item)], np.uint64(item & (len(tallies) - 1))
                tally = tallies[slot] = tallies[slot] + (row == NO_ROW)
                rows[np.uint64(row * (row < bit_rows) * stride + word)] |= mask
                highest = max(highest, tally)
    table.highest_tally = highest
    table.indexed = max(table.indexed, end)


@subroutine
def _add_rows(table: BVTable, index: RowIndex, least: int, budget: Budget) -> None:
    """Give rows to the items of each tally that has reached `least`, if they are few enough."""
    old, stride = len(table.row_items), len(table.live)
    if table.bit_rows < old or old >= table.most_rows:
        return
    row_items = np.empty(table.most_rows, np.int32)
    added_bits = np.empty((table.most_rows - old) * stride, np.uint64)
    charge(budget, table.offsets[table.indexed] - table.offsets[table.first])
    added = _find_tallied(table, index, least, row_items[old:], added_bits)
    if old + added == table.most_rows:
        return
    if added:
        rows = np.empty((old + added) * stride + BLOCK, np.uint64)
        copy(rows, table.rows, old * stride)
        copy(rows[old * stride :], added_bits, added * stride)
        copy(row_items, table.row_items, old)
        table.row_items, table.rows, table.bit_rows = row_items[: old + added], rows, old + added
        point_at(index, table.row_items)
    for slot in range(len(table.tallies)):
        table.tallies[slot] *= table.tallies[slot] < least
    table.highest_tally = least - 1


@hot
def _find_tallied(table: BVTable, index: RowIndex, least: int, found: Ints, bits: Words) -> int:
    """List the items of those tallies, each with a row of `bits`, until `found` is full."""
    items, tallies, place_plus_one = (table.items, table.wide), table.tallies, index.counts
    listed, column = 0, table.first
    for position in range(table.offsets[table.first], table.offsets[table.indexed]):
        item = np.uint64(item_at(items, position))
        if tallies[item & np.uint64(len(tallies) - 1)] >= least and index.row_of[item] == NO_ROW:
            if not place_plus_one[item]:
                if listed == len(found):
                    break
                found[listed] = item
                clear(bits, listed * len(table.live), len(table.live))
                place_plus_one[item] = listed = listed + 1
            while table.offsets[column + 1] <= position:
                column += 1
            bits[(place_plus_one[item] - 1) * len(table.live) + (column >> 6)] |= bit(column)
    for listed_item in found[:listed]:
        place_plus_one[listed_item] = 0
    return listed


@subroutine
def _choose_rows(store: WindowStore, table: BVTable, end: int, least: int) -> None:
    """Give an empty row to each item whose count reaches `least`, and start the tallies again."""
    # Columns that have left may be counted: that can only give a row too many.
    cells, counts = table.offsets[end] - table.offsets[table.first], store.index.counts
    slots = 1 << (64 - leading_zeros(np.uint64(min(len(counts), 4 * cells // least + 16))))
    tallies = np.zeros(slots, np.int32)
    distinct = np.empty(min(cells, len(counts)) + 1, np.int32)
    distinct_counts = np.empty(len(distinct), np.int32)
    distinct = distinct[: _count_items(table, end, counts, distinct, store.budget)]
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
    costly = (chosen + 1) * len(table.live) > max(free_words, cells * sparsity // 64)
    least_for_bits = (end - table.first) // sparsity if costly else 0
    row_items, bit_rows, first_sparse = np.zeros(chosen + 1, np.int32), 1, chosen + 1
    for position in range(chosen):
        if distinct_counts[position] >= least_for_bits:
            row_items[bit_rows] = distinct[position]
            bit_rows += 1
        else:
            first_sparse -= 1
            row_items[first_sparse] = distinct[position]
    rows = np.zeros(bit_rows * len(table.live) + BLOCK, np.uint64)
    tallies = np.zeros(slots, np.int32)
    table.row_items, table.bit_rows, table.rows, table.tallies = row_items, bit_rows, rows, tallies
    table.indexed = table.highest_tally = 0
    table.most_rows = bit_rows + bit_rows // 3 + 4


@hot
def _count_items(table: BVTable, end: int, counts: Ints, distinct: Ints, budget: Budget) -> int:
    """Count the items of the columns before `end`, while the budget lasts.

    Lists the distinct ones, and returns how many there are.
    """
    items, last, listed = (table.items, table.wide), table.offsets[end], 0
    for start in range(table.offsets[table.first], last, _PIECE):
        stop = min(start + _PIECE, last)
        for position in range(start, stop):
            item = np.uint64(item_at(items, position))
            if not counts[item]:  # without this branch, each load would wait for the last store
                distinct[np.uint64(listed)] = item
                listed += 1
            counts[item] += 1
        if spend(budget, stop - start):
            break
    return listed
