"""Ways to score a pair of items: ours, and the two that `suggest --evaluate` compares it with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_miner.columns.partner_score import partner_scores, popularity_discounts
from stream_miner.jit.dialect import Floats, Longs

_WEIGHT_STEPS = 2.0**24


class Method(NamedTuple):
    """An item's partners rank by the weight of their baskets together, times their discount."""

    name: str
    weights: Callable[[Longs], Floats]  # of baskets, from their sizes
    discounts: Callable[[Longs], Floats]  # of partners, from their counts
    scores: Callable[[Floats, Longs, Longs], Floats]  # from that product, item counts and ranks


def _lighter_when_wider(sizes: Longs) -> Floats:
    """Multiples of one step add up exactly, so the order of the baskets changes no score."""
    return np.round(_WEIGHT_STEPS / np.sqrt(np.maximum(sizes, 1))) / _WEIGHT_STEPS


def _ones(values: Longs) -> Floats:
    return np.ones(len(values))


def _inverse_roots(counts: Longs) -> Floats:
    return 1 / np.sqrt(np.maximum(counts, 1))


OURS = Method("stream-miner", _lighter_when_wider, popularity_discounts, partner_scores)
COSINE = Method(
    "cosine", _ones, _inverse_roots, lambda pairs, counts, _: pairs * _inverse_roots(counts)
)
CO_OCCURRENCE = Method("co-occurrence", _ones, _ones, lambda pairs, _, __: pairs)
