"""Takes a step by mining the window before and after it, where a search for changes will not do."""

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import subroutine
from stream_miner.window.search.difference import subtract
from stream_miner.window.search.limits import raise_count
from stream_miner.window.search.matrix import AT_COUNT, Search
from stream_miner.window.search.plan import plan_listing
from stream_miner.window.search.publish import file_findings, report
from stream_miner.window.search.starting import run_search
from stream_miner.window.store.bvtable import drop_rows, reserve
from stream_miner.window.store.parameters import base_count
from stream_miner.window.store.policy import NOBODY, leaving_column, slide_to
from stream_miner.window.store.state import KeyWindow, Summary, trial_window
from stream_miner.window.store.window_store import WindowStore

_NO_LIMIT = 2**62


@subroutine
def turns_over(store: WindowStore, slot: int, seq: int) -> bool:
    """Whether as many baskets leave by this seq as the window has now."""
    window, last = store.windows[slot], max(store.summaries[slot].size - 1, 0)
    return leaving_column(window, store.parameters, last, seq - window.table.base) != NOBODY


@subroutine
def by_mining(store: WindowStore, slot: int, seq: int, search: Search, restate: bool) -> int:
    """List the table before the step and after it, and report the difference.

    The step is taken on a copy of the key, which replaces it at the end. Returns 1 if it did.
    """
    parameters, old, log = store.parameters, store.summaries[slot], search.log
    first_itemset = log.itemsets
    if old.total and not restate:
        _list(store, store.windows[slot], old, old.min_count, search, False)
    if store.budget.stopped:
        return 0
    if turns_over(store, slot, seq):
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
    run_search(store, search, window.table, plan_listing(window, summary, min_count), summary)
