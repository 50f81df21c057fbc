"""How far each row of a table has risen since a baseline, and the evidence that it is no chance."""

from functools import cached_property
from math import log

import numpy as np
from numpy.typing import ArrayLike

from stream_miner.jit.dialect import Flags, Floats, Longs, kernel_with_gil
from stream_miner.signals.statistics import Tally, score_of
from stream_miner.view.queries.coverage import Coverage
from stream_miner.view.store import scans

_FALSE_ALARMS = 0.01  # at most this share of the answers about pure noise hold a row
_STEADY_GROWTH = 1.5
_NOT_LOOKED_UP = -1


class Rises:
    """Compares the rows that were asked for. Every method takes row numbers."""

    def __init__(self, now: Coverage, then: Coverage, asked: Longs) -> None:
        self.now, self.rows, self._then = now, now.rows, then.moment
        had_row = self._then.padded(self.rows.known)
        if self._then.withheld:
            asked = asked[(had_row[asked] > 0) | then.covers_rows(asked)]
        self.is_asked = np.zeros(self.rows.known, np.bool_)
        self.is_asked[asked] = True
        # The evidence that a row needs. Among more rows, the luckiest gets further by chance.
        self.bar = log(max(self.rows.held, 1) / _FALSE_ALARMS)
        self._previous = np.where(had_row > 0, had_row, _NOT_LOOKED_UP).astype(np.int64)
        self._just_missed = max(self._then.min_count - 1, 1)

    def grown(self) -> Longs:
        """The rows whose share may have grown."""
        shares = np.maximum(self._previous, self._just_missed) / self._then.size
        return np.flatnonzero(self.is_asked & (self.rows.counts > shares * self.now.moment.size))

    def is_looked_up(self, rows: Longs) -> Flags:
        """Whether each old count is known. A new row may have been frequent, but not closed."""
        looked_up: Flags = self._previous[rows] != _NOT_LOOKED_UP
        return looked_up

    @cached_property
    def steady_items(self) -> Flags:
        """By item number: whether its own share has grown little."""
        then = self.rows.columns._replace(counts=self._then.counts)
        previous = scans.item_counts(then, np.flatnonzero(then.counts), len(self.rows.names))
        shares = self.rows.item_counts / self.now.moment.size
        return shares < _STEADY_GROWTH * previous / self._then.size

    def previous(self, rows: Longs) -> Longs:
        """The counts at the baseline. Zero for an itemset that was not frequent."""
        unknown = rows[~self.is_looked_up(rows)]
        if len(unknown):
            self._previous[unknown] = self.rows.counts_under(self._then.counts, unknown)
        return self._previous[rows]

    def most_previous(self, rows: Longs) -> Longs:
        """As `previous`, but taking an itemset that was not frequent to have only just missed."""
        return np.maximum(self.previous(rows), self._just_missed)

    def growth(self, rows: Longs) -> Floats:
        counts = self.rows.counts[rows].astype(np.int64)
        return counts * self._then.size / (self.most_previous(rows) * self.now.moment.size)

    def least_rise(self, rows: Longs) -> Floats:
        """The baskets that each row has beyond its old share, at the least."""
        return self._rise(rows, self.most_previous(rows))

    def most_rise(self, rows: Longs) -> Floats:
        return self._rise(rows, self.previous(rows))

    def evidence(self, rows: Longs, counts: ArrayLike) -> Floats:
        """The log-likelihood ratio that each row has risen, if `counts` were its present counts.

        It is zero if they leave under half of the row's rise. Until `previous` has looked a row up,
        this is an upper bound.
        """
        previous = np.maximum(self._previous[rows], 0)
        keeps_half = self.rows.counts[rows] - np.asarray(counts) <= self._rise(rows, previous) / 2
        return np.where(keeps_half, self._evidence(counts, previous), 0)

    def _rise(self, rows: Longs, previous: Longs) -> Floats:
        return self.rows.counts[rows] - previous * (self.now.moment.size / self._then.size)

    def _evidence(self, counts: ArrayLike, previous: Longs) -> Floats:
        """The two windows may overlap, and only the baskets that they do not share can differ."""
        size, old_size = self.now.moment.size, self._then.size
        shared = min(max(size - (self.now.moment.begun - self._then.begun), 0), old_size)
        arrived, left, ratio = size - shared, old_size - shared, size / old_size
        old_rates = np.minimum(np.maximum(previous, self._just_missed) / old_size, 1)
        hits = np.clip(np.asarray(counts) - old_rates * shared, 0, arrived)
        # The size of a separate sample of the past that would leave the same doubt about the rise:
        # the baskets that left, in a full window, and all of the old ones while the window fills.
        sample = arrived**2 / (shared * (1 - ratio) ** 2 + left * ratio**2)
        return likelihood_ratios(hits, arrived, old_rates * sample, sample)


def likelihood_ratios(
    hits: ArrayLike, of: ArrayLike, other_hits: ArrayLike, other_of: ArrayLike
) -> Floats:
    """The evidence that each rate is above the other, by the test that signals use."""
    return _scores(np.array(np.broadcast_arrays(hits, of, other_hits, other_of), np.float64))


@kernel_with_gil
def _scores(tallies: Floats) -> Floats:
    hits, of, other_hits, other_of = tallies[0], tallies[1], tallies[2], tallies[3]
    scores = np.empty(len(hits), np.float64)
    for at in range(len(scores)):
        scores[at] = score_of(Tally(hits[at], of[at], other_hits[at], other_of[at]), 1.0)
    return scores
