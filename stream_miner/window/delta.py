"""One step's changes as Python objects, which are only made when they are iterated."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import repeat
from typing import Any, NamedTuple

from stream_miner.columns.baskets import NO_TIME
from stream_miner.columns.itemsets import ROWS_AT_ONCE
from stream_miner.jit.dialect import Records
from stream_miner.window.changes import Changes

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COUNTS = ("count", "previous")


class Change(NamedTuple):
    items: tuple[str, ...]  # sorted by code point
    count: int | None  # type: ignore[assignment]  # None for an itemset that was removed
    previous: int | None  # None for one that was added


class ChangeList:
    __slots__ = ("_changes", "_rows")

    def __init__(self, changes: Changes, rows: Records) -> None:
        self._changes, self._rows = changes, rows

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Change]:
        for start in range(0, len(self._rows), ROWS_AT_ONCE):
            rows = self._rows[start : start + ROWS_AT_ONCE]
            items = self._changes.itemsets(rows["itemset"]).tuples()
            # A list is of one kind, so a count is zero in all of its rows or in none.
            counts = [rows[name].tolist() if rows[name][0] else repeat(None) for name in _COUNTS]
            # This is what Change() does, without a Python frame for each.
            yield from map(tuple.__new__, repeat(Change), zip(items, *counts, strict=False))

    def __repr__(self) -> str:
        return repr(list(self))


class Delta:
    """What one step did to a window's table. It stays valid whatever the window does next."""

    __slots__ = ("_changes", "_step")

    def __init__(self, changes: Changes, step: int) -> None:
        self._changes, self._step = changes, step

    def __reduce__(self) -> tuple[Any, ...]:
        return Delta, (self._changes.only(self._step), 0)

    @property
    def added(self) -> ChangeList:
        return self._between("added", "updated")

    @property
    def updated(self) -> ChangeList:
        return self._between("updated", "removed")

    @property
    def removed(self) -> ChangeList:
        return self._between("removed", "end")

    @property
    def seq(self) -> int:
        """How many baskets the window has taken so far."""
        return int(self._report["seq"])

    @property
    def time(self) -> datetime | None:
        """The newest time that the window has seen."""
        micros = int(self._report["time"])
        return None if micros == NO_TIME else _EPOCH + timedelta(microseconds=micros)

    @property
    def size(self) -> int:
        return int(self._report["size"])

    @property
    def min_count(self) -> int:
        return int(self._report["min_count"])

    @property
    def limited(self) -> bool:
        return bool(self._report["limited"])

    @property
    def total(self) -> int:
        """How many itemsets the table has after the step."""
        return int(self._report["total"])

    @property
    def _report(self) -> Any:
        return self._changes.reports[self._step]

    def _between(self, start: str, end: str) -> ChangeList:
        report = self._report
        return ChangeList(self._changes, self._changes.changes[report[start] : report[end]])

    def __repr__(self) -> str:
        sizes = f"{len(self.added)} added, {len(self.updated)} updated, {len(self.removed)} removed"
        return f"<Delta at seq {self.seq}: {sizes}>"
