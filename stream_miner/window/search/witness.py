"""Finds the items that cover a vector, for vectors that are much like the one before.

Such an item is in every column of the vector, so only those of one column, the witness, are tried.
The witness stays for as long as the vectors have it. For each of its items, one word is watched
in which the item was last seen to lack a column. Mostly it still does, and no row need be read.
"""

from typing import Annotated

import numpy as np

from stream_miner.jit.bits import ZERO, bit, trailing_zeros
from stream_miner.jit.blocks import lacking_word
from stream_miner.jit.dialect import Records, hot, inline
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import NO_BIT
from stream_miner.window.search.matrix import Matrix, Search
from stream_miner.window.store.bvtable import NO_ROW
from stream_miner.window.store.stored_items import item_at

MOST_ITEMS = 64  # of a witness that are tried at once

WATCH = np.dtype([("row", np.uint32), ("word", np.uint32), ("lacking", np.uint64)])


@struct
class Witness:
    position: int  # of the column in a vector, or NO_BIT
    watches: Annotated[Records, WATCH]  # with room for every row
    items: int  # those of the column that have a row


@inline
def choose_witness(search: Search, matrix: Matrix, witness: Witness, at: int) -> None:
    """Make the witness a column of the vector that starts here, which must have one."""
    position = witness.position
    if position == NO_BIT or not matrix.stack[np.uint64(at + (position >> 6))] & bit(position):
        _change_witness(search, matrix, witness, at)


@hot
def _change_witness(search: Search, matrix: Matrix, witness: Witness, at: int) -> None:
    table, row_of, stack, watches = search.table, search.row_of, matrix.stack, witness.watches
    rows, stride, first, last = matrix.staying_bits, matrix.stride, 0, matrix.staying_words - 1
    while not stack[np.uint64(at + first)]:
        first += 1
    while not stack[np.uint64(at + last)]:
        last -= 1
    witness.position = 64 * first + trailing_zeros(stack[np.uint64(at + first)])
    column, stored, items = matrix.first_column + witness.position, (table.items, table.wide), 0
    for position in range(table.offsets[column], table.offsets[column + 1]):
        row = row_of[np.uint64(item_at(stored, position))]
        if row != NO_ROW:
            watch = watches[np.uint64(items)]
            watch.row, watch.word, watch.lacking = row, last, ~rows[np.uint64(row * stride + last)]
            items += 1
    witness.items = items


@inline
def suspects(search: Search, matrix: Matrix, witness: Witness, at: int, first: int) -> np.uint64:
    """A bit for each item from `first` on that is not in the itemset, and may cover the vector."""
    stack, members, watches, found = matrix.stack, search.members, witness.watches, ZERO
    for number in range(min(first + MOST_ITEMS, witness.items) - 1, first - 1, -1):
        watch = watches[np.uint64(number)]
        lacking = stack[np.uint64(at + watch.word)] & watch.lacking
        found = found + found + np.uint64((lacking | np.uint64(members[watch.row])) == ZERO)
    return found


@inline
def covering_row(matrix: Matrix, witness: Witness, at: int, number: int) -> int:
    """The row of this item of the witness if it covers the vector, or else NO_ROW."""
    watch, rows = witness.watches[np.uint64(number)], matrix.staying_bits
    row_at = watch.row * matrix.stride
    word = lacking_word((matrix.stack, at), (rows, row_at), matrix.staying_words)
    if word < 0:
        return int(watch.row)
    watch.word, watch.lacking = word, ~rows[np.uint64(row_at + word)]
    return NO_ROW
