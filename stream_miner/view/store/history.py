"""A table's recent past: its counts at a few moments, spaced by baskets and not by time."""

from typing import NamedTuple

import numpy as np

from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.view.store.gaps import Gaps

WINDOWS = 2
MOMENTS_PER_WINDOW = 12


class Moment(NamedTuple):
    seq: int
    begun: int  # baskets so far. Where `seq` counts events, this says how far the window has moved
    time: str | None
    size: int
    min_count: int
    counts: Ints  # of the rows that there were by then
    gaps: Gaps

    @property
    def withheld(self) -> str | None:
        return self.gaps.cause

    def padded(self, rows: int) -> Ints:
        counts = np.zeros(rows, np.int32)
        counts[: len(self.counts)] = self.counts
        return counts


class History(list[Moment]):
    """Moments at which the table was complete, oldest first."""

    def is_due(self, begun: int, size: int) -> bool:
        return not self or (begun - self[-1].begun) * MOMENTS_PER_WINDOW >= size

    def record(self, moment: Moment) -> None:
        self.append(moment)
        del self[: -(WINDOWS * MOMENTS_PER_WINDOW + 1)]

    def at(self, begun: float) -> Moment | None:
        """The last moment by which at most so many baskets had begun, or else the oldest."""
        oldest = self[0] if self else None
        return next((moment for moment in reversed(self) if moment.begun <= begun), oldest)

    def mark_rows(self, needed: Flags) -> None:
        """Flag each row that was in the table at any of the moments."""
        for moment in self:
            needed[: len(moment.counts)] |= moment.counts > 0

    def keep_rows(self, rows: Longs) -> None:
        """Renumber the counts, after the table has given up all rows but these."""
        for index, moment in enumerate(self):
            self[index] = moment._replace(counts=moment.counts[rows[rows < len(moment.counts)]])
