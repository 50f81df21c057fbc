"""The itemsets of some baskets, under the given settings."""

from math import isqrt

import numpy as np

from batch.negfin.families import ALL, ANY_LENGTH, CLOSED, MAXIMAL, Constraints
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
    constraints = _constraints(baskets, settings)
    if settings.top is None:
        return NegFinSearch(baskets, constraints, settings, progress).itemsets()
    if constraints.kind != MAXIMAL:  # which itemsets are maximal depends on the threshold
        constraints = raise_min_count(
            baskets, constraints, settings, settings.top, settings.top + _SPARE_ITEMSETS + 1
        )
    found = NegFinSearch(baskets, constraints, settings, progress).itemsets()
    if len(found) > settings.top:
        least = np.partition(found.counts, -settings.top)[-settings.top]
        found = found.take(np.flatnonzero(found.counts >= least))
    return found.most_frequent_first()


def count_itemsets(
    baskets: Baskets, settings: MineSettings, progress: Progress | None = None
) -> int:
    """How many itemsets `mine_baskets` would list, however many that is."""
    constraints = _constraints(baskets, settings)
    if settings.top is not None:
        if constraints.kind == MAXIMAL:
            return len(mine_baskets(baskets, settings, progress))
        constraints = raise_min_count(
            baskets, constraints, settings, settings.top, settings.top + 1
        )
    return NegFinSearch(baskets, constraints, settings, progress).count()


def _constraints(baskets: Baskets, settings: MineSettings) -> Constraints:
    min_count = settings.count_for(len(baskets))
    max_length = settings.max_length or ANY_LENGTH
    return Constraints(_KINDS[settings.kind], min_count, settings.min_length, max_length)


def raise_min_count(
    baskets: Baskets, constraints: Constraints, settings: SearchSettings, top: int, too_many: int
) -> Constraints:
    """Raise the count while `too_many` itemsets reach it, but never so far that under `top` do.

    This is a bisection. A count that is too low costs little, since its search stops early.
    """
    low, high = constraints.min_count, len(baskets) + 1
    while high - low > 1:
        middle = max(low + 1, isqrt(low * high))
        search = NegFinSearch(baskets, constraints._replace(min_count=middle), settings)
        found = search.count(enough=too_many)
        if found < top:
            high = middle
        else:
            low = middle
            if found < too_many:
                break
    return constraints._replace(min_count=low)
