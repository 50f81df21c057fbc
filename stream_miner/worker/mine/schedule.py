"""When each key of a partition is due for a snapshot, a restatement or expiry.

It is a table in numpy, so that a look at all keys costs no Python for each.
"""

from collections.abc import Collection
from datetime import timedelta
from itertools import repeat

import numpy as np

from stream_miner.events.snapshots import Snapshot
from stream_miner.jit.dialect import Flags, Floats, Longs
from stream_miner.settings.worker import WorkerSettings

_NEVER = np.inf
_COVERED = 2**63 - 1
_SNAPSHOT_SPACING = 10.0  # seconds: a busy key turns its window over in every commit
_LEAST_WORTH = 100

_COLUMNS = {  # each with its value in a free row, which is never due
    "parts": 0,  # records that the stored snapshot takes
    "uncovered": 0,  # transactions since that snapshot
    "worth": 1,  # how many of those call for the next
    "first": _COVERED,  # an offset no later than the first of them
    "stale": _NEVER,  # since when the key has differed from its snapshot
    "stored": _NEVER,  # when that was taken
    "seen": _NEVER,  # the caught-up clock at the key's last transaction
    "restated": _NEVER,
    "changed": False,  # whether the table has, since it was restated
}
_FREE = np.array([tuple(_COLUMNS.values())], [(name, type(v)) for name, v in _COLUMNS.items()])


class KeySchedule:
    def __init__(self, settings: WorkerSettings) -> None:
        self._snapshot_after = settings.snapshot_interval.total_seconds()
        self._restate_after = settings.restate_interval.total_seconds()
        self._restate_unchanged = settings.restate_unchanged.total_seconds()
        self._rows: dict[str, int] = {}
        self._keys: list[str] = []
        self._free: list[int] = []
        self._table = _FREE.copy()

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self, keys: Collection[str]) -> Longs:
        """Each key's row, or -1."""
        return np.fromiter(map(self._rows.get, keys, repeat(-1)), np.int64, len(keys))

    def add(self, key: str, restated: float, seen: float = 0.0, changed: bool = False) -> int:
        if not self._free:
            self._free.append(len(self._keys))
            self._keys.append("")
            if len(self._keys) > len(self._table):
                self._table = np.concatenate([self._table, _FREE.repeat(len(self._table))])
        row = self._rows[key] = self._free.pop()
        self._keys[row] = key
        entry = self._table[row]
        entry["restated"], entry["seen"], entry["changed"] = restated, seen, changed
        return row

    def remove(self, key: str) -> None:
        row = self._rows.pop(key)
        self._table[row], self._keys[row] = _FREE[0], ""
        self._free.append(row)

    def received(self, rows: Longs, counts: Longs, offset: int, now: float, clock: float) -> None:
        table = self._table
        table["uncovered"][rows] += counts
        table["first"][rows] = np.minimum(table["first"][rows], offset)
        table["stale"][rows] = np.minimum(table["stale"][rows], now)
        table["seen"][rows] = clock

    def changed(self, rows: Longs, now: float) -> None:
        self._table["changed"][rows] = True
        self._table["stale"][rows] = np.minimum(self._table["stale"][rows], now)

    def restated(self, keys: Collection[str], now: float) -> None:
        rows = self.rows(keys)
        self._table["restated"][rows], self._table["changed"][rows] = now, False

    def entry(self, key: str) -> tuple[int, float, float, bool]:
        """The parts of the key's stored snapshot, and its `seen`, `restated` and `changed`."""
        entry = self._table.item(self._rows[key])
        return entry[0], entry[-3], entry[-2], entry[-1]

    def stored(self, snapshot: Snapshot, parts: int, now: float) -> None:
        extent = snapshot.settings.window
        worth = extent if isinstance(extent, int) else max(len(snapshot.state.window), _LEAST_WORTH)
        times = snapshot.seen, snapshot.restated, snapshot.changed
        self._table[self._rows[snapshot.state.key]] = parts, 0, worth, _COVERED, _NEVER, now, *times

    def to_snapshot(self, now: float, closing: bool) -> list[str]:
        table = self._table
        if closing:
            return self._oldest(table["stale"] < _NEVER, table["stale"])
        turned = table["uncovered"] >= table["worth"]
        rested = table["stored"] <= now - _SNAPSHOT_SPACING
        overdue = table["stale"] <= now - self._snapshot_after
        return self._oldest(overdue | turned & rested, table["stale"])

    def to_restate(self, now: float) -> list[str]:
        table = self._table
        after = np.where(table["changed"], self._restate_after, self._restate_unchanged)
        return self._oldest(table["restated"] <= now - after, table["restated"])

    def to_drop(self, clock: float, ttl: timedelta | None) -> list[str]:
        seen = self._table["seen"]
        return self._oldest(seen <= clock - ttl.total_seconds(), seen) if ttl else []

    def _oldest(self, due: Flags, since: Floats, most: int = 2000) -> list[str]:
        rows = np.flatnonzero(due)
        if not len(rows):
            return []
        return [self._keys[row] for row in rows[np.argsort(since[rows])[:most]].tolist()]

    def floor(self, position: int) -> int:
        """The log before this offset is covered by snapshots."""
        return min(position, int(self._table["first"].min()))

    def stale_since(self) -> float:
        return float(self._table["stale"].min())
