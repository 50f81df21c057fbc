"""The walk for one step in which only a few baskets move, as when a program adds one.

It finds what walk.py would, with nothing to set up for each item of the window. Only the items of
the moving baskets are candidates, and one word has a bit for each of those baskets.
"""

import numpy as np

from stream_miner.jit.bits import ALL, ONE, ZERO, bit, popcount, trailing_zeros, words_for
from stream_miner.jit.blocks import BLOCK, count_both, intersect, new_blocks
from stream_miner.jit.dialect import Words, copy, hot, inline, subroutine
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import NO_BIT, clear
from stream_miner.window.search.closure import join, shorten
from stream_miner.window.search.history import trace_one_step
from stream_miner.window.search.matrix import (
    Matrix,
    Search,
    bound_of,
    candidate,
    reserve_candidates,
    reserve_rows,
    slot_of,
)
from stream_miner.window.search.plan import Plan
from stream_miner.window.search.pruning import is_wide
from stream_miner.window.search.witness import (
    MOST_ITEMS,
    WATCH,
    Witness,
    choose_witness,
    covering_row,
    suspects,
)
from stream_miner.window.store.budget import spend
from stream_miner.window.store.bvtable import NO_ROW
from stream_miner.window.store.stored_items import item_at

_WIDE_TOLERANCE = 4  # a failed closure test costs so much less here that pruning pays only later


@struct
class ShortWalk:
    """Its arrays are kept from one step to the next."""

    leaving: np.uint64  # the bits of the moving columns that leave. The others arrive
    moves_by_row: Words  # the moving columns that hold an item. All zero between walks
    moves_by_depth: Words  # and those that hold an itemset
    staying: Matrix  # of the staying columns alone, with each row in the slot of its own number
    witness: Witness


@subroutine
def new_short_walk() -> ShortWalk:
    walk = ShortWalk()
    walk.staying, walk.witness = Matrix(), Witness()
    return walk


@inline
def is_short(plan: Plan) -> bool:
    """One step at a steady count, which no itemset reaches without a staying column."""
    leaving, arriving = len(plan.leaving), len(plan.arriving)
    steady = len(plan.steps) == 2 and plan.steps[0].min_count == plan.steps[1].min_count
    few = leaving + arriving < 64 and max(leaving, arriving) < plan.lowest
    return steady and few and plan.stays > 0


@subroutine
def run(search: Search, walk: ShortWalk) -> None:
    """Log what the step changes. Gives up on sparse rows and wide baskets, which suit walk.py."""
    rows = len(search.table.row_items)
    search.gave_up = search.table.bit_rows < rows
    if search.gave_up:
        return
    reserve_rows(search)
    if rows > len(walk.moves_by_row):
        walk.moves_by_row = np.zeros(rows, np.uint64)
        walk.moves_by_depth, walk.witness.watches = np.empty(rows, np.uint64), np.empty(rows, WATCH)
    listed = _list_moving_rows(search, walk)
    search.gave_up = is_wide(search, listed // _WIDE_TOLERANCE, search.plan.lowest)
    if not search.gave_up:
        _lay_out(search, walk.staying, min(listed + 1, search.depths))
        _explore(search, walk, listed)
    for position in range(listed):
        walk.moves_by_row[slot_of(search.candidates[position])] = ZERO


@subroutine
def _lay_out(search: Search, matrix: Matrix, depths: int) -> None:
    """Vectors are whole blocks. Past the table's last column they are zero, whatever rows hold."""
    table, first_word = search.table, search.table.first >> 6
    matrix.staying_bits, matrix.stride = table.rows[first_word:], len(table.live)
    words = words_for(table.taken) - first_word
    matrix.first_column, matrix.staying_words = 64 * first_word, (words + BLOCK - 1) & -BLOCK
    if depths * matrix.staying_words > len(matrix.stack):
        matrix.stack = new_blocks(2 * depths * matrix.staying_words)
    clear(matrix.stack, matrix.staying_words - BLOCK, BLOCK)
    copy(matrix.stack, search.plan.staying[first_word:], words)


@hot
def _list_moving_rows(search: Search, walk: ShortWalk) -> int:
    """Make the items of the moving columns the first candidates, and return how many there are."""
    leaving, arriving, table = search.plan.leaving, search.plan.arriving, search.table
    moves, row_of, items, listed = walk.moves_by_row, search.row_of, (table.items, table.wide), 0
    walk.leaving = bit(len(leaving)) - ONE
    for at in range(len(leaving) + len(arriving)):
        column = leaving[at].column if at < len(leaving) else arriving[at - len(leaving)].column
        for position in range(table.offsets[column], table.offsets[column + 1]):
            row = row_of[np.uint64(item_at(items, position))]
            if row != NO_ROW:
                if not moves[row]:
                    search.candidates[listed] = candidate(row, 0)
                    listed += 1
                moves[row] |= bit(at)
    return listed


@hot
def _explore(search: Search, walk: ShortWalk, moving_rows: int) -> None:
    levels, words, depth = search.levels, walk.staying.staying_words, 0
    shorten(search, 0)
    walk.moves_by_depth[0], walk.witness.position = ALL, NO_BIT
    _pair_tests(search, walk, 0, 0, moving_rows)
    while depth >= 0 and not search.gave_up:
        level = levels[np.uint64(depth)]
        if level.next == level.end:
            depth -= 1
            continue
        if spend(search.budget, words * (level.end - level.next) + 16):
            break
        chosen = search.candidates[np.uint64(level.next)]
        row, level.next = slot_of(chosen), level.next + 1
        moves = _descend(walk, depth, row)
        shorten(search, level.length)
        join(search, row)
        unique, closed_before, closed_after = _close(search, walk, depth + 1, level.next, level.end)
        if unique:
            leaves, arrives = _count_moves(walk, moves)
            stays = bound_of(chosen) - max(leaves, arrives)
            before, after = closed_before * (stays + leaves), closed_after * (stays + arrives)
            trace_one_step(search, before, after, level.length)
            if level.next < level.end:
                depth += 1
                _pair_tests(search, walk, depth, level.next, level.end)


@inline
def _descend(walk: ShortWalk, depth: int, row: int) -> np.uint64:
    """Put what this depth's columns share with a row at the next depth. Returns the moving ones."""
    stack, rows, words = walk.staying.stack, walk.staying.staying_bits, walk.staying.staying_words
    at = depth * words
    intersect((stack, at + words), (stack, at), (rows, row * walk.staying.stride), words)
    moves: np.uint64 = walk.moves_by_depth[np.uint64(depth)] & walk.moves_by_row[np.uint64(row)]
    walk.moves_by_depth[np.uint64(depth + 1)] = moves
    return moves


@inline
def _count_moves(walk: ShortWalk, moves: np.uint64) -> tuple[int, int]:
    return popcount(moves & walk.leaving), popcount(moves & ~walk.leaving)


@hot
def _pair_tests(search: Search, walk: ShortWalk, depth: int, first: int, end: int) -> None:
    """Make a level, rarest first, of those of the candidates `first:end` that pass."""
    reserve_candidates(search, 2 * end - first)
    candidates, members, moves_by_row = search.candidates, search.members, walk.moves_by_row
    stack, rows, words = walk.staying.stack, walk.staying.staying_bits, walk.staying.staying_words
    own_moves, stride = walk.moves_by_depth[np.uint64(depth)], walk.staying.stride
    passed, lowest = end, search.plan.lowest
    for position in range(first, end):
        row = slot_of(candidates[np.uint64(position)])
        moves = own_moves & moves_by_row[np.uint64(row)]
        if (moves != ZERO) & (not members[np.uint64(row)]):
            leaves, arrives = _count_moves(walk, moves)
            stays = count_both((stack, depth * words), (rows, row * stride), words)
            if stays + max(leaves, arrives) >= lowest:
                candidates[np.uint64(passed)] = candidate(row, stays + max(leaves, arrives))
                passed += 1
    sort_range(candidates, end, passed)
    level = search.levels[np.uint64(depth)]
    level.next, level.end, level.length = end, passed, search.length


@inline
def _close(
    search: Search, walk: ShortWalk, depth: int, first: int, end: int
) -> tuple[bool, bool, bool]:
    """Add every item that covers the vector, which must be among the candidates `first:end`.

    Returns False first if one is not, since another branch then has this itemset. The other two
    say whether the itemset is closed before the step, and after it.
    """
    matrix, witness, at = walk.staying, walk.witness, depth * walk.staying.staying_words
    closed_before = closed_after = True
    choose_witness(search, matrix, witness, at)
    for tried in range(0, witness.items, MOST_ITEMS):
        found = suspects(search, matrix, witness, at, tried)
        while found:
            row = covering_row(matrix, witness, at, tried + trailing_zeros(found))
            found &= found - ONE
            if row == NO_ROW:
                continue
            lacking = walk.moves_by_depth[np.uint64(depth)] & ~walk.moves_by_row[np.uint64(row)]
            if lacking:
                closed_before &= (lacking & walk.leaving) != ZERO
                closed_after &= (lacking & ~walk.leaving) != ZERO
            elif _is_among(search, row, first, end):
                join(search, row)
            else:
                return False, False, False
    return True, closed_before, closed_after


@inline
def _is_among(search: Search, row: int, first: int, end: int) -> bool:
    for position in range(first, end):
        if slot_of(search.candidates[np.uint64(position)]) == row:
            return True
    return False
