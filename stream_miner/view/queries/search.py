"""Finds, sorts and pages the rows of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.dialect import Floats, Longs
from stream_miner.view.client.rows import Rows
from stream_miner.view.queries import scans

Sort = Literal["count", "length", "lift"]


@dataclass(frozen=True)
class Entry:
    items: tuple[str, ...]
    count: int
    support: float
    lift: float  # the support, over what it would be if the items were independent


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
        weights = np.zeros(len(rows.names))
        weights[[number for number in map(rows.number_of, where.items) if number is not None]] = 1
        among = among[scans.row_sums(columns, among, weights) == len(set(where.items))]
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


def page(
    rows: Rows, size: int, where: Where, sort: Sort, ascending: bool, offset: int, limit: int
) -> Page:
    found = matching(rows, where, rows.present())
    counts = rows.counts
    log_supports: Floats = np.log(np.maximum(rows.item_counts, 1) / size)

    def log_lifts(of: Longs) -> Floats:
        return np.log(counts[of] / size) - scans.row_sums(rows.columns, of, log_supports)

    measures: dict[Sort, Callable[[Longs], NDArray[Any]]] = {
        "count": counts.take,
        "length": rows.lengths,
        "lift": log_lifts,
    }
    values = measures[sort](found)
    shown = found[largest(-values if ascending else values, offset + limit)[offset:]]
    with np.errstate(over="ignore"):
        lifts = np.exp(log_lifts(shown))
    listed = zip(shown.tolist(), counts[shown].tolist(), lifts.tolist(), strict=True)
    entries = [Entry(rows.items_of(row), count, count / size, lift) for row, count, lift in listed]
    return Page(len(found), entries)
