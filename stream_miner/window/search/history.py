"""Follows one itemset through the steps of a plan, and logs each change to its row in the table."""

from typing import Any

import numpy as np

from stream_miner.jit.dialect import Records, Words, hot, inline
from stream_miner.jit.vectors import count_between, count_shared, next_bit
from stream_miner.window.search.change_log import make_room
from stream_miner.window.search.closure import is_closed
from stream_miner.window.search.limits import count_in_listing, is_hopeless
from stream_miner.window.search.matrix import Matrix, Search, width
from stream_miner.window.search.plan import NEVER


@hot
def trace(search: Search, matrix: Matrix, depth: int, stays: int, inherited: int) -> None:
    """Visit each step at which the itemset's count changes, or a threshold that may matter.

    `stays` of its columns do not move, and its first `inherited` items are its parent's.
    """
    plan, log, stack = search.plan, search.log, matrix.stack
    steps, leaving, arriving = plan.steps, matrix.leaving, matrix.arriving
    leaving_at = depth * width(matrix)
    arriving_at = leaving_at + matrix.leaving_words
    wanted = _is_wanted(search)
    _ensure_room(search)
    found, findings, lowest = log.found, log.findings, plan.lowest

    count = stays + count_shared(stack, leaving_at, stack, leaving_at, matrix.leaving_words)
    was = most = count if is_closed(search, 0) else 0
    next_leaving = next_bit(stack, leaving_at, 0, len(leaving))
    next_arriving = next_bit(stack, arriving_at, 0, len(arriving))
    step, name_bytes = 0, _measure(search, inherited)
    while True:
        leaves, arrives = _step_of(leaving, next_leaving), _step_of(arriving, next_arriving)
        step = min(leaves, arrives, steps[step].next_move if count < plan.highest else NEVER)
        if step == NEVER:
            break
        if leaves == step:
            moved, next_leaving = _pass_run(leaving, stack, leaving_at, next_leaving)
            count -= moved
        if arrives == step:
            moved, next_arriving = _pass_run(arriving, stack, arriving_at, next_arriving)
            count += moved
        now = count if is_closed(search, step) else 0
        change = found[np.uint64(findings)]
        change.itemset = log.itemsets
        findings += wanted & _note_change(steps, step, change, was, now, lowest, name_bytes)
        was, most = now, max(most, now)

    _finish(search, findings, most, name_bytes)
    if search.listing:
        count_in_listing(search, stays, name_bytes)
    else:
        search.gave_up = is_hopeless(search)


@inline
def trace_one_step(search: Search, was: int, now: int, inherited: int) -> None:
    """As `trace`, given the count before a plan's only step and after it: zero where not closed."""
    plan, log = search.plan, search.log
    _ensure_room(search)
    change, name_bytes = log.found[np.uint64(log.findings)], _measure(search, inherited)
    change.itemset = log.itemsets
    changed = _note_change(plan.steps, 1, change, was, now, plan.lowest, name_bytes)
    _finish(search, log.findings + (changed & _is_wanted(search)), max(was, now), name_bytes)
    search.gave_up = is_hopeless(search)


@inline
def _note_change(
    steps: Records, step: int, change: Any, was: int, now: int, lowest: int, name_bytes: int
) -> bool:
    """Fill in a change's counts, and add to its step's growth. Returns whether they differ."""
    here = steps[np.uint64(step)]
    previous = was if was >= steps[np.uint64(step - 1)].min_count else 0
    current = now if now >= here.min_count else 0
    growth = int(current > 0) - int(previous > 0)
    growth_below = int(now >= lowest) - int(was >= lowest)
    if growth | growth_below:
        here.closed += growth
        here.table_bytes += growth * name_bytes
        here.closed_below += growth_below
        here.bytes_below += growth_below * name_bytes
    change.step, change.previous, change.count = step, previous, current
    return previous != current


@inline
def _finish(search: Search, findings: int, highest_count: int, name_bytes: int) -> None:
    """Keep the findings up to this one, with their itemset, and count that itemset as visited."""
    log, useful = search.log, highest_count >= search.plan.lowest
    if findings > log.findings:
        search.logged_bytes += (findings - log.findings) * name_bytes
        log.findings = findings
        _log_itemset(search)
    search.visited += 1
    search.useful += useful
    search.useful_bytes += useful * name_bytes


@inline
def _measure(search: Search, inherited: int) -> int:
    """Fill in the prefixes that the itemset's parent lacks. Returns the size of all its names."""
    prefixes, row_items, offsets = search.prefixes, search.table.row_items, search.name_offsets
    name_bytes, hashed = prefixes[inherited].name_bytes, prefixes[inherited].hash
    for position in range(inherited, search.length):
        item = row_items[np.uint64(search.itemset[np.uint64(position)])]
        name_bytes += offsets[np.uint64(item + 1)] - offsets[np.uint64(item)]
        hashed += search.name_hashes[np.uint64(item)]
        prefix = prefixes[np.uint64(position + 1)]
        prefix.item, prefix.name_bytes, prefix.hash = item, name_bytes, hashed
    return int(name_bytes)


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
    log, prefixes = search.log, search.prefixes
    items, start = log.items, log.offsets[log.itemsets]
    for position in range(search.length):
        items[np.uint64(start + position)] = prefixes[np.uint64(position + 1)].item
    log.hashes[log.itemsets] = prefixes[search.length].hash
    log.itemsets += 1
    log.offsets[log.itemsets] = start + search.length
