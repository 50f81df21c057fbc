"""When each key of a partition is due for a snapshot, a restatement, expiry or its next step.

Each fact is a column in numpy, so a key takes few bytes, and a scan of all keys is vectorised.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import repeat
from typing import Any

import numpy as np

from stream_miner.jit.dialect import Flags, Floats, Longs
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.window.key_numbers import KeyNumbers
from stream_miner.window.key_states import KeyStates, run_lengths

_NEVER = np.inf
_COVERED = 2**63 - 1  # as `first_offset`: the snapshot holds all of the key's baskets
_SNAPSHOT_SPACING = 10.0  # seconds, or a busy key would need a snapshot in every commit
_LEAST_TURNOVER = 100
_MOST_AT_ONCE = 8000
BURST_SECONDS = 10.0  # a key may write so many seconds of --max-key-output at once

# The columns, each with its value in an unused row. Such a row is never due for anything.
_FREE_ROW = {
    "parts": np.int32(0),  # records that the stored snapshot takes
    "uncovered": np.int64(0),  # baskets since that snapshot
    "turnover": np.int32(1),  # how many of those call for the next snapshot
    "first_offset": np.int64(_COVERED),  # no later than the first of them
    "stale_since": np.float64(_NEVER),  # since when the key has differed from its snapshot
    "stored": np.float64(_NEVER),  # when that was taken
    "seen": np.float64(_NEVER),  # the caught-up clock when the window last took a basket
    "restated": np.float64(_NEVER),  # when the table was last sent whole
    "changed": np.False_,  # whether it has changed since
    "written_until": np.float64(0),  # when its output so far would end, at --max-key-output
}


class KeySchedule:
    def __init__(self, settings: WorkerSettings) -> None:
        self._snapshot_after = settings.snapshot_interval.total_seconds()
        self._restate_after = settings.restate_interval.total_seconds()
        self._restate_unchanged = settings.restate_unchanged.total_seconds()
        self._rows: dict[str, int] = {}
        self._numbers = KeyNumbers()
        self._keys = self._numbers.keys  # by row
        self._columns = {name: np.full(1, value) for name, value in _FREE_ROW.items()}

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self, keys: Collection[str]) -> Longs:
        """Each key's row, or -1."""
        return np.fromiter(map(self._rows.get, keys, repeat(-1)), np.int64, len(keys))

    def add(self, keys: list[str], **values: object) -> Longs:
        """Give each new key a row, with a value or a column for `restated`, `seen` and the like."""
        rows = self._numbers.claim(keys)
        if len(self._keys) > len(self._columns["parts"]):
            self._grow()
        self._rows.update(zip(keys, rows, strict=True))
        added = np.array(rows, np.int64)
        self._set(added, **values)
        return added

    def remove(self, keys: list[str]) -> None:
        rows = list(map(self._rows.pop, keys))
        self._set(np.array(rows, np.int64), **_FREE_ROW)
        self._numbers.release(rows)

    def column(self, name: str, rows: Longs) -> list[Any]:
        values: list[Any] = self._columns[name][rows].tolist()
        return values

    def received(self, rows: Longs, counts: Longs, offset: int, now: float, clock: float) -> None:
        self._columns["uncovered"][rows] += counts
        self._lower("first_offset", rows, offset)
        self._lower("stale_since", rows, now)
        self._set(rows, seen=clock)

    def changed(self, rows: Longs, now: float) -> None:
        self._set(rows, changed=True)
        self._lower("stale_since", rows, now)

    def wrote(self, rows: Longs, seconds: Floats, now: float) -> None:
        """Note output that takes so many seconds at the allowed rate. Rows may repeat."""
        written_until = self._columns["written_until"]
        written_until[rows] = np.maximum(written_until[rows], now)
        np.add.at(written_until, rows, seconds)

    def restated(self, keys: Collection[str], when: float) -> None:
        self._set(self.rows(keys), restated=when, changed=False)

    def stored(self, rows: Longs, parts: list[int], turnovers: Longs, now: float) -> None:
        self._set(rows, parts=parts, turnover=turnovers, stored=now)
        self._set(rows, uncovered=0, first_offset=_COVERED, stale_since=_NEVER)

    def to_snapshot(self, now: float, closing: bool) -> list[str]:
        columns = self._columns
        rows = np.flatnonzero(columns["stale_since"] < _NEVER)
        if not closing:
            turned_over = columns["uncovered"][rows] >= columns["turnover"][rows]
            rested = columns["stored"][rows] <= now - _SNAPSHOT_SPACING
            overdue = columns["stale_since"][rows] <= now - self._snapshot_after
            rows = rows[overdue | turned_over & rested]
        return self._oldest(rows, "stale_since")

    def to_restate(self, now: float, before: float) -> list[str]:
        """Keys whose interval has passed, or that were last sent whole before `before`."""
        restated = self._columns["restated"]
        due = self._columns["changed"] & (restated <= now - self._restate_after)
        due |= (restated <= now - self._restate_unchanged) | (restated < before)
        return self._oldest(np.flatnonzero(due), "restated")

    def to_drop(self, clock: float, ttl: timedelta | None) -> list[str]:
        if not ttl:
            return []
        idle = self._columns["seen"] <= clock - ttl.total_seconds()
        return self._oldest(np.flatnonzero(idle), "seen")

    def restated_before(self, keys: Sequence[str], before: float) -> list[str]:
        return _chosen(keys, self._columns["restated"][self.rows(keys)] < before)

    def paced(self, keys: Sequence[str], now: float) -> list[str]:
        """Those of the keys that have written more than their burst."""
        return _chosen(keys, self._columns["written_until"][self.rows(keys)] > now + BURST_SECONDS)

    def count_paced(self, now: float) -> int:
        """A second's margin keeps a key in the count just after it has been let through."""
        return int(np.count_nonzero(self._columns["written_until"] > now + BURST_SECONDS - 1))

    def floor(self, position: int) -> int:
        """The log before this offset is covered by snapshots."""
        return min(position, int(self._columns["first_offset"].min()))

    def stale_since(self) -> float:
        return float(self._columns["stale_since"].min())

    def _grow(self) -> None:
        room = len(self._keys) + len(self._keys) // 8 + 8
        for name, column in self._columns.items():
            self._columns[name] = np.append(column, np.full(room - len(column), _FREE_ROW[name]))

    def _set(self, rows: int | Longs, **values: object) -> None:
        for name, value in values.items():
            self._columns[name][rows] = value

    def _lower(self, name: str, rows: Longs, value: float) -> None:
        self._columns[name][rows] = np.minimum(self._columns[name][rows], value)

    def _oldest(self, rows: Longs, by: str) -> list[str]:
        order = np.argsort(self._columns[by][rows])[:_MOST_AT_ONCE]
        return [self._keys[row] for row in rows[order].tolist()]


def turnovers(states: KeyStates, settings: WindowSettings) -> Longs:
    """After how many new events each key needs a snapshot: about as many as its window holds.

    Without --id, grouped events are not kept one by one, so each of their items counts as an event.
    """
    worth: Longs = np.maximum(run_lengths(states.window), _LEAST_TURNOVER)
    if isinstance(settings.window, int):
        worth[:] = settings.window
    if standing := states.standing:
        weights = None if settings.id else np.diff(standing.events.offsets)
        events = np.bincount(standing.events.key_numbers, weights, len(worth))
        worth = np.maximum(worth, events.astype(np.int64))
    return worth


def _chosen(keys: Sequence[str], flags: Flags) -> list[str]:
    return [keys[index] for index in np.flatnonzero(flags).tolist()]
