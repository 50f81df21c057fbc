"""The bit matrix that a search runs on, and the search's own state.

A vector has three parts, each starting on a word: the leaving, arriving and staying columns.
"""

from typing import Annotated

import numpy as np

from stream_miner.jit.bits import bit, words_for
from stream_miner.jit.dialect import Flags, Ints, Longs, Records, Words, grown, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.window.search.change_log import ChangeLog
from stream_miner.window.search.plan import MOVE, Plan
from stream_miner.window.store.budget import Budget
from stream_miner.window.store.bvtable import BVTable
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.stored_items import item_at

EARLIER = -1  # the rank of an item that cannot extend any itemset of this matrix

# A level of the search: its candidates, the next one to try, and the length of its itemset.
LEVEL = np.dtype([(name, np.int64) for name in ("start", "next", "end", "length")])
# The steps `start:end`, at which another item is in every basket that holds the itemset.
NOT_CLOSED = np.dtype([("start", np.int32), ("end", np.int32)])
# The first items of an itemset: the last of them, and the sums of their names' sizes and hashes.
PREFIX = np.dtype([("item", np.int64), ("name_bytes", np.int64), ("hash", np.uint64)])
AT_COUNT = np.dtype([("itemsets", np.int64), ("name_bytes", np.int64)])


@struct
class Matrix:
    """Either the whole BVTable, or a packed copy of the columns that hold one item."""

    used: int  # slots that have bits
    rows: Ints  # the BVTable row in each slot
    slots: Ints  # the reverse; slot 0, like NO_ROW, stands for none
    ranks: Ints  # by slot: an itemset is only extended by items of a higher rank

    leaving: Annotated[Records, MOVE]
    arriving: Annotated[Records, MOVE]
    moving_bits: Words  # by slot: the leaving words, then the arriving words
    leaving_words: int
    moving_words: int

    staying_bits: Words  # by slot, `stride` words apart
    stride: int
    staying_words: int
    first_column: int  # of the staying bits in the whole table
    columns: Ints  # of the staying bits in a packed copy

    stack: Words  # a vector for each level of the search


@struct
class Search:
    """One of these serves all the searches of a call, so that its arrays are made once."""

    table: BVTable
    row_of: Ints
    name_hashes: Words
    name_offsets: Longs
    parameters: Parameters
    budget: Budget
    plan: Plan
    log: ChangeLog

    holders: Ints  # of sparse row r: holders[holder_starts[r]:holder_starts[r + 1]]
    holder_starts: Longs

    candidates: Longs
    levels: Annotated[Records, LEVEL]
    depths: int  # how many of them this search may need
    itemset: Ints  # BVTable rows
    length: int
    prefixes: Annotated[Records, PREFIX]  # of the itemset, by their length
    members: Flags  # by BVTable row
    not_closed: Annotated[Records, NOT_CLOSED]
    not_closed_spans: int
    moving_only: bool  # with a steady count, rows that touch no moving column cannot change

    visited: int  # closed itemsets of all the columns together
    useful: int  # those of them that are closed and frequent at some step
    useful_bytes: int
    most_useful: int  # past either of these, a listing raises its count and any other gives up
    most_bytes: int
    logged_bytes: int  # of names, summed over the findings
    closed_before: int  # itemsets in the table before the first step
    gave_up: bool

    listing: bool  # whether this is a search for a whole table. The rest is only for those
    histogram: Annotated[Records, AT_COUNT]  # the itemsets found so far, by count
    first_itemset: int  # where it began in the log
    first_finding: int
    closed_below: int  # what it had found when it last raised its count
    bytes_below: int


@inline
def reserve_rows(search: Search) -> None:
    """Make room for itemsets of the rows that the table has now."""
    rows = len(search.table.row_items)
    search.depths = min(rows, search.table.longest) + 2
    if rows > len(search.members) or search.depths > len(search.levels):
        _grow_rows(search, max(rows, len(search.members)), max(search.depths, len(search.levels)))


@subroutine
def _grow_rows(search: Search, rows: int, depths: int) -> None:
    search.levels, search.prefixes = np.empty(depths, LEVEL), np.zeros(depths, PREFIX)
    search.candidates = np.empty(4 * rows, np.int64)
    search.not_closed = np.empty(2 * rows, NOT_CLOSED)
    search.itemset, search.members = np.empty(rows, np.int32), np.zeros(rows, np.bool_)
    search.length = 0


@inline
def reserve_candidates(search: Search, needed: int) -> None:
    if needed > len(search.candidates):
        _grow_candidates(search, needed)


@subroutine
def _grow_candidates(search: Search, needed: int) -> None:
    search.candidates = grown(search.candidates, needed)


@inline
def width(matrix: Matrix) -> int:
    return matrix.moving_words + matrix.staying_words


@inline
def staying_column(matrix: Matrix, position: int) -> int:
    return int(matrix.columns[position]) if len(matrix.columns) else matrix.first_column + position


@inline
def shape(matrix: Matrix, staying_words: int) -> None:
    matrix.leaving_words = words_for(len(matrix.leaving))
    matrix.moving_words = matrix.leaving_words + words_for(len(matrix.arriving))
    matrix.staying_words = staying_words


@inline
def set_column(
    search: Search, matrix: Matrix, bits: Words, stride: int, at: int, column: int
) -> None:
    """Set bit `at` in the slot of each item of a table's column."""
    table, row_of, slots = search.table, search.row_of, matrix.slots
    items, word, mask = (table.items, table.wide), at >> 6, bit(at)
    for position in range(table.offsets[column], table.offsets[column + 1]):
        slot = slots[np.uint64(row_of[np.uint64(item_at(items, position))])]
        bits[np.uint64(slot * stride + word)] |= mask


@subroutine
def set_moving_columns(search: Search, matrix: Matrix) -> None:
    bits, stride = matrix.moving_bits, matrix.moving_words
    for at, move in enumerate(matrix.leaving):
        set_column(search, matrix, bits, stride, at, move.column)
    for at, move in enumerate(matrix.arriving):
        set_column(search, matrix, bits, stride, 64 * matrix.leaving_words + at, move.column)


@inline
def candidate(slot: int, bound: int) -> int:
    """An item that may extend an itemset, with their greatest count. These sort rarest first."""
    return bound << 32 | slot


@inline
def slot_of(candidate: int) -> int:
    return candidate & 0xFFFFFFFF


@inline
def bound_of(candidate: int) -> int:
    return candidate >> 32
