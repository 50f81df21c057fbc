"""Which counts follow from a table's rows, when the messages have left some rows out.

An itemset has the count of its closure. So its count is known if it has a row of its own, or if
its closure would surely have one. We then say that the rows *cover* it. A superset of an itemset
that passes the worker's filters passes them too, so a complete table covers every such itemset.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_miner.events.message_schema import LARGEST_COUNT
from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.view.store import scans
from stream_miner.view.store.history import Moment
from stream_miner.view.store.rows import Rows


@dataclass(frozen=True)
class Count:
    items: tuple[str, ...]
    count: int | None  # None: below the table's min_count, unless it is withheld
    support: float | None
    closure: tuple[str, ...] | None
    withheld: str | None = None  # the cause


class Coverage:
    """A table at one moment. Every query asks it what may be derived."""

    def __init__(self, rows: Rows, moment: Moment) -> None:
        self.rows, self.moment = rows, moment
        self.stale = moment.gaps.stale
        self._min_length = moment.gaps.filters.min_length if moment.gaps.filters else 1

    def count(self, names: tuple[str, ...]) -> Count:
        """The count and closure of any itemset, given as sorted names."""
        counts, cause = self.moment.counts, self.moment.withheld
        row = self.rows.closure_of(names, self._shortest_first() if self.stale else counts)
        closure = None if row == scans.NO_ROW else self.rows.items_of(row)
        if cause and closure != names and not self.covers(names):
            return Count(names, None, None, None, cause)
        if closure is None:
            return Count(names, None, None, None)
        if self.stale:
            return Count(names, None, None, closure, cause)
        return Count(names, int(counts[row]), int(counts[row]) / self.moment.size, closure)

    def covers_rows(self, rows: Longs, within: Iterable[str] | None = None) -> Flags:
        """Whether each row's itemset is covered; or else the part of it `within` some items."""
        covered = np.ones(len(rows), np.bool_)
        if self._min_length > 1:
            lengths = self.rows.lengths(rows) if within is None else self.rows.shared(rows, within)
            covered &= lengths >= self._min_length
        if (anchors := self._anchors) is not None:
            wanted = anchors if within is None else anchors.intersection(within)
            covered &= self.rows.shared(rows, wanted) > 0
        return covered

    def covered_items(self) -> Flags:
        """By item number: whether the item alone is covered, and so every itemset with it."""
        if self._anchors is None:
            return np.full(len(self.rows.names), self._min_length == 1)
        return self.rows.flags_of(self._anchors if self._min_length == 1 else ())

    def item_counts(self) -> Ints:
        """By item number, for the present moment. Zero where a count is low or is not known."""
        if not self.moment.withheld:
            return self.rows.item_counts
        known = self.covered_items() | self.rows.flags_of(self._single_items())
        return np.where(known & (not self.stale), self.rows.item_counts, np.int32(0))

    def covers(self, names: tuple[str, ...]) -> bool:
        anchored = self._anchors is None or not self._anchors.isdisjoint(names)
        return anchored and len(names) >= self._min_length

    @cached_property
    def _anchors(self) -> frozenset[str] | None:
        """A covered itemset holds one of these items. None if it need not."""
        gaps = self.moment.gaps
        if gaps.incomplete:
            return frozenset()
        if gaps.filters is None:  # an item with a row to itself has passed whatever they are
            return self._single_items()
        return frozenset(gaps.filters.containing) or None

    def _single_items(self) -> frozenset[str]:
        present = np.flatnonzero(self.moment.counts)
        singles = present[self.rows.lengths(present) == 1]
        return frozenset(self.rows.items_of(row)[0] for row in singles.tolist())

    def _shortest_first(self) -> Ints:
        """Used in place of stale counts: a closure is also the shortest row with its itemset."""
        counts = self.moment.counts
        ranks = LARGEST_COUNT - self.rows.lengths(np.arange(len(counts)))
        return np.where(counts > 0, ranks, 0).astype(np.int32)
