"""Whether a rise is concentrated in a larger itemset's further items, or they are incidental."""

import numpy as np

from stream_miner.jit.dialect import Floats, Longs
from stream_miner.signals.statistics import ITEM_COST
from stream_miner.view.queries.rises import Rises, likelihood_ratios


def concentration(rises: Rises, larger: Longs, part: int, within: int | None = None) -> Floats:
    """The evidence that the further items of some rows are unusually common in a part's baskets.

    Those are compared with all other baskets, or with the others that hold the item `within`.
    """
    rows, moment = rises.rows, rises.now.moment
    hits, of, items = rows.counts[larger], rows.counts[part], rows.numbers_in(part)
    if moment.withheld:  # the counts outside the part are not known, so compare with its own past
        other_of = rises.most_previous(np.array([part]))
        other_hits = np.minimum(rises.most_previous(larger), other_of)
    else:
        other_of = (moment.size if within is None else rows.item_counts[within]) - of
        other_hits = rows.counts_without(larger, items[items != within]) - hits
    further_items = rows.lengths(larger) - len(items)
    return likelihood_ratios(hits, of, other_hits, other_of) - ITEM_COST * (further_items - 1)


def is_incidental(rises: Rises, row: int, part: int) -> bool:
    """Whether a row's further items are as common elsewhere, or with a steady item of the part.

    A service's busiest endpoint is in most of its errors, but in most of its other requests too.
    """
    items = rises.rows.numbers_in(part)
    steady = items[rises.steady_items[items]].tolist() if len(items) > 1 else []
    larger = np.array([row])
    return any(concentration(rises, larger, part, item)[0] < rises.bar for item in [None, *steady])
