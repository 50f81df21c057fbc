"""Compares a table with its past: what is rising, and what came and went."""

from dataclasses import dataclass

import numpy as np

from stream_miner.jit.dialect import Floats, Longs
from stream_miner.view.queries.coverage import Coverage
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
    count: int | None  # None: not frequent, unless it is withheld
    previous: int | None
    withheld: str | None = None  # the cause


@dataclass(frozen=True)
class Turnover:
    came: list[Mover]
    went: list[Mover]


@dataclass(frozen=True)
class Point:
    seq: int
    time: str | None
    count: int | None  # None: below min_count, unless it is withheld
    support: float | None
    min_count: int
    withheld: str | None = None  # the cause


def rising(now: Coverage, then: Coverage, where: Where, limit: int) -> list[Riser]:
    """The itemsets whose support is the largest multiple of what it was.

    One that was not frequent is taken to have only just missed, so growth is never overstated.
    One whose count at the baseline is not known is left out.
    """
    if now.stale or then.stale:
        return []
    rows, size, baseline = now.rows, now.moment.size, then.moment
    found = matching(rows, where, rows.present())
    previous = baseline.padded(rows.known)[found]
    if baseline.withheld:
        known = (previous > 0) | then.covers_rows(found)
        found, previous = found[known], previous[known]
    counts = rows.counts[found].astype(np.int64)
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


def turnover(now: Coverage, then: Coverage, where: Where, limit: int) -> Turnover:
    """The most frequent of the itemsets that have entered the table, and of those that left."""
    rows = now.rows
    stale = [each.moment.withheld for each in (now, then) if each.stale]

    def counts_at(when: Coverage, found: Longs) -> list[int | None]:
        if when.stale:
            return [None] * len(found)
        return [count or None for count in rows.counts_under(when.moment.counts, found).tolist()]

    def only_in(present: Coverage, absent: Coverage) -> list[Mover]:
        counts = present.moment.padded(rows.known)
        found = np.flatnonzero((counts > 0) & (absent.moment.padded(rows.known) == 0))
        if absent.moment.withheld:  # a row that was never shown to us has not come or gone
            found = found[absent.covers_rows(found)]
        found = matching(rows, where, found)
        found = found[largest(counts[found], limit)]
        listed = zip(found.tolist(), counts_at(now, found), counts_at(then, found), strict=True)
        return [
            Mover(rows.items_of(row), count, previous, stale[0] if stale else None)
            for row, count, previous in listed
        ]

    return Turnover(came=only_in(now, then), went=only_in(then, now))


def point(when: Coverage, names: tuple[str, ...]) -> Point:
    moment, found = when.moment, when.count(names)
    return Point(
        moment.seq, moment.time, found.count, found.support, moment.min_count, found.withheld
    )
