"""Which items go together: suggestions for a cart, and the graph of the frequent items."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from stream_miner.view.client.rows import Rows
from stream_miner.view.queries import scans
from stream_miner.view.queries.search import largest

_LINKS_PER_ITEM = 2
_RANDOM = np.random.default_rng()


@dataclass(frozen=True)
class Suggestion:
    item: str
    because: tuple[str, ...]  # the part of the cart that the rule starts from
    count: int
    confidence: float
    lift: float
    score: float


@dataclass(frozen=True)
class Node:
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
    nodes: list[Node]
    links: list[Link]


def goes_with(rows: Rows, size: int, cart: Collection[str], limit: int) -> list[Suggestion]:
    """Rank items by how much the cart surely adds to their chance of being in a transaction.

    Confidence alone would favour whatever everyone buys, and lift alone the rarest accidents.
    """
    numbers = [number for number in map(rows.number_of, cart) if number is not None]
    words = np.zeros(len(rows.names), np.uint64)
    words[numbers] = _RANDOM.integers(1, 2**64, len(numbers), np.uint64)
    near = rows.near(numbers)
    sureness, best_rows, antecedent_counts = scans.best_rules(rows.columns, near, words)
    sureness[numbers] = 0
    items = np.flatnonzero(sureness)
    counts = rows.counts[best_rows[items]].astype(np.int64)
    confidences = counts / antecedent_counts[items]
    supports = rows.item_counts[items] / size
    scores = sureness[items] - supports
    lifted = np.flatnonzero(confidences > supports)
    return [
        Suggestion(
            item=rows.names[items[place]],
            because=tuple(name for name in rows.items_of(best_rows[items[place]]) if name in cart),
            count=int(counts[place]),
            confidence=float(confidences[place]),
            lift=float(confidences[place] / supports[place]),
            score=float(scores[place]),
        )
        for place in lifted[largest(scores[lifted], limit)].tolist()
    ]


def graph(rows: Rows, size: int, limit: int) -> Graph:
    """The most frequent items, and the frequent pairs among them that are most correlated."""
    chosen = largest(rows.item_counts, min(limit, int(np.count_nonzero(rows.item_counts))))
    places = np.full(len(rows.names), -1, np.int32)
    places[chosen] = np.arange(len(chosen))
    names = [rows.names[item] for item in chosen.tolist()]
    counts = rows.item_counts[chosen].astype(np.int64)
    together = scans.pair_counts(rows.columns, rows.present(), places, len(chosen)).astype(np.int64)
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
    return Graph([Node(name, count, count / size) for name, count in listed], links)
