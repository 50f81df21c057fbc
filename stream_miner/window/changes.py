"""What some steps changed, in arrays."""

from dataclasses import dataclass

import numpy as np

from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import Texts, take_runs
from stream_miner.jit.dialect import Bytes, Ints, Longs, Records


@dataclass(slots=True)
class Changes:
    """`reports` has a row for each step, which points to its rows of `changes`: see log.py."""

    name_utf8: Bytes
    name_offsets: Longs
    items: Ints
    offsets: Longs
    changes: Records
    reports: Records
    keys: list[str]  # of the reports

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
