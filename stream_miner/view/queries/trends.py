"""Compares a table with its past: what is rising, and what came and went."""

from dataclasses import dataclass

import numpy as np

from stream_miner.jit.dialect import Floats, Ints, Longs
from stream_miner.view.client.history import Moment
from stream_miner.view.client.rows import Rows
from stream_miner.view.queries.search import Where, largest, matching

_FIRST_LOOKUPS = 64


@dataclass(frozen=True)
class Riser:
    items: tuple[str, ...]
    count: int
    support: float
    previous: int | None  # None: it was not frequent at the baseline
    growth: float


@dataclass(frozen=True)
class Mover:
    items: tuple[str, ...]
    count: int | None  # None: not frequent
    previous: int | None


@dataclass(frozen=True)
class Turnover:
    came: list[Mover]
    went: list[Mover]


@dataclass(frozen=True)
class Point:
    seq: int
    time: str | None
    count: int | None  # None: not frequent
    support: float | None


def rising(rows: Rows, size: int, baseline: Moment, where: Where, limit: int) -> list[Riser]:
    """The itemsets whose support is the largest multiple of what it was.

    One that was not frequent is taken to have only just missed, so growth is never overstated.
    """
    found = matching(rows, where, rows.present())
    counts = rows.counts[found].astype(np.int64)
    previous = baseline.padded(len(rows.counts))[found]
    just_missed = max(baseline.min_count - 1, 1)

    def growth_of(places: Longs | slice) -> Floats:
        before = np.maximum(previous[places], just_missed).astype(np.int64)
        return counts[places] * baseline.size / (before * size)

    # An itemset that had no row may have been frequent without being closed. Looking that up is
    # slow and can only lower its growth, so it is done just for those that reach the top.
    growth = growth_of(slice(None))
    settled = previous > 0
    lookups = max(limit, _FIRST_LOOKUPS)
    while True:
        top = largest(growth, limit)
        top = top[growth[top] > 1]
        if settled[top].all():
            break
        unsettled = np.flatnonzero(~settled)
        batch = unsettled[largest(growth[unsettled], lookups)]
        previous[batch] = rows.counts_under(baseline.counts, found[batch])
        growth[batch], settled[batch] = growth_of(batch), True
        lookups *= 2
    columns = (column[top].tolist() for column in (found, counts, previous, growth))
    return [
        Riser(rows.items_of(row), count, count / size, before or None, grown)
        for row, count, before, grown in zip(*columns, strict=True)
    ]


def turnover(rows: Rows, baseline: Moment, where: Where, limit: int) -> Turnover:
    """The most frequent of the itemsets that have entered the table, and of those that left."""
    now, then = rows.counts, baseline.padded(len(rows.counts))

    def only_in(present: Ints, absent: Ints) -> list[Mover]:
        found = matching(rows, where, np.flatnonzero((present > 0) & (absent == 0)))
        found = found[largest(present[found], limit)]
        columns = found, rows.counts_under(now, found), rows.counts_under(then, found)
        return [
            Mover(rows.items_of(row), count or None, previous or None)
            for row, count, previous in zip(*(each.tolist() for each in columns), strict=True)
        ]

    return Turnover(came=only_in(now, then), went=only_in(then, now))
