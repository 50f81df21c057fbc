"""The itemsets of some transactions, as the settings ask for them."""

from math import isqrt

import numpy as np

from batch.negfin.families import ALL, CLOSED, MAXIMAL, Goal
from batch.negfin.search import NegFinSearch, Progress
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.settings.mining import MineSettings, SearchSettings

_KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}
_SPARE_ITEMSETS = 10_000  # listing so many more than --top costs less than another count


def mine_baskets(
    baskets: Baskets, settings: MineSettings, progress: Progress | None = None
) -> Itemsets:
    """List the itemsets. Their order depends on nothing but the input and the settings."""
    goal = _goal(baskets, settings)
    if settings.top is None:
        return NegFinSearch(baskets, goal, settings, progress).itemsets()
    if goal.kind != MAXIMAL:  # which itemsets are maximal depends on the threshold
        goal = raised(baskets, goal, settings, settings.top, settings.top + _SPARE_ITEMSETS + 1)
    found = NegFinSearch(baskets, goal, settings, progress).itemsets()
    if len(found) > settings.top:
        least = np.partition(found.counts, -settings.top)[-settings.top]
        found = found.take(np.flatnonzero(found.counts >= least))
    return found.most_frequent_first()


def count_itemsets(
    baskets: Baskets, settings: MineSettings, progress: Progress | None = None
) -> int:
    """How many itemsets `mine_transactions` would list, however many that is."""
    goal = _goal(baskets, settings)
    if settings.top is not None:
        if goal.kind == MAXIMAL:
            return len(mine_baskets(baskets, settings, progress))
        goal = raised(baskets, goal, settings, settings.top, settings.top + 1)
    return NegFinSearch(baskets, goal, settings, progress).count()


def _goal(baskets: Baskets, settings: MineSettings) -> Goal:
    min_count = settings.count_for(len(baskets))
    max_length = settings.max_length or 2**31
    return Goal(_KINDS[settings.kind], min_count, settings.min_length, max_length)


def raised(baskets: Baskets, goal: Goal, settings: SearchSettings, top: int, too_many: int) -> Goal:
    """Raise the count while `too_many` itemsets reach it, but never so far that under `top` do.

    This is a bisection. A count that is too low is quick to tell, as its search stops early.
    """
    low, high = goal.min_count, len(baskets) + 1
    while high - low > 1:
        middle = max(low + 1, isqrt(low * high))
        search = NegFinSearch(baskets, goal._replace(min_count=middle), settings)
        found = search.count(enough=too_many)
        if found < top:
            high = middle
        else:
            low = middle
            if found < too_many:
                break
    return goal._replace(min_count=low)
