"""Takes a window through its steps: by one search over their changes, or else by mining afresh.

A key changes only after its search is over. So a search that is stopped leaves it as it was.
"""

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Longs, inline, subroutine
from stream_miner.window.key_state import UNKNOWN_SIZE
from stream_miner.window.search import walk
from stream_miner.window.search.change_log import new_log
from stream_miner.window.search.difference import subtract
from stream_miner.window.search.limits import raise_count
from stream_miner.window.search.matrix import AT_COUNT, Search
from stream_miner.window.search.plan import Plan, plan_listing, plan_steps
from stream_miner.window.search.publish import file_findings, report
from stream_miner.window.store.budget import spend
from stream_miner.window.store.bvtable import BVTable, drop_rows, point_at, reserve
from stream_miner.window.store.parameters import Parameters, base_count, within_limits
from stream_miner.window.store.policy import NOBODY, leaving_column, slide_to
from stream_miner.window.store.rows import ensure_rows
from stream_miner.window.store.state import KeyWindow, Summary, trial_window
from stream_miner.window.store.window_store import WindowStore

_FINDINGS_A_SEARCH = 1 << 17  # so that they are still in the processor's cache when sorted
_BYTES_A_FINDING = 128  # longer names count as several findings
_NO_LIMIT = 2**62


@subroutine
def new_search(store: WindowStore) -> Search:
    """A search with an empty log."""
    search = Search()
    search.parameters, search.budget, search.log = store.parameters, store.budget, new_log()
    follow_store(search, store)
    return search


@subroutine
def follow_store(search: Search, store: WindowStore) -> None:
    """Make a search good for the baskets that have been appended so far."""
    search.name_hashes, search.name_offsets = store.names.hashes, store.names.offsets
    search.row_of = store.index.row_of


@subroutine
def advance(store: WindowStore, slot: int, seqs: Longs, search: Search, restate: bool) -> int:
    """Take one or more of the steps that end at these seqs, or none if the budget runs out.

    Returns how many. To `restate` is to take the table as empty before, so all of it is reported.
    """
    window, summary, log = store.windows[slot], store.summaries[slot], search.log
    itemsets = log.itemsets
    point_at(store.index, window.table.row_items)
    summary.work = steps = 0
    if may_search_changes(summary) and not (restate or _turns_over(store, slot, seqs[0])):
        steps = _by_changes(store, window, summary, seqs[: _steps_to_plan(summary, seqs)], search)
    if steps == 0 and not spend(store.budget, 256):
        log.itemsets, log.findings = itemsets, 0
        steps = _by_mining(store, slot, seqs[0], search, restate)
    if steps == 0:
        log.itemsets, log.findings = itemsets, 0
    return steps


@inline
def may_search_changes(summary: Summary) -> bool:
    measured = summary.table_bytes != UNKNOWN_SIZE
    return bool(summary.plan_length > 0 and summary.size > 0 and measured)


@subroutine
def _turns_over(store: WindowStore, slot: int, seq: int) -> bool:
    """Whether as many baskets leave by this seq as the window has now."""
    window, last = store.windows[slot], max(store.summaries[slot].size - 1, 0)
    return leaving_column(window, store.parameters, last, seq - window.table.base) != NOBODY


@inline
def _steps_to_plan(summary: Summary, seqs: Longs) -> int:
    """The further the windows drift apart, the more itemsets of their union are in none."""
    steps, most = 1, min(len(seqs), summary.plan_length)
    while steps < most and seqs[steps] - summary.seq <= summary.size // 4:
        steps += 1
    return steps


@subroutine
def begin_search(store: WindowStore, search: Search, table: BVTable, plan: Plan) -> bool:
    """Make a search and the table's rows ready for a walk. False if the budget ran out."""
    search.table, search.plan, search.gave_up = table, plan, False
    search.visited = search.useful = search.useful_bytes = search.logged_bytes = 0
    ensure_rows(store, table, plan.steps[-1].end, plan.lowest)
    return not search.budget.stopped


@inline
def _run(store: WindowStore, search: Search, table: BVTable, plan: Plan, summary: Summary) -> None:
    if begin_search(store, search, table, plan):
        walk.run(search)
    summary.work += search.visited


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
        _run(store, search, window.table, plan, summary)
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


@subroutine
def _by_mining(store: WindowStore, slot: int, seq: int, search: Search, restate: bool) -> int:
    """List the table before the step and after it, and report the difference.

    The step is taken on a copy of the key, which replaces it at the end. Returns 1 if it did.
    """
    parameters, old, log = store.parameters, store.summaries[slot], search.log
    first_itemset = log.itemsets
    if old.total and not restate:
        _list(store, store.windows[slot], old, old.min_count, search, False)
    if store.budget.stopped:
        return 0
    if _turns_over(store, slot, seq):
        drop_rows(store.windows[slot].table)  # choosing them anew is less work than mending them
    old_end, window = log.findings, trial_window(store.windows[slot])
    store.trial_summary[0] = old
    new = store.trial_summary[0]
    slide_to(window, new, parameters, store.index, seq - window.table.base)
    reserve(window.table, 0, 0)

    _list_within_limits(store, window, new, new.seq - old.seq, search)
    if store.budget.stopped:
        return 0
    new.min_count, new.closed = search.plan.lowest, search.useful
    new.limited = new.min_count > base_count(parameters, new.size)
    new.table_bytes = search.useful_bytes
    new.closed_below, new.bytes_below = search.closed_below, search.bytes_below
    # While a limited count keeps moving, a search for changes would only find that it has moved.
    moving = old.limited and new.limited and new.min_count != old.min_count
    new.plan_length = 0 if moving else max(old.plan_length, 1)
    if restate:
        new.total, new.digest = 0, ZERO
    subtract(log, store.names, first_itemset, old_end, new.min_count)
    bounds = file_findings(log, new, parameters, 1)
    report(log, new, parameters, bounds, (old.size, old.min_count, old.limited))
    new.announced |= restate
    store.windows[slot], store.summaries[slot] = window, new
    return 1


@subroutine
def _list_within_limits(
    store: WindowStore, window: KeyWindow, summary: Summary, arrivals: int, search: Search
) -> None:
    """List the table at the least count at which it fits, which the search's plan then has."""
    parameters, log = store.parameters, search.log
    itemsets, findings = log.itemsets, log.findings
    base = base_count(parameters, summary.size)
    # A limited window's count mostly moves little, and a search from far below it is slow.
    gap = min(arrivals, summary.min_count // 16) + 1
    while True:
        start = max(base, summary.min_count - gap) if summary.limited else base
        _list(store, window, summary, start, search, True)
        raise_count(search, parameters.max_itemsets, parameters.max_table_bytes)
        if search.plan.lowest > 2 * start:
            drop_rows(window.table)  # most of them are of no more use
        if search.plan.lowest > start or start == base or store.budget.stopped:
            return
        log.itemsets, log.findings = itemsets, findings
        gap *= 4


@subroutine
def _list(
    store: WindowStore,
    window: KeyWindow,
    summary: Summary,
    min_count: int,
    search: Search,
    may_raise: bool,
) -> None:
    """Log a whole table as findings. With `may_raise`, the count rises if far too much is found."""
    search.listing, search.histogram = True, np.zeros(summary.size + 1, AT_COUNT)
    search.first_itemset, search.first_finding = search.log.itemsets, search.log.findings
    search.closed_below = search.bytes_below = 0
    search.most_useful = search.most_bytes = _NO_LIMIT
    if may_raise:
        # The margin shows by how much the next lower count fails to fit, which later steps use.
        search.most_useful = store.parameters.max_itemsets * 5 // 4 + 16
        search.most_bytes = store.parameters.max_table_bytes * 5 // 4 + 16
    _run(store, search, window.table, plan_listing(window, summary, min_count), summary)
