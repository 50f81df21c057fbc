"""Which items go together: suggestions for a cart, and the graph of the frequent items."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from stream_miner.columns.partner_score import partner_scores, popularity_discounts
from stream_miner.jit.dialect import Floats, Longs
from stream_miner.view.queries.best_rules import best_rules
from stream_miner.view.queries.coverage import Coverage
from stream_miner.view.queries.search import largest
from stream_miner.view.store import scans

_CART_ITEMS_AT_ONCE = 64  # each takes a count for every item of the table
_LINKS_PER_ITEM = 2
_RANDOM = np.random.default_rng()


@dataclass(frozen=True)
class Suggestion:
    item: str
    because: tuple[str, ...]  # the part of the cart that the rule starts from
    count: int
    confidence: float
    lift: float | None
    score: float | None
    withheld: str | None = None  # why either of those is None


@dataclass(frozen=True)
class ItemNode:
    item: str
    count: int
    support: float


@dataclass(frozen=True)
class Link:
    items: tuple[str, str]
    count: int
    lift: float
    correlation: float


@dataclass(frozen=True)
class Graph:
    nodes: list[ItemNode]
    links: list[Link]


def goes_with(now: Coverage, cart: Collection[str], limit: int) -> list[Suggestion]:
    """Rank items as `suggest` does, and explain each by the surest rule from part of the cart.

    Only rules with an exact confidence take part. Where the scores are not known, items rank by
    what that rule surely adds to their chance, and those whose own count is not known come last.
    """
    if now.stale:
        return []
    rows = now.rows
    numbers = [number for number in map(rows.number_of, cart) if number is not None]
    words = np.zeros(len(rows.names), np.uint64)
    words[numbers] = _RANDOM.integers(1, 2**64, len(numbers), np.uint64)
    near = rows.near(numbers)
    if now.moment.withheld:
        near = near[now.covers_rows(near, within=cart)]
    bounds, best_rows, antecedent_counts = best_rules(rows.columns, near, words)
    bounds[numbers] = 0
    items = np.flatnonzero(bounds)
    counts = rows.counts[best_rows[items]].astype(np.int64)
    confidences = counts / antecedent_counts[items]
    supports = now.item_counts()[items] / now.moment.size
    sums = _cart_scores(now, cart, near)
    if sums is None:
        scores, ranks = None, bounds[items] - np.where(supports > 0, supports, 2)
    else:  # a link that could be chance scores nothing, or postage would go with everything
        is_sure = bounds[items] > supports
        scores, ranks = sums[items] * is_sure, np.where(is_sure, sums[items], -1 / sums[items])

    def suggestion(place: int) -> Suggestion:
        item, confidence, support = items[place], float(confidences[place]), float(supports[place])
        return Suggestion(
            item=rows.names[item],
            because=tuple(name for name in rows.items_of(best_rows[item]) if name in cart),
            count=int(counts[place]),
            confidence=confidence,
            lift=confidence / support if support else None,
            score=None if scores is None else float(scores[place]),
            withheld=now.moment.withheld if scores is None else None,
        )

    lifted = np.flatnonzero(confidences > supports)
    return list(map(suggestion, lifted[largest(ranks[lifted], limit)].tolist()))


def _cart_scores(now: Coverage, cart: Collection[str], near: Longs) -> Floats | None:
    """By item number: its scores as a partner, summed over the cart. None if a count is not known.

    A table does not tell the sizes of baskets, so each weighs the same.
    """
    if now.moment.withheld and not all(now.covers((name,)) for name in cart):
        return None
    rows, item_counts = now.rows, now.item_counts()
    numbers = [number for number in map(rows.number_of, sorted(cart)) if number is not None]
    sums = np.zeros(len(rows.names))
    for start in range(0, len(numbers), _CART_ITEMS_AT_ONCE):
        some = np.array(numbers[start : start + _CART_ITEMS_AT_ONCE])
        places = np.full(len(sums), -1, np.int32)
        places[some] = np.arange(len(some))
        together = scans.partner_counts(rows.columns, near, places, len(some))
        owners, partners = np.divmod(np.flatnonzero(together > 0), len(sums))
        if not item_counts[partners].all():
            return None
        discounted = together[owners, partners] * popularity_discounts(item_counts[partners])
        order = np.lexsort((rows.name_places[partners], -discounted, owners))
        ranks = np.arange(1, len(owners) + 1) - owners.searchsorted(owners)
        scores = partner_scores(discounted[order], item_counts[some[owners]], ranks)
        sums += np.bincount(partners[order], scores, len(sums))
    return sums


def graph(now: Coverage, limit: int) -> Graph:
    """The most frequent items, and the frequent pairs among them that are most correlated."""
    rows, size, item_counts = now.rows, now.moment.size, now.item_counts()
    chosen = largest(item_counts, min(limit, int(np.count_nonzero(item_counts))))
    places = np.full(len(rows.names), -1, np.int32)
    places[chosen] = np.arange(len(chosen))
    names = [rows.names[item] for item in chosen.tolist()]
    counts = item_counts[chosen].astype(np.int64)
    together = scans.pair_counts(rows.columns, rows.present(), places, len(chosen)).astype(np.int64)
    covered = now.covered_items()[chosen]
    together *= covered[:, None] | covered
    first, second = np.nonzero(together * size > np.outer(counts, counts))
    both, expected = together[first, second], counts[first] * counts[second] / size
    deviations = np.sqrt(counts * (size - counts) / size)
    correlations = (both - expected) / (deviations[first] * deviations[second])
    links = [
        Link(
            items=(names[first[pair]], names[second[pair]]),
            count=int(both[pair]),
            lift=float(both[pair] / expected[pair]),
            correlation=float(correlations[pair]),
        )
        for pair in largest(correlations, _LINKS_PER_ITEM * len(chosen)).tolist()
    ]
    listed = zip(names, counts.tolist(), strict=True)
    return Graph([ItemNode(name, count, count / size) for name, count in listed], links)
