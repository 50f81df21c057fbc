"""Takes a window through its steps: by one search over their changes, or else by mining afresh.

A key changes only after its search is over. So a search that is stopped leaves it as it was.
"""

from stream_miner.jit.dialect import Longs, inline, subroutine
from stream_miner.window.key_state import UNKNOWN_SIZE
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.plan import Plan, plan_steps
from stream_miner.window.search.publish import file_findings, report
from stream_miner.window.search.remining import by_mining, turns_over
from stream_miner.window.search.starting import run_search
from stream_miner.window.store.budget import spend
from stream_miner.window.store.bvtable import point_at
from stream_miner.window.store.parameters import Parameters, within_limits
from stream_miner.window.store.policy import slide_to
from stream_miner.window.store.state import KeyWindow, Summary
from stream_miner.window.store.window_store import WindowStore

_FINDINGS_A_SEARCH = 1 << 17  # so that they are still in the processor's cache when sorted
_BYTES_A_FINDING = 128  # longer names count as several findings


@subroutine
def advance(store: WindowStore, slot: int, seqs: Longs, search: Search, restate: bool) -> int:
    """Take one or more of the steps that end at these seqs, or none if the budget runs out.

    Returns how many. To `restate` is to take the table as empty before, so all of it is reported.
    """
    window, summary, log = store.windows[slot], store.summaries[slot], search.log
    itemsets = log.itemsets
    point_at(store.index, window.table.row_items)
    summary.work = steps = 0
    if may_search_changes(summary) and not (restate or turns_over(store, slot, seqs[0])):
        steps = _by_changes(store, window, summary, seqs[: _steps_to_plan(summary, seqs)], search)
    if steps == 0 and not spend(store.budget, 256):
        log.itemsets, log.findings = itemsets, 0
        steps = by_mining(store, slot, seqs[0], search, restate)
    if steps == 0:
        log.itemsets, log.findings = itemsets, 0
    return steps


@inline
def may_search_changes(summary: Summary) -> bool:
    measured = summary.table_bytes != UNKNOWN_SIZE
    return bool(summary.plan_length > 0 and summary.size > 0 and measured)


@inline
def _steps_to_plan(summary: Summary, seqs: Longs) -> int:
    """The further the windows drift apart, the more itemsets of their union are in none."""
    steps, most = 1, min(len(seqs), summary.plan_length)
    while steps < most and seqs[steps] - summary.seq <= summary.size // 4:
        steps += 1
    return steps


@inline
def seek_changes(search: Search, summary: Summary) -> None:
    """Make this a search for changes, which gives up if it finds far more than a table holds."""
    search.listing, search.closed_before = False, summary.closed
    search.most_useful = 2 * (summary.closed + search.parameters.max_itemsets) + 256
    search.most_bytes = 2 * summary.table_bytes + search.parameters.max_table_bytes + 4096


@subroutine
def _by_changes(
    store: WindowStore, window: KeyWindow, summary: Summary, seqs: Longs, search: Search
) -> int:
    """Take the steps that one search can vouch for, which may be none."""
    parameters, log = store.parameters, search.log
    itemsets = log.itemsets
    seek_changes(search, summary)
    while True:
        plan = plan_steps(window, summary, parameters, seqs)
        planned = len(plan.steps) - 1
        # Between counts that are far apart, the search would have to go down to the lower one.
        if planned == 0 or plan.stays == 0 or 2 * plan.highest > 3 * plan.lowest + 4:
            return 0
        run_search(store, search, window.table, plan, summary)
        if not (search.gave_up or store.budget.stopped):
            return take_planned_steps(store, window, summary, search)
        log.itemsets, log.findings = itemsets, 0
        if planned > 1:
            summary.plan_length = (planned + 3) // 4
        if planned == 1 or store.budget.stopped:
            return 0
        seqs = seqs[: summary.plan_length]


@subroutine
def take_planned_steps(
    store: WindowStore, window: KeyWindow, summary: Summary, search: Search
) -> int:
    """After a search for changes: take and report the steps that went as planned, if any did."""
    parameters, plan, log = store.parameters, search.plan, search.log
    planned, steps = len(plan.steps) - 1, _steps_as_planned(plan, summary, parameters)
    load = max(log.findings, search.logged_bytes // _BYTES_A_FINDING)
    if steps < planned:
        summary.plan_length = max(steps, 1)
    elif planned == summary.plan_length or load > _FINDINGS_A_SEARCH:
        summary.plan_length = max(min(2 * planned, planned * _FINDINGS_A_SEARCH // (load + 1)), 1)
    bounds = file_findings(log, summary, parameters, steps)
    log.name_bytes += search.logged_bytes if steps else 0
    for number in range(1, steps + 1):
        step, before = plan.steps[number], (summary.size, summary.min_count, summary.limited)
        slide_to(window, summary, parameters, store.index, step.end)
        summary.min_count = step.min_count
        summary.closed += step.closed
        summary.table_bytes += step.table_bytes
        summary.closed_below += step.closed_below
        summary.bytes_below += step.bytes_below
        report(log, summary, parameters, bounds[3 * number - 3 :], before)
    return steps


@inline
def _steps_as_planned(plan: Plan, summary: Summary, parameters: Parameters) -> int:
    """How many steps have the planned count: their table fits, and at one lower would not."""
    closed, table_bytes = summary.closed, summary.table_bytes
    closed_below, bytes_below = summary.closed_below, summary.bytes_below
    for number in range(1, len(plan.steps)):
        step = plan.steps[number]
        closed, table_bytes = closed + step.closed, table_bytes + step.table_bytes
        closed_below, bytes_below = closed_below + step.closed_below, bytes_below + step.bytes_below
        lower_may_fit = summary.limited and within_limits(parameters, closed_below, bytes_below)
        if lower_may_fit or not within_limits(parameters, closed, table_bytes):
            return number - 1
    return len(plan.steps) - 1
