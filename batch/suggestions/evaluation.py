"""Judges suggestions on baskets that they were not made from."""

from typing import NamedTuple

import numpy as np

from batch.negfin.search import Progress
from batch.suggestions.catalogue import NumberedBaskets, catalogued
from batch.suggestions.methods import CO_OCCURRENCE, COSINE, OURS, Method
from batch.suggestions.pairs import PartnerLists
from batch.suggestions.partners import best_partners, stretches
from batch.suggestions.trials import count_hits
from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError

METHODS = (OURS, COSINE, CO_OCCURRENCE)

_HELD_OUT_ONE_IN = 5
# A small test set is drawn from several times, so that the luck of one draw does not decide.
_MOST_DRAWS = 20
_ITEMS_DRAWN = 2_000_000


class HitRate(NamedTuple):
    """The share of trials in which the hidden item was among ten suggestions."""

    method: str
    from_one_item: float
    from_cart: float
    trained_on: int  # baskets
    tested_on: int


def evaluate(baskets: Baskets, partners: int, progress: Progress | None = None) -> list[HitRate]:
    """Train on the oldest baskets and test on the newest: by their times, else by their order."""
    catalogue, numbered = catalogued(baskets)
    order = np.argsort(baskets.times, kind="stable")
    cut = len(order) - len(order) // _HELD_OUT_ONE_IN
    training, testing = numbered.take(order[:cut]), numbered.take(order[cut:])
    return hit_rates(training, testing, catalogue.size, partners, progress)


def hit_rates(
    training: NumberedBaskets,
    testing: NumberedBaskets,
    items: int,
    partners: int,
    progress: Progress | None = None,
) -> list[HitRate]:
    """Every method gets the same trials. An item that training never saw is a miss."""
    report = progress or (lambda _: None)
    testing = testing.take(np.flatnonzero(testing.sizes > 1))
    if not len(testing.sizes):
        raise InputError(
            "--evaluate tests on the newest fifth of the baskets, and none of those has two items"
        )
    trials = draw_trials(testing)

    def hit_rate(place: int, method: Method) -> HitRate:
        def report_half(half: int) -> Progress:
            return lambda share: report((place + (half + share) / 2) / len(METHODS))

        pairs = best_partners(training, items, partners, method, report_half(0))
        lengths = np.bincount(pairs.items, minlength=items)
        lists = PartnerLists(pairs.partners, lengths.cumsum() - lengths, lengths)
        runs = stretches(trials.sizes * lengths.max(), report_half(1))
        hits = np.sum([count_hits(trials, lists, pairs.scores, *run) for run in runs], 0)
        from_one_item, from_cart = (hits / len(trials.sizes)).tolist()
        sizes = len(training.sizes), len(testing.sizes)
        return HitRate(method.name, from_one_item, from_cart, *sizes)

    return [hit_rate(place, method) for place, method in enumerate(METHODS)]


def draw_trials(testing: NumberedBaskets) -> NumberedBaskets:
    """Shuffled copies of the baskets, the same at every call. A copy's first item is hidden."""
    draws = int(np.clip(_ITEMS_DRAWN // len(testing.items), 1, _MOST_DRAWS))
    copies = testing.take(np.tile(np.arange(len(testing.sizes)), draws))
    places = np.repeat(np.arange(len(copies.sizes)), copies.sizes)
    order = np.argsort(places + np.random.default_rng(0).random(len(places)) / 2)
    return copies._replace(items=copies.items[order])
