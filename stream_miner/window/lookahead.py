"""Works out many steps in one search, yet lets the caller stop, or look, after any of them."""

from collections.abc import Iterator

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Longs
from stream_miner.window.delta import Delta
from stream_miner.window.windows import Windows

_MOST_CHANGES = 1 << 18  # held for steps that the caller has not reached


class Lookahead:
    """Keeps a key's earlier state and all that came since, to go back to the last step given."""

    def __init__(self, windows: Windows, key: str) -> None:
        self._windows = windows
        self._state = windows.export(key)
        self._taken: list[Baskets] = []
        self._given = self._queued = self._state.seq

    @property
    def worn_out(self) -> bool:
        """Whether it keeps so many baskets that exporting the key again would cost less."""
        return self._queued - self._state.seq > 2 * len(self._state.window) + 10_000

    def deltas(self, batch: Baskets, ends: Longs) -> Iterator[Delta]:
        """Step to each of these positions in the batch, the last of which is its end."""
        intake = self._windows.append(batch)
        if intake.late:
            rows = np.flatnonzero(intake.verdicts == 0)
            batch, ends = batch.take(rows), np.searchsorted(rows, ends)
        self._taken.append(batch)
        seqs = self._queued + ends
        self._queued += len(batch)
        while len(seqs):
            changes = self._windows.step_at(self._state.key, seqs, _MOST_CHANGES)
            steps = len(changes.reports)
            for step, seq in enumerate(seqs[:steps].tolist()):
                self._given = seq
                yield Delta(changes, step)
            seqs = seqs[steps:]

    def rewind(self) -> None:
        """Leave the key as it was after the last delta that was given."""
        if self._given < self._queued:
            self._windows.load(self._state)
            given = np.arange(self._given - self._state.seq)
            self._windows.append(Baskets.concat(self._taken).take(given))
            self._windows.step([self._state.key], mute=True)
