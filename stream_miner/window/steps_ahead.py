"""Works out many steps in one search, yet lets the caller stop, or look, after any of them."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Longs
from stream_miner.window.delta import Delta
from stream_miner.window.store.policy import ADMITTED
from stream_miner.window.windows import Windows

_MOST_CHANGES = 1 << 18  # held for steps that the caller has not reached


class _Offer(NamedTuple):
    """Steps whose deltas are ready. The caller takes each, unless the window is rewound first.

    Taking one number from `unclaimed`, or all of the rest, is atomic. So the caller needs no lock.
    """

    end: int  # the batch's steps up to the last of these
    unclaimed: Iterator[int]
    withdrawn: list[int]


class StepsAhead:
    """Keeps a key's earlier state and all that came since, to go back to the last step given."""

    def __init__(self, windows: Windows, key: str) -> None:
        self._windows = windows
        self._state = windows.export(key)
        standing = self._state.standing
        self._exported = len(standing.events if standing else self._state.window)
        self._batches: list[Baskets] = []
        # The seq before the latest batch and after each of its steps, and the steps on offer.
        self._plan = np.array([self._state.seq]), _Offer(0, iter(()), [])

    @property
    def holds_too_much(self) -> bool:
        """Whether it keeps so many baskets that exporting the key again would cost less."""
        return self.rows > 3 * self._exported + 10_000

    @property
    def rows(self) -> int:
        """The window holds at most so many baskets or events."""
        return self._exported + sum(map(len, self._batches))

    @property
    def steps_given(self) -> int:
        """Of the latest batch, once the deltas on offer have run out."""
        _, offer = self._plan
        return offer.end - len(offer.withdrawn)

    def queue(self, batch: Baskets, ends: Longs) -> None:
        """Plan a step to each of these positions in the batch, the last of which is its end."""
        intake = self._windows.append(batch)
        if intake.late:
            rows = np.flatnonzero(intake.verdicts == ADMITTED)
            batch, ends = batch.take(rows), np.searchsorted(rows, ends)
        self._batches.append(batch)
        seqs, _ = self._plan
        self._plan = seqs[-1] + np.append(0, ends), _Offer(0, iter(()), [])

    def next_deltas(self) -> Iterator[Delta] | None:
        """The deltas of some more of the steps, or None after the last. `rewound` cuts it short."""
        seqs, earlier = self._plan
        if not len(ahead := seqs[earlier.end + 1 :]):
            return None
        changes = self._windows.step_at(self._state.key, ahead, _MOST_CHANGES)
        numbers = iter(range(len(changes.reports)))
        self._plan = seqs, _Offer(earlier.end + len(changes.reports), numbers, [])
        return map(Delta, repeat(changes), numbers)

    def rewound(self) -> Windows:
        """The windows as of the last delta given: new ones, so that this can be interrupted."""
        seqs, offer = self._plan
        offer.withdrawn.extend(offer.unclaimed)
        if (seq := seqs[self.steps_given]) == seqs[-1]:
            return self._windows
        windows = Windows(self._windows.settings)
        windows.load(self._state)
        windows.append(Baskets.concat(self._batches).take(np.arange(seq - self._state.seq)))
        windows.step([self._state.key], mute=True)
        return windows
