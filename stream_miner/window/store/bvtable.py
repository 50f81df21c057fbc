"""The BVTable: a key's transactions as columns, and a bit row for each item that may be frequent.

Only this first level is stored. Deeper rows are derived during a search and forgotten.
"""

import numpy as np

from stream_miner.jit.bits import bit, clear_bit, has_bit, leading_zeros, set_bit
from stream_miner.jit.dialect import Ints, Longs, Words, copy, hot, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import clear, next_bit

NO_ROW = 0  # a real row that is never read, so that loops need not branch on rare items

# Once rows take over this many words, an item needs one column in this many to have bits.
Thrift = tuple[int, int]


@struct
class BVTable:
    """Columns are in order of arrival: gone `[:first]`, taken `[:taken]`, waiting `[:stored]`."""

    base: int  # transactions that came before column 0
    first: int
    taken: int
    stored: int
    items: Ints  # column c holds items[offsets[c]:offsets[c + 1]]
    offsets: Longs
    times: Longs
    live: Words  # the columns in the window; a time window has holes
    longest: int  # items in a transaction, at most

    indexed: int  # columns that the rows and tallies below cover
    row_items: Ints  # empty when the rows must be built again
    dense: int  # rows that have bits; the rest are scarce
    rows: Words  # each as long as `live`. A column that has left keeps its bits
    tallies: Ints  # for items without a row, by their number's low bits: an upper bound on a count
    highest_tally: int


@struct
class RowIndex:
    """Each item's row in the table that is being worked on. All keys share these arrays."""

    row_of: Ints
    row_items: Ints
    counts: Ints  # room to count every item in; all zero between uses


@subroutine
def new_table() -> BVTable:
    table = BVTable()
    table.items = np.empty(0, np.int32)
    table.offsets = np.zeros(1, np.int64)
    table.times = np.empty(0, np.int64)
    table.live = np.empty(0, np.uint64)
    drop_rows(table)
    return table


@subroutine
def drop_rows(table: BVTable) -> None:
    table.row_items = table.tallies = np.empty(0, np.int32)
    table.rows = np.empty(0, np.uint64)
    table.indexed = table.dense = 0


@inline
def store(table: BVTable, items: Ints, numbers: Ints, time: int) -> None:
    """Queue a transaction for which room was reserved, renumbering its items."""
    start, stored_items = table.offsets[table.stored], table.items
    for index in range(len(items)):
        stored_items[np.uint64(start + index)] = numbers[np.uint64(items[index])]
    table.times[table.stored] = time
    table.stored += 1
    table.offsets[table.stored] = start + len(items)
    table.longest = max(table.longest, len(items))


@subroutine
def reserve(table: BVTable, columns: int, items: int) -> None:
    """Make room for more transactions, and give back room that is mostly unused."""
    fits = table.stored + columns <= len(table.times)
    fits &= table.offsets[table.stored] + items <= len(table.items)
    gone = table.first & ~63
    kept = table.stored - gone
    if fits and len(table.times) <= 4 * (kept + columns) + 256:
        return
    gone_items = table.offsets[gone]
    kept_items = table.offsets[table.stored] - gone_items
    old_items, offsets, times, live = table.items, table.offsets, table.times, table.live
    if _ill_fitting(len(old_items), kept_items + items):
        table.items = np.empty(_roomy(kept_items + items), np.int32)
    if _ill_fitting(len(times), kept + columns):
        table.times = np.empty(_roomy(kept + columns), np.int64)
        table.offsets = np.empty(len(table.times) + 1, np.int64)
        table.live = np.empty(len(table.times) >> 6, np.uint64)
        drop_rows(table)

    copy(table.items, old_items[gone_items:], kept_items)
    copy(table.times, times[gone:], kept)
    for column in range(kept + 1):
        table.offsets[column] = offsets[gone + column] - gone_items
    stride, kept_words = len(table.live), (kept + 63) >> 6
    for row in range(table.dense):
        copy(table.rows[row * stride :], table.rows[row * stride + (gone >> 6) :], kept_words)
        clear(table.rows, row * stride + kept_words, stride - kept_words)
    copy(table.live, live[gone >> 6 :], kept_words)
    for word in range(kept_words, stride):
        table.live[word] = 0
    table.base += gone
    table.first -= gone
    table.taken -= gone
    table.stored -= gone
    table.indexed = max(table.indexed - gone, 0)


@inline
def _roomy(needed: int) -> int:
    return (needed + needed // 8 + 63) & ~63


@inline
def _ill_fitting(room: int, needed: int) -> bool:
    return not needed + needed // 16 <= room <= 2 * needed + 128


@hot
def take(table: BVTable, end: int) -> None:
    """Bring the waiting columns before `end` into the window."""
    for column in range(table.taken, end):
        set_bit(table.live, column)
    table.taken = end


@hot
def release(table: BVTable, index: RowIndex, column: int) -> None:
    """Let a column leave the window."""
    clear_bit(table.live, column)
    table.first = next_bit(table.live, 0, table.first, table.taken)
    if column < table.indexed:
        row_of, tallies = index.row_of, table.tallies
        for item in table.items[table.offsets[column] : table.offsets[column + 1]]:
            tallies[np.uint64(item & (len(tallies) - 1))] -= row_of[np.uint64(item)] == NO_ROW


@subroutine
def point_at(index: RowIndex, row_items: Ints) -> None:
    if index.row_items.ctypes.data != row_items.ctypes.data:
        for item in index.row_items[1:]:
            index.row_of[item] = NO_ROW
        for row in range(1, len(row_items)):
            index.row_of[row_items[row]] = row
        index.row_items = row_items


@subroutine
def ensure_rows(table: BVTable, index: RowIndex, end: int, min_count: int, thrift: Thrift) -> None:
    """Index the columns before `end`, with a row for every item that may reach `min_count`."""
    if len(table.row_items):
        _index_columns(table, index, end)
    if not len(table.row_items) or table.highest_tally >= min_count:
        # Rows for the nearly frequent too, so that this is not done again at once.
        _choose_rows(table, index, end, min_count - (min_count + 2) // 4, thrift)
        table.rows = np.zeros(table.dense * len(table.live), np.uint64)
        table.indexed = table.highest_tally = 0
        point_at(index, table.row_items)
        _index_columns(table, index, end)


@inline
def _present(table: BVTable, column: int) -> bool:
    return column >= table.taken or has_bit(table.live, column)


@hot
def _index_columns(table: BVTable, index: RowIndex, end: int) -> None:
    row_of, rows, tallies, stride = index.row_of, table.rows, table.tallies, len(table.live)
    highest, dense = table.highest_tally, table.dense
    for column in range(max(table.indexed, table.first), end):
        if _present(table, column):
            for item in table.items[table.offsets[column] : table.offsets[column + 1]]:
                row, slot = row_of[np.uint64(item)], np.uint64(item & (len(tallies) - 1))
                rows[np.uint64((row if row < dense else NO_ROW) * stride + (column >> 6))] |= bit(
                    column
                )
                tallies[slot] += row == NO_ROW
                highest = max(highest, tallies[slot])
    table.highest_tally = highest
    table.indexed = max(table.indexed, end)


@subroutine
def _choose_rows(table: BVTable, index: RowIndex, end: int, least: int, thrift: Thrift) -> None:
    """Give a row to each item whose count reaches `least`, and start the tallies again."""
    # Columns that have left may be counted: that can only give a row too many.
    items, counts = table.items[table.offsets[table.first] : table.offsets[end]], index.counts
    for item in items:
        counts[np.uint64(item)] += 1
    slots = 1 << (64 - leading_zeros(np.uint64(min(len(counts), 4 * len(items) // least + 16))))
    tallies = np.zeros(slots, np.int32)
    for item in items:
        tallies[np.uint64(item & (slots - 1))] += counts[np.uint64(item)] < least

    # Rare items that fill a tally between them need rows too, or it would stay full.
    chosen = np.empty(min(len(items), len(counts)) + 2, np.int32)
    chosen_counts = np.empty(len(chosen), np.int32)
    size = 1
    for item in items:
        count, counts[np.uint64(item)] = counts[np.uint64(item)], 0
        chosen[size], chosen_counts[size] = item, count
        size += (count >= least) | ((count > 0) & (tallies[np.uint64(item & (slots - 1))] >= least))

    free_words, sparsity = thrift
    costly = size * len(table.live) > max(free_words, len(items) * sparsity // 64)
    least_dense = (end - table.first) // sparsity if costly else 0
    table.row_items, table.dense, scarce = np.zeros(size, np.int32), 1, size
    for position in range(1, size):
        if chosen_counts[position] >= least_dense:
            table.row_items[table.dense] = chosen[position]
            table.dense += 1
        else:
            scarce -= 1
            table.row_items[scarce] = chosen[position]
    table.tallies = np.zeros(slots, np.int32)
