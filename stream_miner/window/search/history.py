"""Follows one itemset through the steps of a plan, and logs each change to its row in the table."""

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Records, Words, hot, inline
from stream_miner.jit.vectors import count_between, count_shared, next_bit
from stream_miner.window.search.change_log import make_room
from stream_miner.window.search.closure import is_closed
from stream_miner.window.search.matrix import Matrix, Search, width
from stream_miner.window.search.plan import NEVER

_WASTE = 4  # rows visited for each one that matters, past which the search gives up
_MOST_FINDINGS = 1 << 22  # for a plan of several steps


@hot
def trace(search: Search, matrix: Matrix, depth: int, stays: int) -> None:
    """Visit each step at which the itemset's count changes, or a threshold that may matter."""
    plan, log, stack = search.plan, search.log, matrix.stack
    steps, leaving, arriving = plan.steps, matrix.leaving, matrix.arriving
    leaving_at = depth * width(matrix)
    arriving_at = leaving_at + matrix.leaving_words
    wanted = _is_wanted(search)
    _ensure_room(search)
    found, findings, lowest = log.found, log.findings, plan.lowest

    count = stays + count_shared(stack, leaving_at, stack, leaving_at, matrix.leaving_words)
    was = most = count if is_closed(search, 0) else 0
    leaver = next_bit(stack, leaving_at, 0, len(leaving))
    arriver = next_bit(stack, arriving_at, 0, len(arriving))
    step = 0
    while True:
        leaves, arrives = _step_of(leaving, leaver), _step_of(arriving, arriver)
        step = min(leaves, arrives, steps[step].next_move if count < plan.highest else NEVER)
        if step == NEVER:
            break
        if leaves == step:
            moved, leaver = _pass_run(leaving, stack, leaving_at, leaver)
            count -= moved
        if arrives == step:
            moved, arriver = _pass_run(arriving, stack, arriving_at, arriver)
            count += moved
        now = count if is_closed(search, step) else 0
        here = steps[np.uint64(step)]
        previous = was if was >= steps[np.uint64(step - 1)].min_count else 0
        current = now if now >= here.min_count else 0
        here.closed += int(current > 0) - int(previous > 0)
        here.near += int(now >= lowest) - int(was >= lowest)
        change = found[np.uint64(findings)]
        change.step, change.itemset = step, log.itemsets
        change.previous, change.count = previous, current
        findings += wanted & (previous != current)
        was, most = now, max(most, now)

    if findings > log.findings:
        log.findings = findings
        _log_itemset(search)
    if len(search.histogram):
        _raise_threshold(search, stays)
    else:
        _check_budget(search, most >= lowest)


@inline
def _step_of(moves: Records, position: int) -> int:
    return int(moves[np.uint64(position)].step) if position < len(moves) else NEVER


@inline
def _pass_run(moves: Records, stack: Words, at: int, position: int) -> tuple[int, int]:
    """How many of the vector's columns move at this one's step, and the next that moves later."""
    run_end = moves[np.uint64(position)].run_end
    moved = 1 if run_end == position + 1 else count_between(stack, at, position, run_end)
    return moved, next_bit(stack, at, run_end, len(moves))


@inline
def _is_wanted(search: Search) -> bool:
    wanted = search.parameters.wanted == 0
    if not wanted:
        for row in search.itemset[: search.length]:
            wanted |= search.table.row_items[row] < search.parameters.wanted
    return wanted and search.length >= search.parameters.min_length


@inline
def _ensure_room(search: Search) -> None:
    log, steps = search.log, len(search.plan.steps)
    full = log.itemsets == len(log.hashes) or log.findings + steps > len(log.found)
    if full or log.offsets[log.itemsets] + search.length > len(log.items):
        make_room(log, search.length, steps)


@inline
def _log_itemset(search: Search) -> None:
    log, row_items, name_hashes = search.log, search.table.row_items, search.name_hashes
    items, itemset, start = log.items, search.itemset, log.offsets[log.itemsets]
    hashed = ZERO
    for position in range(search.length):
        item = row_items[np.uint64(itemset[position])]
        items[np.uint64(start + position)] = item
        hashed += name_hashes[np.uint64(item)]
    log.hashes[log.itemsets] = hashed
    log.itemsets += 1
    log.offsets[log.itemsets] = start + search.length


@inline
def _check_budget(search: Search, useful: bool) -> None:
    """The union of the windows can have far more closed itemsets than any one of them."""
    search.visited += 1
    search.useful += useful
    wasteful = search.visited > _WASTE * (search.useful + search.allowance) + 256
    overfull = search.useful > 2 * (search.allowance + search.parameters.max_itemsets) + 256
    too_long = len(search.plan.steps) > 2 and search.log.findings > _MOST_FINDINGS
    search.gave_up = wasteful or overfull or too_long


@inline
def _raise_threshold(search: Search, count: int) -> None:
    search.visited += 1
    search.useful += 1
    search.histogram[count] += 1
    # The margin shows by how much the next lower count fails to fit, which later steps use.
    drop_levels(search, search.parameters.max_itemsets * 5 // 4 + 16)


@inline
def drop_levels(search: Search, limit: int) -> None:
    """Raise a listing's threshold until at most `limit` of the itemsets found so far reach it."""
    plan = search.plan
    while search.useful > limit:
        search.near = search.useful
        search.useful -= search.histogram[plan.lowest]
        plan.lowest += 1
        plan.steps[1].min_count = plan.lowest
