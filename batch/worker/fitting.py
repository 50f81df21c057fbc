"""Bounds the work on one window, by raising the count until what reaches it is small enough."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from batch.association.measures import Rules
from batch.association.rules import rules_of
from batch.negfin.families import ALL, CLOSED, Goal
from batch.negfin.mining import raised
from batch.negfin.search import NegFinSearch, ResultTooLargeError
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.mining import SearchSettings

T = TypeVar("T")

ANY_LENGTH = 2**31
_BYTES_AN_ITEMSET = 60  # of JSON, beside its items


def closed_itemsets(window: Baskets, least: int, settings: ResultSettings) -> tuple[Itemsets, int]:
    """The closed itemsets, and the count that they had to reach."""

    def mine(count: int) -> Itemsets:
        goal = Goal(CLOSED, count, settings.min_length, settings.max_length or ANY_LENGTH)
        return NegFinSearch(window, goal, settings).itemsets()

    return _within_memory(window, CLOSED, least, settings, mine)


def best_rules(window: Baskets, least: int, settings: ResultSettings) -> tuple[Rules, int]:
    """The rules, best first, and the count that they had to reach."""

    def derive(count: int) -> Rules:
        return rules_of(window, _at_count(settings, count))

    return _within_memory(window, ALL, least, settings, derive)


def within_bytes(itemsets: Itemsets, count: int, most: int) -> tuple[Itemsets, int]:
    """Most frequent first, and at a higher count if their JSON would take over `most` bytes."""
    itemsets = itemsets.most_frequent_first()
    item_bytes = np.diff(itemsets.names.offsets)[itemsets.items] + len('"",')
    ends = np.cumsum(item_bytes)[itemsets.offsets[1:] - 1]
    ends += _BYTES_AN_ITEMSET * np.arange(1, len(itemsets) + 1)
    fitting = int(np.searchsorted(ends, most, "right"))
    if fitting == len(itemsets):
        return itemsets, count
    count = int(itemsets.counts[fitting]) + 1
    return itemsets.take(np.flatnonzero(itemsets.counts >= count)), count


# Checking settings costs as much as searching a small window, so each is made once.
@lru_cache(1024)
def _at_count(settings: ResultSettings, count: int) -> ResultSettings:
    return replace(settings, min_count=count, min_support=None)


@lru_cache(1)
def _unfiltered(threads: int | None) -> SearchSettings:
    return SearchSettings(threads=threads)


def _within_memory(
    window: Baskets, kind: int, least: int, settings: ResultSettings, make: Callable[[int], T]
) -> tuple[T, int]:
    goal = Goal(kind, least, 1, settings.max_length or ANY_LENGTH)
    most = settings.max_itemsets
    while True:
        count = _fitting_count(window, goal, most, _unfiltered(settings.threads))
        try:
            return make(count), count
        except ResultTooLargeError:
            goal, most = goal._replace(min_count=count + 1), most // 4


def _fitting_count(window: Baskets, goal: Goal, most: int, settings: SearchSettings) -> int:
    """The least count, from the goal's up, that at most `most` itemsets reach.

    Nothing is listed, and each search stops once it has found too many.
    """
    if NegFinSearch(window, goal, settings).count(most + 1) <= most:
        return goal.min_count
    return raised(window, goal, settings, most + 1, most + 1).min_count + 1
