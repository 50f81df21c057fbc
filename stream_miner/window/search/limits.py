"""Keeps a search's time and memory in proportion to the limits on a table.

A listing raises its count as it finds more than fits. A search for changes cannot, so it gives up.
"""

from stream_miner.jit.dialect import hot, inline
from stream_miner.window.search.change_log import compact
from stream_miner.window.search.matrix import Search

_WASTE = 4  # itemsets visited for each useful one
_MOST_FINDINGS = 1 << 22  # these two are for a plan of several steps, which can be cut shorter
_MOST_LOGGED_BYTES = 1 << 26


@inline
def is_hopeless(search: Search) -> bool:
    """The union of the windows can have far more closed itemsets than any one of them."""
    wasteful = search.visited > _WASTE * (search.useful + search.closed_before) + 256
    overfull = search.useful > search.most_useful or search.useful_bytes > search.most_bytes
    logged_much = search.log.findings > _MOST_FINDINGS or search.logged_bytes > _MOST_LOGGED_BYTES
    return wasteful or overfull or (logged_much and len(search.plan.steps) > 2)


@inline
def count_in_listing(search: Search, count: int, name_bytes: int) -> None:
    """Note an itemset that a listing has found."""
    at_count = search.histogram[count]
    at_count.itemsets += 1
    at_count.name_bytes += name_bytes
    if search.useful > search.most_useful or search.useful_bytes > search.most_bytes:
        raise_count(search, search.most_useful, search.most_bytes)
        _drop_stale_findings(search)


@hot
def raise_count(search: Search, most_itemsets: int, most_bytes: int) -> None:
    """Raise a listing's count until the itemsets that it has found so far are within limits."""
    plan = search.plan
    while search.useful > most_itemsets or search.useful_bytes > most_bytes:
        search.closed_below, search.bytes_below = search.useful, search.useful_bytes
        search.useful -= search.histogram[plan.lowest].itemsets
        search.useful_bytes -= search.histogram[plan.lowest].name_bytes
        plan.lowest += 1
        plan.steps[1].min_count = plan.lowest


@hot
def _drop_stale_findings(search: Search) -> None:
    """Free the itemsets that a raised count has left behind, once there are enough of them."""
    stale = search.log.findings - search.first_finding - search.useful
    stale_bytes = search.logged_bytes - search.useful_bytes
    if stale > 4 * search.most_useful or stale_bytes > search.most_bytes // 4:
        compact(search.log, search.first_finding, search.first_itemset, search.plan.lowest)
        search.logged_bytes = search.useful_bytes
