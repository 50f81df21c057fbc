"""The delta kernel: a depth-first walk over the closed itemsets of all the columns of a plan.

Each row is derived from its parent by a pair-test, and only by items that rank higher, so each
closed itemset is met once. Rows that are too rare, or that no step touches, are pruned.
"""

import numpy as np

from stream_miner.arrays.bits import words_for
from stream_miner.arrays.jit import copy, grown, hot, inline, subroutine
from stream_miner.window.closure import close, join, shorten
from stream_miner.window.history import trace
from stream_miner.window.matrix import (
    CANDIDATE,
    EARLIER,
    ECLIPSE,
    LEVEL,
    Matrix,
    Search,
    put_candidate,
    set_moving_columns,
    shape,
    sort_by_bound,
    width,
)
from stream_miner.window.projection import Projection, project
from stream_miner.window.scarce import list_holders, scarce_candidates
from stream_miner.window.vectors import clear, count_shared, fill, intersect


@subroutine
def run(search: Search) -> None:
    """Log what the plan's steps change, unless the search gives up."""
    plan, table = search.plan, search.table
    columns = plan.stays + len(plan.leaving) + len(plan.arriving)
    if columns < plan.lowest:
        return
    rows = len(table.row_items)
    search.moving_only = plan.steps[0].next_move >= len(plan.steps)
    search.levels = np.empty(min(rows, table.longest) + 2, LEVEL)
    search.candidates = np.empty(4 * rows, CANDIDATE)
    search.itemset = np.empty(rows, np.int32)
    search.members = np.zeros(rows, np.bool_)
    search.eclipses = np.empty(2 * rows, ECLIPSE)
    whole = _whole_matrix(search)
    if table.dense < rows:
        list_holders(search)

    end = _rank_items(search, whole)
    projection, deeper_tests = Projection(), 0
    # The most frequent branch goes first, so that a rising threshold rises early.
    for position in range(end - 1, -1, -1):
        candidate = search.candidates[position]
        if search.gave_up or candidate.bound < plan.lowest:
            continue
        shorten(search, 0)
        matrix, first, last = whole, position, end
        if candidate.slot >= table.dense or _worth_packing(
            search, whole, position, end, deeper_tests
        ):
            last = project(search, whole, projection, position, end)
            matrix, first = projection.matrix, end
        deeper_tests = _explore(search, matrix, first, last)


@subroutine
def _whole_matrix(search: Search) -> Matrix:
    plan, table = search.plan, search.table
    rows, first_word = len(table.row_items), table.first >> 6
    whole = Matrix()
    whole.rows = whole.slots = np.empty(rows, np.int32)
    whole.ranks = np.empty(rows, np.int32)
    for row in range(rows):
        whole.rows[row], whole.ranks[row] = row if row < table.dense else 0, EARLIER
    whole.leaving, whole.arriving = plan.leaving, plan.arriving
    shape(whole, words_for(table.taken) - first_word)
    whole.staying_bits, whole.stride = table.rows[first_word:], len(table.live)
    whole.first_column = 64 * first_word
    whole.moving_bits = np.zeros(table.dense * whole.moving_words, np.uint64)
    set_moving_columns(search, whole)
    clear(whole.moving_bits, 0, whole.moving_words)

    whole.stack = np.empty(len(search.levels) * width(whole), np.uint64)
    fill(whole.stack, 0, len(plan.leaving))
    fill(whole.stack, whole.leaving_words, len(plan.arriving))
    copy(whole.stack[whole.moving_words :], plan.staying[first_word:], whole.staying_words)
    return whole


@hot
def _rank_items(search: Search, whole: Matrix) -> int:
    """Make the root's candidates, scarce and then rarest first, and return how many there are."""
    scarce = listed = scarce_candidates(search)
    for row in range(1, search.table.dense):
        put_candidate(search.candidates, listed, row, 0, 0)
        listed += whole.moving_words > 2 or not search.moving_only or _moves(whole, row)
    passed = _pair_tests(search, whole, 0, scarce, listed) - listed
    candidates = search.candidates
    copy(candidates[scarce:], candidates[listed:], passed)
    sort_by_bound(candidates[:scarce])
    sort_by_bound(candidates[scarce : scarce + passed])
    for position in range(scarce + passed):
        whole.ranks[candidates[position].slot] = position
    return scarce + passed


@inline
def _moves(whole: Matrix, row: int) -> bool:
    """Whether a row of one or two moving words has a bit in them."""
    bits, words = whole.moving_bits, whole.moving_words
    return words > 0 and bool(bits[np.uint64(row * words)] | bits[np.uint64((row + 1) * words - 1)])


@inline
def _worth_packing(search: Search, whole: Matrix, position: int, end: int, deeper: int) -> bool:
    """Compare rough costs in nanoseconds. The previous branch tells how deep this one will go."""
    table, candidate, later = search.table, search.candidates[position], end - position - 1
    length = (table.offsets[table.indexed] - table.offsets[table.first]) / (
        table.indexed - table.first
    )
    tested = later
    if search.moving_only:
        tested = min(later, (candidate.bound - candidate.stays + 1) * length)
    saved_words = width(whole) - candidate.bound / 64
    direct = later * (3 + whole.moving_words / 6) + (tested + deeper) * saved_words / 6
    return bool(direct > 300 + width(whole) + candidate.bound * (12 + 2 * length))


@hot
def _explore(search: Search, matrix: Matrix, first: int, end: int) -> int:
    """Search the branch of candidate `first`. Returns the pair-tests made below its first row."""
    levels, words, moving = search.levels, width(matrix), matrix.moving_words
    level = levels[0]
    level.start, level.next, level.end, level.length = first, first, end, search.length
    depth = deeper_tests = 0
    while depth >= 0 and not search.gave_up:
        level = levels[np.uint64(depth)]
        if level.next < level.start:
            depth -= 1
            continue
        position = level.next
        level.next -= 1
        candidate = search.candidates[np.uint64(position)]
        slot, stays = candidate.slot, candidate.stays
        if candidate.bound < search.plan.lowest:
            continue

        stack, parent, at = matrix.stack, depth * words, (depth + 1) * words
        intersect(stack, at, parent, matrix.moving_bits, slot * moving, moving)
        bits, row_at = matrix.staying_bits, slot * matrix.stride
        intersect(stack, at + moving, parent + moving, bits, row_at, matrix.staying_words)
        shorten(search, level.length)
        join(search, matrix.rows[np.uint64(slot)])
        if close(search, matrix, depth + 1, matrix.ranks[np.uint64(slot)], stays):
            deeper_tests += 2 + level.end - position if depth else 0
            depth += 1
            trace(search, matrix, depth, stays)
            below = levels[np.uint64(depth)]
            below.start, below.length = level.end, search.length
            below.end = _pair_tests(search, matrix, depth, position + 1, level.end)
            below.next = below.end - 1
    return deeper_tests


@hot
def _pair_tests(search: Search, matrix: Matrix, depth: int, first: int, end: int) -> int:
    """Test candidates `first:end` with a row. Those that pass follow them, up to the result."""
    if 2 * end - first > len(search.candidates):
        _grow_candidates(search, 2 * end - first)
    candidates, members, rows, lowest = (
        search.candidates,
        search.members,
        matrix.rows,
        search.plan.lowest,
    )
    passed = end
    for position in range(first, end):
        slot = candidates[np.uint64(position)].slot
        if not members[np.uint64(rows[np.uint64(slot)])]:
            stays, bound = pair_test(search, matrix, depth * width(matrix), slot)
            put_candidate(candidates, passed, slot, stays, bound)
            passed += bound >= lowest
    return passed


@inline
def pair_test(search: Search, matrix: Matrix, at: int, slot: int) -> tuple[int, int]:
    """The staying columns that a vector shares with an item, and a bound on their count."""
    stack, bits, split, moving = (
        matrix.stack,
        matrix.moving_bits,
        matrix.leaving_words,
        matrix.moving_words,
    )
    leaves = count_shared(stack, at, bits, slot * moving, split)
    arrives = count_shared(stack, at + split, bits, slot * moving + split, moving - split)
    if search.moving_only and leaves + arrives == 0:
        return 0, 0
    bits, row_at = matrix.staying_bits, slot * matrix.stride
    stays = count_shared(stack, at + moving, bits, row_at, matrix.staying_words)
    return stays, stays + (
        max(leaves, arrives) if len(search.plan.steps) == 2 else leaves + arrives
    )


@subroutine
def _grow_candidates(search: Search, needed: int) -> None:
    search.candidates = grown(search.candidates, needed)
