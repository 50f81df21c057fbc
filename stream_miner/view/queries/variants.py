"""Folds the rows that rise for one reason into the row that names it.

When `error, cart, v9` rises, so do `error`, `error, cart` and `error, cart, v9, GET`. The row with
the most evidence leads the search. Its name is narrowed to the items that its rise gathers in, and
rid of those that merely come along. The other rows then lose the baskets that this explains.
"""

from collections.abc import Iterator

import numpy as np

from stream_miner.jit.dialect import Flags, Floats, Longs
from stream_miner.view.queries.gathering import comes_along, gathering
from stream_miner.view.queries.rises import Rises
from stream_miner.view.queries.search import largest
from stream_miner.view.store import scans

_LEAST_SHARE = 0.25  # of a rise, for a cause of it; and what its causes may leave unexplained
_MOST_CAUSES = 4  # of one rise
_MOST_TRIED = 1000  # of a leader's supersets, as its causes
_FIRST_LOOKUPS = 64


class RisingPatterns:
    """Yields one row for each pattern, in order of the evidence for its strongest variant."""

    def __init__(self, rises: Rises, min_length: int) -> None:
        """A row under `min_length` names no pattern, but can lead to one."""
        self._rises, self._rows, self._min_length = rises, rises.rows, min_length
        self._log_supports = np.log(np.maximum(rises.now.item_counts(), 1) / rises.now.moment.size)
        self._named: list[int] = []
        # The rows that may still be rising, and their counts less what the named patterns explain.
        self._left = rises.grown()
        self._counts: Floats = self._rows.counts[self._left].astype(np.float64)

    def __iter__(self) -> Iterator[int]:
        while (place := self._next_leader()) is not None:
            leader = int(self._left[place])
            names = self._causes_of(leader, self._rows.counts[leader] - self._counts[place])
            if not names and len(self._rows.numbers_in(leader)) >= self._min_length:
                names = [self._widest(leader)]
            for row in names:
                if row not in self._named:
                    yield row
                    self._fold_into(row)
            self._keep(~np.isin(self._left, self._supersets(leader) if names else [leader]))

    def _next_leader(self) -> int | None:
        """Where the row with the most evidence is, after those with too little have gone."""
        rises, lookups = self._rises, _FIRST_LOOKUPS
        while True:
            evidence = rises.evidence(self._left, self._counts)
            self._keep(evidence >= rises.bar)
            best = largest(evidence[evidence >= rises.bar], lookups)
            if not len(best):
                return None
            if rises.is_looked_up(self._left[best[0]]):
                return int(best[0])
            rises.previous(self._left[best])
            lookups *= 2

    def _causes_of(self, leader: int, explained: float) -> list[int]:
        """Larger itemsets that share out the leader's rise between them, if there are any."""
        rises, itself = self._rises, np.array([leader])
        unexplained = rises.least_rise(itself)[0] - explained
        least = _LEAST_SHARE * unexplained
        larger = self._supersets(leader)
        larger = self._may_name(larger[(larger != leader) & (self._rows.counts[larger] >= least)])
        larger = larger[largest(-self._rows.lengths(larger), _MOST_TRIED)]
        if not len(larger):
            return []
        # A part that grew no faster than the whole is no cause of it.
        least_growth = np.where(rises.previous(larger) > 0, rises.growth(itself), 1)
        larger = larger[rises.growth(larger) > least_growth]
        evidence = gathering(rises, larger, leader)
        larger, evidence = larger[evidence >= rises.bar], evidence[evidence >= rises.bar]
        if not len(larger):
            return []

        # A part that a cause has mostly explained is one more variant of that cause.
        needed = np.maximum(least, rises.most_rise(larger) / 2)
        named = np.array(self._named, np.int64)
        near = named[self._rows.counts_with(named, leader) >= least / 2].tolist()
        own = rises.most_rise(larger) - sum(self._explained_by(row, larger) for row in near)
        causes: list[int] = []
        while unexplained > least:
            if (own < needed).all() or len(causes) == _MOST_CAUSES:
                return []
            causes.append(self._widest(larger[np.where(own >= needed, evidence, 0).argmax()]))
            unexplained -= self._explained_by(causes[-1], itself)[0]
            own = own - self._explained_by(causes[-1], larger)
        return causes

    def _widest(self, row: int) -> int:
        """The most frequent part of a row that holds its rise, and lacks only what comes along."""
        rises, rows = self._rises, self._rows
        if len(rows.numbers_in(row)) == self._min_length:
            return row
        parts = np.flatnonzero(rows.counts > rows.counts[row])
        parts = self._may_name(parts[rows.shared(parts, rows.items_of(row)) == rows.lengths(parts)])
        least_rise = (1 - _LEAST_SHARE) * rises.most_rise(np.array([row]))
        parts = parts[(rises.most_rise(parts) >= least_rise) & (rises.growth(parts) > 1)]
        ordered = parts[np.argsort(-rows.counts[parts], kind="stable")].tolist()
        return int(next((part for part in ordered if comes_along(rises, row, part)), row))

    def _fold_into(self, cause: int) -> None:
        self._named.append(cause)
        self._keep(~np.isin(self._left, self._supersets(cause)))
        self._counts -= self._explained_by(cause, self._left)

    def _explained_by(self, cause: int, others: Longs) -> Floats:
        """How much of each other row's count comes from the rise of a cause."""
        rows, now = self._rows, self._rises.now
        together = rows.counts_with(others, cause)
        # Where the two are not frequent together, take the other's items to be independent of it.
        log_supports = self._log_supports.copy()
        log_supports[rows.numbers_in(cause)] = 0
        expected = rows.counts[cause] * np.exp(scans.row_sums(rows.columns, others, log_supports))
        shared = np.where(together > 0, together, np.minimum(expected, now.moment.min_count - 1))
        # The cause's new baskets take the place of others, some of which held the row too.
        elsewhere = (rows.counts[others] - shared) / max(now.moment.size - rows.counts[cause], 1)
        gained = np.maximum(shared / rows.counts[cause] - elsewhere, 0)
        explained: Floats = gained * self._rises.most_rise(np.array([cause]))
        return explained

    def _may_name(self, rows: Longs) -> Longs:
        return rows[self._rises.is_asked[rows] & (self._rows.lengths(rows) >= self._min_length)]

    def _supersets(self, row: int) -> Longs:
        return self._rows.supersets(self._rows.numbers_in(row))

    def _keep(self, stays: Flags) -> None:
        self._left, self._counts = self._left[stays], self._counts[stays]
