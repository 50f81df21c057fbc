"""A depth-first walk over the closed itemsets of all the columns of a plan.

Each row is derived from its parent by EMAFCI's pair-test, and only by items that rank higher, so
each closed itemset is met once. Rows that are too rare, or that no step touches, are pruned.
"""

import numpy as np

from stream_miner.jit.bits import words_for
from stream_miner.jit.dialect import copy, hot, inline, subroutine
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.vectors import clear, count_shared, fill, intersect
from stream_miner.window.search.closure import close, join, shorten
from stream_miner.window.search.history import trace
from stream_miner.window.search.matrix import (
    EARLIER,
    Matrix,
    Search,
    bound_of,
    candidate,
    reserve_candidates,
    reserve_rows,
    set_moving_columns,
    shape,
    slot_of,
    width,
)
from stream_miner.window.search.projection import Projection, project
from stream_miner.window.search.pruning import is_wide, prune
from stream_miner.window.search.sparse_rows import list_holders, sparse_candidates
from stream_miner.window.store.budget import charge, spend


@subroutine
def run(search: Search) -> None:
    """Log what the plan's steps change, unless the search gives up or the budget runs out."""
    plan, table = search.plan, search.table
    columns = plan.stays + len(plan.leaving) + len(plan.arriving)
    if columns < plan.lowest:
        return
    rows = len(table.row_items)
    search.moving_only = plan.steps[0].next_move >= len(plan.steps)
    reserve_rows(search)
    whole = _whole_matrix(search)
    shorten(search, 0)
    if table.bit_rows < rows:
        list_holders(search)
    if spend(search.budget, rows):
        return

    end = _rank_items(search, whole, columns)
    projection, deeper_tests = Projection(), 0
    # The most frequent branch goes first, so that a rising threshold rises early.
    for position in range(end - 1, -1, -1):
        if search.gave_up or search.budget.stopped:
            return
        if bound_of(search.candidates[position]) < plan.lowest:
            continue
        matrix, first, last = whole, position, end
        sparse = slot_of(search.candidates[position]) >= table.bit_rows
        if sparse or _worth_packing(search, whole, position, end, deeper_tests):
            last = project(search, whole, projection, position, end)
            matrix, first = projection.matrix, end
        deeper_tests = _explore(search, matrix, first, last)


@subroutine
def _whole_matrix(search: Search) -> Matrix:
    plan, table = search.plan, search.table
    rows, first_word = len(table.row_items), table.first >> 6
    whole = Matrix()
    whole.used = table.bit_rows
    whole.rows = whole.slots = np.empty(rows, np.int32)
    whole.ranks = np.empty(rows, np.int32)
    for row in range(rows):
        whole.rows[row], whole.ranks[row] = row if row < table.bit_rows else 0, EARLIER
    whole.leaving, whole.arriving = plan.leaving, plan.arriving
    shape(whole, words_for(table.taken) - first_word)
    whole.staying_bits, whole.stride = table.rows[first_word:], len(table.live)
    whole.first_column = 64 * first_word
    whole.moving_bits = np.zeros(table.bit_rows * whole.moving_words, np.uint64)
    set_moving_columns(search, whole)
    clear(whole.moving_bits, 0, whole.moving_words)

    whole.stack = np.empty(search.depths * width(whole), np.uint64)
    fill(whole.stack, 0, len(plan.leaving))
    fill(whole.stack, whole.leaving_words, len(plan.arriving))
    copy(whole.stack[whole.moving_words :], plan.staying[first_word:], whole.staying_words)
    return whole


@hot
def _rank_items(search: Search, whole: Matrix, columns: int) -> int:
    """Make the root's candidates, sparse and then rarest first, and return how many there are."""
    sparse = listed = sparse_candidates(search)
    for row in range(1, search.table.bit_rows):
        search.candidates[listed] = candidate(row, 0)
        listed += whole.moving_words > 2 or not search.moving_only or _moves(whole, row)
    passed = _pair_tests(search, whole, 0, sparse, listed) - listed
    candidates = search.candidates
    copy(candidates[sparse:], candidates[listed:], passed)
    sort_range(candidates, 0, sparse)
    sort_range(candidates, sparse, sparse + passed)
    for position in range(sparse + passed):
        whole.ranks[slot_of(candidates[position])] = position
    if is_wide(search, passed, columns):
        return prune(search, whole, 0, EARLIER, sparse, sparse + passed)
    return sparse + passed


@inline
def _moves(whole: Matrix, row: int) -> bool:
    """Whether a row of one or two moving words has a bit in them."""
    bits, words = whole.moving_bits, whole.moving_words
    return words > 0 and bool(bits[np.uint64(row * words)] | bits[np.uint64((row + 1) * words - 1)])


@inline
def _worth_packing(search: Search, whole: Matrix, position: int, end: int, deeper: int) -> bool:
    """Compare rough costs in nanoseconds. The previous branch tells how deep this one will go."""
    table, later, moving = search.table, end - position - 1, whole.moving_words
    row, bound = slot_of(search.candidates[position]), bound_of(search.candidates[position])
    items = table.offsets[table.indexed] - table.offsets[table.first]
    length, tested = items / (table.indexed - table.first), later
    if search.moving_only:
        moves = count_shared(whole.stack, 0, whole.moving_bits, row * moving, moving)
        tested = min(later, int(moves * length))
    direct = later * (3 + moving / 6) + (tested + deeper) * (width(whole) - bound / 64) / 6
    return bool(direct > 300 + width(whole) + bound * (30 + 5 * length))


@hot
def _explore(search: Search, matrix: Matrix, first: int, end: int) -> int:
    """Search the branch of candidate `first`. Returns the pair-tests made below its first row."""
    levels, words, moving = search.levels, width(matrix), matrix.moving_words
    level = levels[0]
    level.start, level.next, level.end, level.length = first, first, end, 0
    depth = deeper_tests = 0
    budget, work = search.budget, 16 + words + search.table.longest // 16  # of one closure test
    while depth >= 0 and not search.gave_up:
        level = levels[np.uint64(depth)]
        if level.next < level.start:
            depth -= 1
            continue
        position = level.next
        level.next -= 1
        slot = slot_of(search.candidates[np.uint64(position)])
        bound = bound_of(search.candidates[np.uint64(position)])
        if bound < search.plan.lowest:
            continue
        if spend(budget, work):
            break

        stack, parent, at = matrix.stack, depth * words, (depth + 1) * words
        intersect(stack, at, parent, matrix.moving_bits, slot * moving, moving)
        bits, row_at = matrix.staying_bits, slot * matrix.stride
        stays = intersect(stack, at + moving, parent + moving, bits, row_at, words - moving)
        shorten(search, level.length)
        join(search, matrix.rows[np.uint64(slot)])
        rank = matrix.ranks[np.uint64(slot)]
        if close(search, matrix, depth + 1, rank, stays):
            deeper_tests += 2 + level.end - position if depth else 0
            depth += 1
            trace(search, matrix, depth, stays, level.length)
            below = levels[np.uint64(depth)]
            below.start, below.length = level.end, search.length
            below.end = _pair_tests(search, matrix, depth, position + 1, level.end)
            if is_wide(search, below.end - below.start, bound):
                below.end = prune(search, matrix, depth, rank, below.start, below.end)
            below.next = below.end - 1
    return deeper_tests


@hot
def _pair_tests(search: Search, matrix: Matrix, depth: int, first: int, end: int) -> int:
    """Test candidates `first:end` with a row. Copy those that pass to `end`; return their end."""
    reserve_candidates(search, 2 * end - first)
    candidates, members, rows = search.candidates, search.members, matrix.rows
    passed, lowest = end, search.plan.lowest
    charge(search.budget, (end - first) * (2 + width(matrix) // 2))
    for position in range(first, end):
        slot = slot_of(candidates[np.uint64(position)])
        if not members[np.uint64(rows[np.uint64(slot)])]:
            bound = pair_test(search, matrix, depth * width(matrix), slot)
            candidates[np.uint64(passed)] = candidate(slot, bound)
            passed += bound >= lowest
    return passed


@inline
def pair_test(search: Search, matrix: Matrix, at: int, slot: int) -> int:
    """A bound on the count of a vector and an item together; zero if no step can change it."""
    stack, bits = matrix.stack, matrix.moving_bits
    split, moving = matrix.leaving_words, matrix.moving_words
    leaves = count_shared(stack, at, bits, slot * moving, split)
    arrives = count_shared(stack, at + split, bits, slot * moving + split, moving - split)
    if search.moving_only and leaves + arrives == 0:
        return 0
    bits, row_at = matrix.staying_bits, slot * matrix.stride
    stays = count_shared(stack, at + moving, bits, row_at, matrix.staying_words)
    one_step = len(search.plan.steps) == 2
    return stays + (max(leaves, arrives) if one_step else leaves + arrives)
