"""Bounds the work on one window, by raising the least count until the result is small enough."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from math import isqrt
from typing import NamedTuple, TypeVar

from batch.association.measures import Rules
from batch.association.rules import rules_of
from batch.errors import ResultTooLargeError
from batch.negfin.families import ALL, ANY_LENGTH, CLOSED, Constraints
from batch.negfin.search import NegFinSearch, Progress
from batch.negfin.totals import Totals, closed_totals, unfiltered
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.settings.batch_worker import ResultSettings

T = TypeVar("T")

MOST_JSON_BYTES = 50_000_000  # of itemsets: a result must fit in one Kafka transaction

_JSON_BYTES_AN_ITEMSET = 60  # beside its items
_JSON_BYTES_AN_ITEM = len('"",')  # beside its name


class FittedTable(NamedTuple):
    min_count: int
    totals: Totals


def fit_table(
    window: Baskets,
    least: int,
    settings: ResultSettings,
    most_bytes: float,
    progress: Progress | None,
    likely: int | None = None,
) -> FittedTable:
    """The closed itemsets at the least count that --max-itemsets and `most_bytes` both allow."""

    def fits(totals: Totals) -> bool:
        return totals.closed <= settings.max_itemsets and totals.closed_bytes <= most_bytes

    def attempt(count: int) -> Totals | None:
        return closed_totals(window, count, settings, fits, progress)

    return FittedTable(*_least_fitting(least, len(window), attempt, likely))


def list_table(
    window: Baskets, table: FittedTable, settings: ResultSettings, progress: Progress | None
) -> tuple[Itemsets, int]:
    """The itemsets, most frequent first, and their least count: higher if they are too large."""

    def attempt(count: int) -> Itemsets | None:
        if count == table.min_count:
            if not _fits_in_a_result(table.totals):
                return None
        elif closed_totals(window, count, settings, _fits_in_a_result, progress) is None:
            return None
        constraints = Constraints(CLOSED, count, settings.min_length, _max_length(settings))
        return _unless_too_large(NegFinSearch(window, constraints, settings, progress).itemsets)

    count, itemsets = _least_fitting(table.min_count, len(window), attempt)
    return itemsets.most_frequent_first(), count


def best_rules(
    window: Baskets, least: int, settings: ResultSettings, progress: Progress | None
) -> tuple[Rules, int]:
    """The rules, best first, and the count that they had to reach."""

    def few_enough(count: int) -> bool | None:
        constraints = Constraints(ALL, count, 1, _max_length(settings))
        search = NegFinSearch(window, constraints, unfiltered(settings.threads), progress)
        return search.count(settings.max_itemsets + 1) <= settings.max_itemsets or None

    def derive(count: int) -> Rules | None:
        return _unless_too_large(lambda: rules_of(window, _at_count(settings, count), progress))

    count, _ = _least_fitting(least, len(window), few_enough)
    count, rules = _least_fitting(count, len(window), derive)
    return rules, count


def _least_fitting(
    least: int, baskets: int, attempt: Callable[[int], T | None], likely: int | None = None
) -> tuple[int, T]:
    """Bisect for the least count, from `least` up, at which `attempt` gives something.

    An attempt gives None if too much reaches its count. `likely` only orders the attempts.
    """
    # Nothing reaches a count above the number of baskets, so `high` always fits.
    low, high, found = least, max(least, baskets + 1), None
    guesses = [least] if likely is None else [likely, likely - 1]
    while low < high:
        count = guesses.pop(0) if guesses else isqrt(low * high)
        if not low <= count < high:
            continue
        if (fitting := attempt(count)) is None:
            low = count + 1
        else:
            high, found = count, fitting
    if found is None:
        found = attempt(high)
        assert found is not None
    return high, found


def _fits_in_a_result(totals: Totals) -> bool:
    syntax = _JSON_BYTES_AN_ITEMSET * totals.reported + _JSON_BYTES_AN_ITEM * totals.reported_items
    return totals.reported_bytes + syntax <= MOST_JSON_BYTES


def _unless_too_large(make: Callable[[], T]) -> T | None:
    try:
        return make()
    except ResultTooLargeError:
        return None


def _max_length(settings: ResultSettings) -> int:
    return settings.max_length or ANY_LENGTH


@lru_cache(1024)  # checking settings costs as much as searching a small window
def _at_count(settings: ResultSettings, count: int) -> ResultSettings:
    return replace(settings, min_count=count, min_support=None)
