"""What some steps changed, in arrays."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import renumber
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import Texts, take_runs
from stream_miner.errors import MinerError
from stream_miner.jit.dialect import Bytes, Ints, Longs, Records
from stream_miner.window.search.change_log import CHANGE, REPORT


class Mismatch(NamedTuple):
    """A key whose table, mined afresh, is not the one that its steps had published."""

    key: str
    seq: int
    published_total: int
    published_digest: int
    mined_total: int
    mined_digest: int


@dataclass(slots=True)
class Changes:
    """`reports` has a row for each step, which points to its rows of `changes`.

    search/change_log.py has the fields of both.
    """

    name_utf8: Bytes
    name_offsets: Longs
    items: Ints
    offsets: Longs
    changes: Records
    reports: Records
    keys: list[str]  # of the reports
    unfinished: list[str] = field(default_factory=list)  # keys whose next step ran out of time
    mismatches: list[Mismatch] = field(default_factory=list)  # found by a restatement
    more: bool = False  # whether `max_changes` left steps for another call

    @staticmethod
    def of_reports(reports: Records, keys: list[str]) -> "Changes":
        """Steps that change no itemset."""
        names, items, offsets = Texts.of([]), np.zeros(0, np.int32), np.zeros(1, np.int64)
        return Changes(*names, items, offsets, np.zeros(0, CHANGE), reports, keys)

    def __len__(self) -> int:
        """How many of the steps send a message."""
        return int(np.count_nonzero(self.reports["sends"]))

    @property
    def added(self) -> int:
        return int((self.reports["updated"] - self.reports["added"]).sum())

    @property
    def updated(self) -> int:
        return int((self.reports["removed"] - self.reports["updated"]).sum())

    @property
    def removed(self) -> int:
        return int((self.reports["end"] - self.reports["removed"]).sum())

    def itemsets(self, numbers: Ints, counts: Ints | int = 0, baskets: int = 0) -> Itemsets:
        """The itemsets of these numbers, as in `changes["itemset"]`."""
        names = Texts(self.name_utf8, self.name_offsets)
        items, offsets = take_runs(self.items, self.offsets, np.array(numbers))
        return Itemsets(names, items, offsets, np.full(len(numbers), counts, np.int64), baskets)

    def only(self, step: int) -> "Changes":
        """A copy of one step, without its key. The arrays here may hold far more, or spare room."""
        report = np.zeros(1, REPORT)
        report[0] = self.reports[step].item()
        start, end = self.reports[step][["added", "end"]].item()
        for bound in ("added", "updated", "removed", "end"):
            report[bound] -= start
        rows = self.changes[start:end].copy()
        own = self.itemsets(rows["itemset"])
        names = own.names.take(renumber(own.items, own.names.size))
        rows["itemset"] = np.arange(len(rows))
        return Changes(*names, own.items, own.offsets, rows, report, [])


class Cancelled(MinerError):
    """`Windows.cancel` ended a call. `changes` has the whole steps that it took before that."""

    def __init__(self, changes: Changes) -> None:
        super().__init__("the step was cancelled")
        self.changes = changes
