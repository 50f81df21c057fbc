"""The states of many keys in columns, so that storing and loading them costs little for each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Longs
from stream_miner.window.key_state import SCALARS, KeyState, StandingEvents


@dataclass(frozen=True)
class KeyStates:
    """Its fields mean what those of `KeyState` do.

    Each set of baskets has one key's after another's, and its key numbers are places in `keys`.
    """

    keys: list[str]
    scalars: dict[str, list[Any]]  # a column for each of SCALARS
    window: Baskets
    waiting: Baskets
    standing: StandingEvents | None = None

    @staticmethod
    def of(state: KeyState) -> "KeyStates":
        keys, standing = Texts.of([state.key]), state.standing

        def own(baskets: Baskets) -> Baskets:
            return in_runs(baskets, keys, np.array([len(baskets)]))

        return KeyStates(
            keys=[state.key],
            scalars={name: [getattr(state, name)] for name in SCALARS},
            window=own(state.window),
            waiting=own(state.waiting),
            standing=standing and replace(standing, events=own(standing.events)),
        )

    def only(self) -> KeyState:
        """The state of the one key."""
        (key,), scalars = self.keys, {name: column[0] for name, column in self.scalars.items()}
        return KeyState(
            key=key, window=self.window, waiting=self.waiting, standing=self.standing, **scalars
        )


def in_runs(baskets: Baskets, keys: Texts, lengths: Longs) -> Baskets:
    """The baskets, given to the keys in turn: so many to each."""
    numbers = np.repeat(np.arange(keys.size, dtype=np.int32), lengths)
    return replace(baskets, keys=keys, key_numbers=numbers)


def run_lengths(baskets: Baskets) -> Longs:
    """How many of the baskets each key has."""
    return np.bincount(baskets.key_numbers, minlength=baskets.keys.size)


def only_rows(baskets: Baskets, rows: Longs) -> Baskets:
    """As `Baskets.take`, but the keys keep their numbers."""
    return replace(baskets.take(rows), keys=baskets.keys, key_numbers=baskets.key_numbers[rows])
