"""Takes a step in which few baskets move, with a search that is kept from one step to the next."""

import numpy as np

from stream_miner.jit.dialect import subroutine
from stream_miner.window.search import short_walk
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.plan import plan_steps
from stream_miner.window.search.short_walk import ShortWalk, is_short
from stream_miner.window.search.starting import begin_search, follow_store
from stream_miner.window.search.stepping import (
    may_search_changes,
    seek_changes,
    take_planned_steps,
)
from stream_miner.window.store.bvtable import point_at
from stream_miner.window.store.window_store import WindowStore


@subroutine
def take_short_step(store: WindowStore, slot: int, search: Search, walk: ShortWalk) -> bool:
    """Take all that waits as one step. If False, the key is as it was, and `advance` must do it."""
    window, summary = store.windows[slot], store.summaries[slot]
    if not may_search_changes(summary):
        return False
    seqs = np.empty(1, np.int64)
    seqs[0] = summary.seq + summary.waiting
    plan = plan_steps(window, summary, store.parameters, seqs)
    if not is_short(plan):
        return False
    follow_store(search, store)
    point_at(store.index, window.table.row_items)
    seek_changes(search, summary)
    log, itemsets = search.log, search.log.itemsets
    if begin_search(store, search, window.table, plan):
        short_walk.run(search, walk)
    summary.work = search.visited
    finished = not (search.gave_up or store.budget.stopped)
    if finished and take_planned_steps(store, window, summary, search):
        return True
    log.itemsets, log.findings = itemsets, 0
    return False
