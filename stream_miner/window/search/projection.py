"""Packs the columns that hold one item into a small matrix, where its branch is searched faster.

On sparse data this also finds the branch's few candidates by counting, instead of pair-tests.
"""

import numpy as np

from stream_miner.jit.bits import trailing_zeros, words_for
from stream_miner.jit.dialect import Ints, Longs, Records, grown, hot, inline, subroutine
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import clear, fill, next_bit
from stream_miner.window.search.matrix import (
    EARLIER,
    Matrix,
    Search,
    bound_of,
    candidate,
    reserve_candidates,
    set_column,
    set_moving_columns,
    shape,
    slot_of,
    width,
)
from stream_miner.window.search.plan import MOVE, mark_runs
from stream_miner.window.search.sparse_rows import unpack_holders
from stream_miner.window.store.budget import charge
from stream_miner.window.store.bvtable import NO_ROW
from stream_miner.window.store.stored_items import item_at


@struct
class Projection:
    matrix: Matrix
    rows: int  # BVTable rows that may have a slot: the branch of a bit row leaves sparse rows out
    counts: Longs  # by BVTable row, on top of `floor`, which rises so that they need no clearing
    floor: int


@subroutine
def project(search: Search, whole: Matrix, projection: Projection, position: int, end: int) -> int:
    """Pack the columns of the root's candidate at `position`.

    That candidate is copied to position `end`, and its own candidates follow. Returns their end.
    """
    row, bound = slot_of(search.candidates[position]), bound_of(search.candidates[position])
    if not len(projection.counts):
        _prepare(projection, len(whole.rows))
    packed = projection.matrix
    sparse = row >= search.table.bit_rows
    stays = (
        unpack_holders(search, row, packed) if sparse else _unpack_row(whole, row, bound, packed)
    )
    projection.rows = len(whole.rows) if sparse else search.table.bit_rows
    shape(packed, words_for(stays))
    packed.stride = packed.staying_words

    _choose_slots(search, projection, stays)
    used = packed.used
    charge(search.budget, (stays + 64 * packed.moving_words) * (4 + search.table.longest // 16))
    if used * packed.moving_words > len(packed.moving_bits):
        packed.moving_bits = np.empty(2 * used * packed.moving_words, np.uint64)
    if used * packed.stride > len(packed.staying_bits):
        packed.staying_bits = np.empty(2 * used * packed.stride, np.uint64)
    if search.depths * width(packed) > len(packed.stack):
        packed.stack = np.empty(2 * search.depths * width(packed), np.uint64)
    reserve_candidates(search, end + used)
    clear(packed.moving_bits, 0, used * packed.moving_words)
    set_moving_columns(search, packed)
    clear(packed.moving_bits, 0, packed.moving_words)
    _set_staying_columns(search, packed, used, stays)
    fill(packed.stack, 0, len(packed.leaving))
    fill(packed.stack, packed.leaving_words, len(packed.arriving))
    fill(packed.stack, packed.moving_words, stays)

    search.candidates[end] = candidate(packed.slots[row], bound)
    return _rank_slots(search, whole, projection, row, end)


@subroutine
def _prepare(projection: Projection, rows: int) -> None:
    packed = projection.matrix = Matrix()
    packed.rows = np.zeros(rows, np.int32)
    packed.slots = np.zeros(rows, np.int32)
    packed.ranks = np.empty(rows, np.int32)
    packed.ranks[0] = EARLIER
    packed.columns = np.empty(64, np.int32)
    projection.counts = np.zeros(rows, np.int64)


@subroutine
def _unpack_row(whole: Matrix, row: int, bound: int, packed: Matrix) -> int:
    """Give a matrix the columns of a row of bits. Returns how many of them stay."""
    if bound > len(packed.columns):
        packed.columns = grown(packed.columns, bound)
    moving_at = row * whole.moving_words
    packed.leaving = _moves_with(whole, whole.leaving, moving_at)
    packed.arriving = _moves_with(whole, whole.arriving, moving_at + whole.leaving_words)
    return _list_staying(whole, row, packed.columns)


@hot
def _list_staying(whole: Matrix, row: int, columns: Ints) -> int:
    bits, stack, row_at = whole.staying_bits, whole.stack, row * whole.stride
    listed, at, first_column = 0, whole.moving_words, whole.first_column
    for word in range(whole.staying_words):
        rest = bits[np.uint64(row_at + word)] & stack[np.uint64(at + word)]
        while rest:
            columns[np.uint64(listed)] = first_column + 64 * word + trailing_zeros(rest)
            listed += 1
            rest &= rest - np.uint64(1)
    return listed


@subroutine
def _moves_with(whole: Matrix, moves: Records, at: int) -> Records:
    kept = np.empty(len(moves), MOVE)
    size, position = 0, next_bit(whole.moving_bits, at, 0, len(moves))
    while position < len(moves):
        kept[size] = moves[position]
        size, position = size + 1, next_bit(whole.moving_bits, at, position + 1, len(moves))
    mark_runs(kept[:size])
    return kept[:size]


@hot
def _choose_slots(search: Search, projection: Projection, stays: int) -> None:
    """Give a slot to each item that is frequent in the packed columns."""
    packed = projection.matrix
    for row in packed.rows[1 : packed.used]:
        packed.slots[row] = 0
    packed.used = 1
    projection.floor += search.table.stored + 1
    projection.counts[NO_ROW] = projection.floor + search.plan.lowest
    for move in packed.leaving:
        _count_column(search, projection, move.column)
    for move in packed.arriving:
        _count_column(search, projection, move.column)
    for column in packed.columns[:stays]:
        _count_column(search, projection, column)


@inline
def _count_column(search: Search, projection: Projection, column: int) -> None:
    table, row_of, counts, floor = search.table, search.row_of, projection.counts, projection.floor
    items, frequent = (table.items, table.wide), floor + search.plan.lowest
    for position in range(table.offsets[column], table.offsets[column + 1]):
        row = np.uint64(row_of[np.uint64(item_at(items, position))])
        count = counts[row] = max(counts[row], floor) + 1
        if count == frequent and row < np.uint64(projection.rows):
            packed = projection.matrix
            packed.slots[row], packed.rows[packed.used] = packed.used, row
            packed.used += 1


@hot
def _set_staying_columns(search: Search, packed: Matrix, used: int, stays: int) -> None:
    clear(packed.staying_bits, 0, used * packed.stride)
    for at in range(stays):
        set_column(search, packed, packed.staying_bits, packed.stride, at, packed.columns[at])


@hot
def _rank_slots(search: Search, whole: Matrix, projection: Projection, row: int, first: int) -> int:
    """Items that rank above the row's are its candidates, ranked anew by their counts here."""
    packed, candidates, end = projection.matrix, search.candidates, first + 1
    for slot in range(1, packed.used):
        other = packed.rows[slot]
        packed.ranks[slot] = EARLIER
        if whole.ranks[other] > whole.ranks[row]:
            candidates[end] = candidate(slot, projection.counts[other] - projection.floor)
            end += 1
    sort_range(candidates, first + 1, end)
    for position in range(first, end):
        packed.ranks[slot_of(candidates[position])] = position
    return end
