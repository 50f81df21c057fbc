"""Compares a table with its past: what is rising, and what came and went."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from stream_miner.jit.dialect import Longs
from stream_miner.view.queries.coverage import Coverage
from stream_miner.view.queries.rises import Rises
from stream_miner.view.queries.search import Where, largest, matching
from stream_miner.view.queries.variants import RisingPatterns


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
    """The patterns that have grown by more than chance allows, the surest first, each once.

    An itemset that was not frequent is taken to have only just missed, so growth is never
    overstated. One whose count at the baseline is not known is left out.
    """
    if now.stale or then.stale or now.moment.begun <= then.moment.begun:
        return []
    rises = Rises(now, then, matching(now.rows, where._replace(min_length=1), now.rows.present()))
    named = np.fromiter(islice(RisingPatterns(rises, where.min_length), limit), np.int64)
    columns = named, now.rows.counts[named], rises.previous(named), rises.growth(named)
    return [
        Riser(now.rows.items_of(row), count, count / now.moment.size, previous or None, growth)
        for row, count, previous, growth in zip(*(each.tolist() for each in columns), strict=True)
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
