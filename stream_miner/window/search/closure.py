"""Closes an itemset over all the columns of a plan, and finds the steps at which it is not closed.

Whatever is closed in one window is closed in the union of the windows, so nothing is missed.

The test that meets each closed itemset once is LCM's prefix-preserving closure extension: Uno,
Asai, Uchida and Arimura, "An Efficient Algorithm for Enumerating Closed Patterns in Transaction
Databases", Discovery Science 2004.
"""

import numpy as np

from stream_miner.jit.dialect import hot, inline
from stream_miner.jit.vectors import NO_BIT, covers, first_lacking, last_lacking, next_bit
from stream_miner.window.search.matrix import Matrix, Search, staying_column, width
from stream_miner.window.search.plan import NEVER
from stream_miner.window.search.sparse_rows import covered_steps_by_reading, holder_count
from stream_miner.window.store.stored_items import item_at


@inline
def join(search: Search, row: int) -> None:
    search.itemset[np.uint64(search.length)] = row
    search.members[np.uint64(row)] = True
    search.length += 1


@inline
def shorten(search: Search, length: int) -> None:
    for position in range(length, search.length):
        search.members[np.uint64(search.itemset[np.uint64(position)])] = False
    search.length = length


@hot
def close(search: Search, matrix: Matrix, depth: int, rank: int, stays: int) -> bool:
    """Add every item that covers the vector. False if one ranks lower, whose branch has this set.

    An item that covers the vector in some window is in each of its baskets there. So it is enough
    to test the items of one staying column. With none, test those of the last column to leave and
    of the first to arrive: whenever the vector has a column in the window, it has one of these.
    """
    search.not_closed_spans = 0
    at = depth * width(matrix)
    if stays:
        found = next_bit(matrix.stack, at + matrix.moving_words, 0, 64 * matrix.staying_words)
        return _try_items(search, matrix, at, rank, staying_column(matrix, found), found >> 6)
    unique = True
    # Slot 0 has no moving bits, so the last bit that it lacks is the vector's last.
    found = last_lacking(matrix.moving_bits, 0, matrix.stack, at, matrix.leaving_words)
    if found != NO_BIT:
        column = matrix.leaving[found].column
        unique = _try_items(search, matrix, at, rank, column, matrix.staying_words)
    found = next_bit(matrix.stack, at + matrix.leaving_words, 0, len(matrix.arriving))
    if unique and found < len(matrix.arriving):
        column = matrix.arriving[found].column
        unique = _try_items(search, matrix, at, rank, column, matrix.staying_words)
    return unique


@hot
def _try_items(search: Search, matrix: Matrix, at: int, rank: int, column: int, word: int) -> bool:
    """Test the items of one column of the vector, which has no staying bit before `word`."""
    table, row_of, members = search.table, search.row_of, search.members
    bit_rows = table.bit_rows
    slots, bits, stride, stack = matrix.slots, matrix.staying_bits, matrix.stride, matrix.stack
    items, words = (table.items, table.wide), matrix.staying_words
    staying_at = at + matrix.moving_words + word
    for position in range(table.offsets[column], table.offsets[column + 1]):
        row = row_of[np.uint64(item_at(items, position))]
        slot = slots[np.uint64(row)]
        if (slot == 0) | members[np.uint64(row)]:
            if row < bit_rows or slot or holder_count(search, row) < search.plan.lowest:
                continue
            start, end = covered_steps_by_reading(search, matrix, at, table.row_items[row])
        elif word == words or covers(bits, slot * stride + word, stack, staying_at, words - word):
            start, end = _covered_steps(matrix, at, slot)
        else:
            continue
        if start == 0 and end == NEVER:
            if matrix.ranks[slot] < rank:
                return False
            join(search, row)
        elif start < end:
            span = search.not_closed[search.not_closed_spans]
            span.start, span.end = start, end
            search.not_closed_spans += 1
    return True


@inline
def _covered_steps(matrix: Matrix, at: int, slot: int) -> tuple[int, int]:
    """From when the last column without the item has left, until the first such one arrives."""
    bits, row_at, split = matrix.moving_bits, slot * matrix.moving_words, matrix.leaving_words
    last = last_lacking(bits, row_at, matrix.stack, at, split)
    first = first_lacking(
        bits, row_at + split, matrix.stack, at + split, matrix.moving_words - split
    )
    start = 0 if last == NO_BIT else matrix.leaving[last].step
    return start, NEVER if first == NO_BIT else matrix.arriving[first].step


@inline
def is_closed(search: Search, step: int) -> bool:
    for index in range(search.not_closed_spans):
        if search.not_closed[index].start <= step < search.not_closed[index].end:
            return False
    return True
