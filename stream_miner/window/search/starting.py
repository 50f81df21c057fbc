"""Makes a search, and starts it on a plan."""

from stream_miner.jit.dialect import inline, subroutine
from stream_miner.window.search import walk
from stream_miner.window.search.change_log import new_log
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.plan import Plan
from stream_miner.window.store.bvtable import BVTable
from stream_miner.window.store.rows import ensure_rows
from stream_miner.window.store.state import Summary
from stream_miner.window.store.window_store import WindowStore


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
def begin_search(store: WindowStore, search: Search, table: BVTable, plan: Plan) -> bool:
    """Make a search and the table's rows ready for a walk. False if the budget ran out."""
    search.table, search.plan, search.gave_up = table, plan, False
    search.visited = search.useful = search.useful_bytes = search.logged_bytes = 0
    ensure_rows(store, table, plan.steps[-1].end, plan.lowest)
    return not search.budget.stopped


@inline
def run_search(
    store: WindowStore, search: Search, table: BVTable, plan: Plan, summary: Summary
) -> None:
    if begin_search(store, search, table, plan):
        walk.run(search)
    summary.work += search.visited
