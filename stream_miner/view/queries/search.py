"""Finds, sorts and pages the rows of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.dialect import Floats, Longs
from stream_miner.view.queries.coverage import Coverage
from stream_miner.view.store import scans
from stream_miner.view.store.rows import Rows

Sort = Literal["count", "length", "lift"]


@dataclass(frozen=True)
class Entry:
    items: tuple[str, ...]
    count: int | None
    support: float | None
    lift: float | None  # the support, over what it would be if the items were independent
    withheld: str | None = None  # the cause, where any of the three is None


@dataclass(frozen=True)
class Page:
    matches: int
    itemsets: list[Entry]


class Where(NamedTuple):
    """Which itemsets to consider."""

    text: str = ""  # each of its words is part of an item's name, in any letter case
    items: tuple[str, ...] = ()  # all of these
    min_length: int = 1


EVERYTHING = Where()


def matching(rows: Rows, where: Where, among: Longs) -> Longs:
    columns = rows.columns
    if where.min_length > 1:
        among = among[rows.lengths(among) >= where.min_length]
    if where.items:
        among = among[rows.shared(among, where.items) == len(set(where.items))]
    if words := set(where.text.casefold().split()):
        folded = [name.casefold() for name in rows.names]
        for word in words:
            weights = np.array([word in name for name in folded], np.float64)
            among = among[scans.row_sums(columns, among, weights) > 0]
    return among


def largest(values: NDArray[Any], limit: int) -> Longs:
    """The places of the largest values, largest first. Ties keep their order, so pages agree."""
    places = np.arange(len(values))
    if 0 < limit < len(values):
        least = np.partition(values, -limit)[-limit]
        above = np.flatnonzero(values > least)
        places = np.concatenate([above, np.flatnonzero(values == least)[: limit - len(above)]])
    return places[np.argsort(-values[places], kind="stable")[:limit]]


def page(now: Coverage, where: Where, sort: Sort, ascending: bool, offset: int, limit: int) -> Page:
    rows, counts, size = now.rows, now.moment.counts, now.moment.size
    found = matching(rows, where, rows.present())
    item_counts = now.item_counts()
    log_supports: Floats = np.log(np.where(item_counts > 0, item_counts, np.nan) / size)

    def log_lifts(of: Longs) -> Floats:
        """NaN where the count of an item is not known."""
        return np.log(counts[of] / size) - scans.row_sums(rows.columns, of, log_supports)

    def entry(row: int, count: int, lift: float) -> Entry:
        if now.stale:
            return Entry(rows.items_of(row), None, None, None, now.moment.withheld)
        if isnan(lift):
            return Entry(rows.items_of(row), count, count / size, None, now.moment.withheld)
        return Entry(rows.items_of(row), count, count / size, lift)

    measures: dict[Sort, Callable[[Longs], NDArray[Any]]] = {
        "count": counts.take,
        "length": rows.lengths,
        "lift": log_lifts,
    }
    values = -measures[sort](found) if ascending else measures[sort](found)
    if sort == "lift":
        values[np.isnan(values)] = -np.inf  # last, in either order
    shown = found[largest(values, offset + limit)[offset:]]
    with np.errstate(over="ignore"):
        lifts = np.exp(log_lifts(shown))
    return Page(
        len(found), list(map(entry, shown.tolist(), counts[shown].tolist(), lifts.tolist()))
    )
