"""Items that are frequent, yet in so few columns of a large window that they are given no bits.

A low count in a window of a million can make 100,000 items frequent, whose rows would take
gigabytes. Their columns are listed for each search instead, and their branches are always packed.
"""

import numpy as np

from stream_miner.jit.bits import has_bit
from stream_miner.jit.dialect import Ints, Longs, Records, grown, hot, inline, subroutine
from stream_miner.jit.vectors import next_bit
from stream_miner.window.search.matrix import Matrix, Search, candidate, staying_column
from stream_miner.window.search.plan import MOVE, NEVER, mark_runs
from stream_miner.window.store.budget import charge, spend
from stream_miner.window.store.stored_items import item_at


@subroutine
def list_holders(search: Search) -> None:
    """List each sparse row's places: the leaving and arriving moves, then the table's columns."""
    starts = search.holder_starts = np.zeros(len(search.table.row_items) + 2, np.int64)
    _visit_holders(search, starts[2:], search.holders[:0])
    for row in range(2, len(starts)):
        starts[row] += starts[row - 1]
    search.holders = np.empty(starts[-1] + 1, np.int32)
    _visit_holders(search, starts[1:], search.holders)


@hot
def _visit_holders(search: Search, cursors: Longs, holders: Ints) -> None:
    """Advance a row's cursor for each of its places, and note the place if there is a list yet."""
    plan, table, row_of = search.plan, search.table, search.row_of
    moves, items = len(plan.leaving) + len(plan.arriving), (table.items, table.wide)
    for place in range(moves + table.taken):
        if place < len(plan.leaving):
            column = plan.leaving[place].column
        elif place < moves:
            column = plan.arriving[place - len(plan.leaving)].column
        elif has_bit(plan.staying, place - moves):
            column = place - moves
        else:
            continue
        start, end = table.offsets[column], table.offsets[column + 1]
        if spend(search.budget, end - start + 1):
            return
        for position in range(start, end):
            row = row_of[np.uint64(item_at(items, position))]
            if row >= table.bit_rows:
                if len(holders):
                    holders[cursors[row]] = place
                cursors[row] += 1


@inline
def holder_count(search: Search, row: int) -> int:
    return int(search.holder_starts[row + 1] - search.holder_starts[row])


@hot
def sparse_candidates(search: Search) -> int:
    """Put the sparse rows that a step can change first among the candidates. Returns how many."""
    plan, listed = search.plan, 0
    for row in range(search.table.bit_rows, len(search.table.row_items)):
        count, first = holder_count(search, row), search.holders[search.holder_starts[row]]
        moves = first < len(plan.leaving) + len(plan.arriving)
        search.candidates[listed] = candidate(row, count)
        listed += count >= plan.lowest and (moves or not search.moving_only)
    return listed


@subroutine
def unpack_holders(search: Search, row: int, packed: Matrix) -> int:
    """Give a matrix the columns of a sparse row. Returns how many of them stay."""
    plan = search.plan
    places = search.holders[search.holder_starts[row] : search.holder_starts[row + 1]]
    packed.leaving = _moves_at(plan.leaving, places, 0)
    places = places[len(packed.leaving) :]
    packed.arriving = _moves_at(plan.arriving, places, len(plan.leaving))
    places = places[len(packed.arriving) :]
    if len(places) > len(packed.columns):
        packed.columns = grown(packed.columns, len(places))
    for at, place in enumerate(places):
        packed.columns[at] = place - len(plan.leaving) - len(plan.arriving)
    return len(places)


@subroutine
def _moves_at(moves: Records, places: Ints, first: int) -> Records:
    kept, size = np.empty(len(places), MOVE), 0
    while size < len(places) and places[size] - first < len(moves):
        kept[size] = moves[places[size] - first]
        size += 1
    mark_runs(kept[:size])
    return kept[:size]


@hot
def covered_steps_by_reading(search: Search, matrix: Matrix, at: int, item: int) -> tuple[int, int]:
    """The steps at which a sparse item is in every column of a vector, found in their items."""
    stack, bits = matrix.stack, 64 * matrix.staying_words
    position = next_bit(stack, at + matrix.moving_words, 0, bits)
    while position < bits:
        if not _holds(search, staying_column(matrix, position), item):
            return 0, 0
        position = next_bit(stack, at + matrix.moving_words, position + 1, bits)
    start, end = 0, NEVER
    position = next_bit(stack, at, 0, len(matrix.leaving))
    while position < len(matrix.leaving):
        if not _holds(search, matrix.leaving[position].column, item):
            start = matrix.leaving[position].step
        position = next_bit(stack, at, position + 1, len(matrix.leaving))
    position = next_bit(stack, at + matrix.leaving_words, 0, len(matrix.arriving))
    while position < len(matrix.arriving) and end == NEVER:
        if not _holds(search, matrix.arriving[position].column, item):
            end = matrix.arriving[position].step
        position = next_bit(stack, at + matrix.leaving_words, position + 1, len(matrix.arriving))
    return start, end


@hot
def _holds(search: Search, column: int, item: int) -> bool:
    table, held = search.table, False
    charge(search.budget, table.offsets[column + 1] - table.offsets[column])
    for position in range(table.offsets[column], table.offsets[column + 1]):
        held |= item_at((table.items, table.wide), position) == item
    return held
