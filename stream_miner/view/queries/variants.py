"""Folds the rows that rise for one reason into the row that names it.

When `error, cart, v9` rises, so do `error`, `error, cart` and `error, cart, v9, GET`. The row with
the most evidence is the *leader*. Items are added to it if its rise is concentrated in their
baskets, and removed if they are just as common elsewhere. The result names the pattern, and the
baskets that it explains are taken off the counts of the other rows.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from stream_miner.jit.dialect import Flags, Floats, Longs
from stream_miner.view.queries.concentration import concentration, is_incidental
from stream_miner.view.queries.rises import Rises
from stream_miner.view.queries.search import largest
from stream_miner.view.store import scans
from stream_miner.view.store.rows import Supersets

# A cause must explain this share of a rise, and all its causes may leave this share unexplained.
_LEAST_SHARE = 0.25
_MOST_CAUSES = 4  # of one rise
_MOST_TRIED = 1000  # of a leader's supersets, as its causes
_FIRST_LOOKUPS = 64
_SUPERSETS_KEPT = 8


class RisingPatterns:
    """Yields one row for each pattern, in order of the evidence for its strongest variant."""

    def __init__(self, rises: Rises, min_length: int) -> None:
        """A row under `min_length` names no pattern, but can lead to one."""
        self._rises, self._rows, self._min_length = rises, rises.rows, min_length
        self._log_supports = np.log(np.maximum(rises.now.item_counts(), 1) / rises.now.moment.size)
        self._named: list[int] = []
        self._supersets = lru_cache(_SUPERSETS_KEPT)(partial(Supersets, self._rows))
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
            if leader not in names:  # else it has gone already, with its supersets
                self._drop(self._supersets(leader).rows if names else np.array([leader]))

    def _next_leader(self) -> int | None:
        """Drop the rows with too little evidence, and return the place of the one with the most.

        A row's evidence is only an upper bound until its old count has been looked up. That is
        slow, so it is done for the best rows first.
        """
        rises, lookups = self._rises, _FIRST_LOOKUPS
        evidence = rises.evidence(self._left, self._counts)
        while True:
            self._keep(stays := evidence >= rises.bar)
            evidence = evidence[stays]
            best = largest(evidence, lookups)
            if not len(best):
                return None
            if rises.is_looked_up(self._left[best[0]]):
                return int(best[0])
            rises.previous(self._left[best])
            evidence[best] = rises.evidence(self._left[best], self._counts[best])
            lookups *= 2

    def _causes_of(self, leader: int, explained: float) -> list[int]:
        """Larger itemsets that share out the leader's rise between them, if there are any."""
        rises, itself = self._rises, np.array([leader])
        unexplained = rises.least_rise(itself)[0] - explained
        least = _LEAST_SHARE * unexplained
        larger = self._supersets(leader).rows
        larger = self._may_name(larger[(larger != leader) & (self._rows.counts[larger] >= least)])
        larger = larger[largest(-self._rows.lengths(larger), _MOST_TRIED)]
        if not len(larger):
            return []
        # A part that grew no faster than the whole is no cause of it.
        least_growth = np.where(rises.previous(larger) > 0, rises.growth(itself), 1)
        larger = larger[rises.growth(larger) > least_growth]
        evidence = concentration(rises, larger, leader)
        larger, evidence = larger[evidence >= rises.bar], evidence[evidence >= rises.bar]
        if not len(larger):
            return []

        # A part that a cause has mostly explained is one more variant of that cause.
        needed = np.maximum(least, rises.most_rise(larger) / 2)
        named = np.array(self._named, np.int64)
        near = named[self._supersets(leader).counts_with(named) >= least / 2].tolist()
        own = rises.most_rise(larger) - sum(self._explained_by(row, larger) for row in near)
        causes: list[int] = []
        while unexplained > least:
            if (own < needed).all() or len(causes) == _MOST_CAUSES:
                return []
            strongest = int(larger[np.where(own >= needed, evidence, 0).argmax()])
            causes.append(self._widest(strongest))
            unexplained -= self._explained_by(causes[-1], itself)[0]
            own = own - self._explained_by(causes[-1], larger)
        return causes

    def _widest(self, row: int) -> int:
        """The row's most frequent subset that keeps most of its rise, without incidental items."""
        rises, rows = self._rises, self._rows
        if (length := len(rows.numbers_in(row))) == self._min_length:
            return row
        parts = np.flatnonzero(rows.counts > rows.counts[row])
        parts = parts[rows.lengths(parts) < length]
        parts = self._may_name(parts[rows.shared(parts, rows.items_of(row)) == rows.lengths(parts)])
        least_rise = (1 - _LEAST_SHARE) * rises.most_rise(np.array([row]))
        parts = parts[(rises.most_rise(parts) >= least_rise) & (rises.growth(parts) > 1)]
        ordered = parts[np.argsort(-rows.counts[parts], kind="stable")].tolist()
        return int(next((part for part in ordered if is_incidental(rises, row, part)), row))

    def _fold_into(self, cause: int) -> None:
        self._named.append(cause)
        self._drop(self._supersets(cause).rows)
        self._counts -= self._explained_by(cause, self._left)

    def _explained_by(self, cause: int, others: Longs) -> Floats:
        """How much of each other row's count comes from the rise of a cause."""
        rows, now = self._rows, self._rises.now
        together = self._supersets(cause).counts_with(others)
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

    def _drop(self, rows: Longs) -> None:
        self._keep(~np.isin(self._left, rows))

    def _keep(self, stays: Flags) -> None:
        self._left, self._counts = self._left[stays], self._counts[stays]
