"""Takes a window through its steps: by one search over their changes, or else by mining afresh."""

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Longs, inline, subroutine
from stream_miner.window.search import walk as delta_search
from stream_miner.window.search.change_log import ChangeLog
from stream_miner.window.search.history import drop_levels
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.plan import NEVER, Plan, plan_listing, plan_steps
from stream_miner.window.search.publish import file_findings, report, subtract
from stream_miner.window.store.bvtable import drop_rows, ensure_rows, point_at, reserve
from stream_miner.window.store.policy import slide_to
from stream_miner.window.store.state import KeyWindow, base_count, seq_of
from stream_miner.window.store.window_store import WindowStore

_FINDINGS_A_SEARCH = 1 << 17  # so that they are still in the processor's cache when sorted


@subroutine
def advance(
    miner: WindowStore, window: KeyWindow, seqs: Longs, log: ChangeLog, afresh: bool
) -> int:
    """Take one or more of the steps that end at these seqs, and return how many.

    With `afresh`, the table is taken to be empty before the step, so all of it is reported.
    """
    point_at(miner.index, window.table.row_items)
    window.work = 0
    steps = 0
    if afresh:
        window.total, window.digest = 0, ZERO
    elif window.reach and window.size:
        steps = _by_changes(miner, window, seqs[: _steps_to_plan(window, seqs)], log)
    if steps == 0:
        _by_mining(miner, window, seqs[0], log)
        steps = 1
    return steps


@inline
def _steps_to_plan(window: KeyWindow, seqs: Longs) -> int:
    """The further the windows drift apart, the more itemsets of their union are in none."""
    steps, most = 1, min(len(seqs), window.reach)
    while steps < most and seqs[steps] - seq_of(window) <= window.size // 4:
        steps += 1
    return steps


@subroutine
def _search(miner: WindowStore, window: KeyWindow, plan: Plan, log: ChangeLog) -> Search:
    thrift = (miner.parameters.free_words, miner.parameters.sparsity)
    ensure_rows(window.table, miner.index, plan.steps[-1].end, plan.lowest, thrift)
    search = Search()
    search.table, search.row_of, search.parameters = (
        window.table,
        miner.index.row_of,
        miner.parameters,
    )
    search.name_hashes, search.plan, search.log = miner.names.hashes, plan, log
    search.allowance = window.closed
    if plan.highest == NEVER:  # a listing
        search.histogram = np.zeros(window.size + 1, np.int64)
    delta_search.run(search)
    window.work += search.visited
    return search


@subroutine
def _by_changes(miner: WindowStore, window: KeyWindow, seqs: Longs, log: ChangeLog) -> int:
    """Take the steps that one search can vouch for, which may be none."""
    parameters, itemsets = miner.parameters, log.itemsets
    while True:
        plan = plan_steps(window, parameters, seqs)
        planned = len(plan.steps) - 1
        # Between counts that are far apart, the search would have to go down to the lower one.
        if planned == 0 or plan.stays == 0 or 2 * plan.highest > 3 * plan.lowest + 4:
            return 0
        if not _search(miner, window, plan, log).gave_up:
            break
        log.itemsets, log.findings = itemsets, 0
        if planned == 1:
            return 0
        window.reach = (planned + 3) // 4
        seqs = seqs[: window.reach]

    steps = _within_limit(plan, window, parameters.max_itemsets)
    if steps < planned:
        window.reach = max(steps, 1)
    elif planned == window.reach or log.findings > _FINDINGS_A_SEARCH:
        window.reach = max(min(2 * planned, planned * _FINDINGS_A_SEARCH // (log.findings + 1)), 1)
    bounds = file_findings(log, window, parameters, steps)
    for step in range(1, steps + 1):
        before = (window.size, window.min_count, window.limited)
        slide_to(window, parameters, miner.index, plan.steps[step].end)
        window.min_count = plan.steps[step].min_count
        window.closed += plan.steps[step].closed
        window.near += plan.steps[step].near
        report(log, window, parameters, bounds[3 * step - 3 :], before)
    return steps


@inline
def _within_limit(plan: Plan, window: KeyWindow, max_itemsets: int) -> int:
    """How many steps have the planned count: their table fits, and at one lower would not."""
    closed, near = window.closed, window.near
    for step in range(1, len(plan.steps)):
        closed += plan.steps[step].closed
        near += plan.steps[step].near
        if closed > max_itemsets or (window.limited and near <= max_itemsets):
            return step - 1
    return len(plan.steps) - 1


@subroutine
def _by_mining(miner: WindowStore, window: KeyWindow, seq: int, log: ChangeLog) -> None:
    """List the table before the step and after it, and report the difference."""
    parameters, table = miner.parameters, window.table
    before = (window.size, window.min_count, window.limited)
    arrivals = seq - seq_of(window)
    if window.total:
        _search(miner, window, plan_listing(window, window.min_count), log)
    itemsets, old_end = log.itemsets, log.findings
    slide_to(window, parameters, miner.index, seq - table.base)
    reserve(table, 0, 0)

    # A limited window's count mostly moves little, and a search from far below it is slow.
    base = base_count(parameters, window.size)
    gap = min(arrivals, window.min_count // 16) + 1
    while True:
        start = max(base, window.min_count - gap) if window.limited else base
        search = _search(miner, window, plan_listing(window, start), log)
        drop_levels(search, parameters.max_itemsets)
        if search.plan.lowest > start or start == base:
            break
        log.itemsets, log.findings = itemsets, old_end
        gap *= 4

    if search.plan.lowest > 2 * start:
        drop_rows(table)  # most of them are of no more use
    restless = window.limited and search.plan.lowest != window.min_count
    window.min_count, window.limited = search.plan.lowest, search.plan.lowest > base
    window.closed, window.near = search.useful, search.near
    window.reach = 0 if restless and window.limited else max(window.reach, 1)
    subtract(log, old_end, window.min_count, miner.names.size)
    report(log, window, parameters, file_findings(log, window, parameters, 1), before)
