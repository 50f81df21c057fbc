"""The BVTable: a key's baskets as columns, and a bit row for each item that may be frequent.

The name is EMAFCI's. Only this first level is stored: deeper rows are derived during a search,
and forgotten.
"""

import numpy as np

from stream_miner.jit.bits import clear_bit, has_bit, set_bit
from stream_miner.jit.dialect import Ints, Longs, Words, copy, hot, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import clear, next_bit
from stream_miner.window.store.stored_items import (
    LARGEST_NARROW,
    Halves,
    item_at,
    put_items,
)

NO_ROW = 0  # a real row that is never read, so that loops need not branch on rare items


@struct
class BVTable:
    """Columns are in order of arrival: gone `[:first]`, taken `[:taken]`, waiting `[:stored]`."""

    base: int  # baskets that came before column 0
    first: int
    taken: int
    stored: int
    items: Halves  # column c holds those at the positions offsets[c]:offsets[c + 1]
    wide: int  # see stored_items.py
    offsets: Longs
    times: Longs
    live: Words  # the columns in the window; a time window has holes
    longest: int  # items in a basket, at most

    indexed: int  # columns that the rows and tallies below cover
    row_items: Ints  # empty when the rows must be built again
    bit_rows: int  # so many rows have bits; for the rest, see search/sparse_rows.py
    most_rows: int  # before they are chosen again
    # Each as long as `live`, and then a spare block. A column that has left keeps its bits.
    rows: Words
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
    table.offsets = np.zeros(1, np.int64)
    return table


@subroutine
def drop_rows(table: BVTable) -> None:
    if len(table.row_items):
        no_items, no_words = np.empty(0, np.int32), np.empty(0, np.uint64)
        table.row_items, table.tallies, table.rows = no_items, no_items, no_words
        table.indexed = table.bit_rows = 0


@subroutine
def trial_copy(table: BVTable) -> BVTable:
    """A copy to slide and shrink while the table stays as it is. The copy takes the rows along."""
    trial = BVTable()
    trial.base, trial.first, trial.taken = table.base, table.first, table.taken
    trial.stored, trial.longest, trial.wide = table.stored, table.longest, table.wide
    trial.items, trial.offsets, trial.times = table.items, table.offsets, table.times
    trial.live = np.empty(len(table.live), np.uint64)
    copy(trial.live, table.live, len(table.live))
    trial.indexed, trial.bit_rows, trial.rows = table.indexed, table.bit_rows, table.rows
    trial.row_items, trial.tallies = table.row_items, table.tallies
    trial.highest_tally, trial.most_rows = table.highest_tally, table.most_rows
    drop_rows(table)
    return trial


@subroutine
def add_basket(table: BVTable, items: Ints, time: int) -> None:
    """Make room for one basket, and queue it."""
    highest = 0
    for item in items:
        highest = max(highest, item)
    widen_for(table, highest)
    reserve(table, 1, len(items))
    put_items((table.items, table.wide), add_column(table, len(items), time), items)


@subroutine
def widen_for(table: BVTable, item: int) -> None:
    """Make the table one that can store numbers up to this."""
    if item > LARGEST_NARROW and not table.wide:
        halves = np.zeros(2 * len(table.items), np.uint16)
        for position in range(table.offsets[table.stored]):
            halves[2 * position] = table.items[position]
        table.items, table.wide = halves, 1


@inline
def add_column(table: BVTable, length: int, time: int) -> int:
    """Queue a basket for which room was reserved. Returns where its items are to be put."""
    start = table.offsets[table.stored]
    table.times[table.stored] = time
    table.stored += 1
    table.offsets[table.stored] = start + length
    table.longest = max(table.longest, length)
    return int(start)


@inline
def reserve(table: BVTable, columns: int, items: int) -> None:
    """Make room for more baskets, and give back room that is mostly unused.

    Giving back always moves to new arrays, because a trial copy shares the old ones.
    """
    fits = table.stored + columns <= len(table.times)
    fits &= table.offsets[table.stored] + items <= len(table.items) >> table.wide
    kept = table.stored - (table.first & ~63)
    if not fits or len(table.times) > 4 * (kept + columns) + 256:
        _make_room(table, columns, items, fits)


@subroutine
def _make_room(table: BVTable, columns: int, items: int, shrinking: bool) -> None:
    """Forget the columns that are gone, in whole words, and move to other arrays if need be."""
    gone = table.first & ~63
    kept = table.stored - gone
    gone_items = table.offsets[gone]
    kept_items = table.offsets[table.stored] - gone_items
    old_items, offsets, times, live = table.items, table.offsets, table.times, table.live
    new_items, wide = old_items, table.wide
    if shrinking or _ill_fitting(len(old_items) >> wide, kept_items + items):
        new_items = np.empty(_roomy(kept_items + items) << wide, np.uint16)
    if _ill_fitting(len(times), kept + columns):
        room = _roomy(kept + columns)
        new_times, new_offsets = np.empty(room, np.int64), np.empty(room + 1, np.int64)
        new_live = np.empty(room >> 6, np.uint64)
        drop_rows(table)
        table.times, table.offsets, table.live = new_times, new_offsets, new_live
    table.items = new_items

    copy(table.items, old_items[gone_items << wide :], kept_items << wide)
    copy(table.times, times[gone:], kept)
    for column in range(kept + 1):
        table.offsets[column] = offsets[gone + column] - gone_items
    stride, kept_words = len(table.live), (kept + 63) >> 6
    for row in range(table.bit_rows):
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
        row_of, tallies, items = index.row_of, table.tallies, (table.items, table.wide)
        for position in range(table.offsets[column], table.offsets[column + 1]):
            item = item_at(items, position)
            tallies[np.uint64(item & (len(tallies) - 1))] -= row_of[np.uint64(item)] == NO_ROW


@subroutine
def point_at(index: RowIndex, row_items: Ints) -> None:
    """Make the index describe the table that has these rows."""
    if index.row_items.ctypes.data != row_items.ctypes.data:
        for item in index.row_items[1:]:
            index.row_of[item] = NO_ROW
        for row in range(1, len(row_items)):
            index.row_of[row_items[row]] = row
        index.row_items = row_items


@inline
def is_present(table: BVTable, column: int) -> bool:
    """Whether a column is in the window, or waits to come in."""
    return column >= table.taken or has_bit(table.live, column)
