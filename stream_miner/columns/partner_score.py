"""How well one item suggests another. `suggest`, the batch worker and the view all rank by this.

    score = (together / (item + 10) / (partner + 10) ** 0.25) ** 2 / sqrt(rank)

docs/suggestions.md says what each part is for.
"""

import numpy as np

from stream_miner.jit.dialect import Floats, Ints, Longs

_PRIOR_BASKETS = 10  # added to each count, so that a few baskets do not pass for a habit
_POPULARITY_POWER = 0.25  # at 0 best sellers lead every list, and at 1 rare accidents do
_DIGITS = 3


def popularity_discounts(counts: Ints | Longs) -> Floats:
    """An item's partners rank by their baskets together, times this function of their own count."""
    return (counts + float(_PRIOR_BASKETS)) ** -_POPULARITY_POWER


def partner_scores(discounted: Floats, item_counts: Ints | Longs, ranks: Longs) -> Floats:
    """The scores of pairs, given their discounted baskets together and their ranks from 1.

    The square and the rank let one close partner in a cart outweigh many loose ones.
    """
    return _rounded((discounted / (item_counts + _PRIOR_BASKETS)) ** 2 / np.sqrt(ranks))


def _rounded(scores: Floats) -> Floats:
    """Unrounded, each sale of a best seller would change the score of every pair it is in."""
    scales = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(scores)))
    rounded: Floats = np.round(scores * scales) / scales
    return rounded
