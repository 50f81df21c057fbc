"""The itemsets of some transactions, as the settings ask for them."""

from math import isqrt

import numpy as np

from batch.families import ALL, CLOSED, MAXIMAL, Goal
from batch.search import Progress, Search
from stream_miner.arrays.itemsets import Itemsets
from stream_miner.arrays.transactions import Transactions
from stream_miner.settings.mining import MineSettings, SearchSettings

_KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}
_SPARE_ITEMSETS = 10_000  # listing so many more than --top costs less than another count


def mine_transactions(
    transactions: Transactions, settings: MineSettings, progress: Progress | None = None
) -> Itemsets:
    """List the itemsets. Their order depends on nothing but the input and the settings."""
    goal = _goal(transactions, settings)
    if settings.top is None:
        return Search(transactions, goal, settings, progress).itemsets()
    if goal.kind != MAXIMAL:  # which itemsets are maximal depends on the threshold
        goal = raised(
            transactions, goal, settings, settings.top, settings.top + _SPARE_ITEMSETS + 1
        )
    found = Search(transactions, goal, settings, progress).itemsets()
    if len(found) > settings.top:
        least = np.partition(found.counts, -settings.top)[-settings.top]
        found = found.take(np.flatnonzero(found.counts >= least))
    return found.most_frequent_first()


def count_itemsets(
    transactions: Transactions, settings: MineSettings, progress: Progress | None = None
) -> int:
    """How many itemsets `mine_transactions` would list, however many that is."""
    goal = _goal(transactions, settings)
    if settings.top is not None:
        if goal.kind == MAXIMAL:
            return len(mine_transactions(transactions, settings, progress))
        goal = raised(transactions, goal, settings, settings.top, settings.top + 1)
    return Search(transactions, goal, settings, progress).count()


def _goal(transactions: Transactions, settings: MineSettings) -> Goal:
    min_count = settings.count_for(len(transactions))
    max_length = settings.max_length or 2**31
    return Goal(_KINDS[settings.kind], min_count, settings.min_length, max_length)


def raised(
    transactions: Transactions, goal: Goal, settings: SearchSettings, top: int, too_many: int
) -> Goal:
    """Raise the count while `too_many` itemsets reach it, but never so far that under `top` do.

    This is a bisection. A count that is too low is quick to tell, as its search stops early.
    """
    low, high = goal.min_count, len(transactions) + 1
    while high - low > 1:
        middle = max(low + 1, isqrt(low * high))
        search = Search(transactions, goal._replace(min_count=middle), settings)
        found = search.count(enough=too_many)
        if found < top:
            high = middle
        else:
            low = middle
            if found < too_many:
                break
    return goal._replace(min_count=low)
