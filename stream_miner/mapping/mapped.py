"""What a mapping makes of a batch of records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.decoding.records import Reject
from stream_miner.jit.dialect import Flags, Longs


class Mapped(NamedTuple):
    baskets: Baskets
    sources: Longs  # the index of each basket's record
    retimed: Flags  # whether each basket counts at its arrival, because its time was ahead of that
    rejects: list[Reject]  # in the records' order
    filtered: int  # events that --where left out, and that withdraw nothing
    skipped: int  # baskets over --max-basket-size
    tombstones: int

    @staticmethod
    def concat(parts: Sequence[tuple["Mapped", Longs]]) -> "Mapped":
        """Join the results for parts of one batch. Each comes with the indexes of its records."""
        rejects = (
            reject._replace(record=int(indexes[reject.record]))
            for part, indexes in parts
            for reject in part.rejects
        )
        return Mapped(
            Baskets.concat([part.baskets for part, _ in parts]),
            np.concatenate([indexes[part.sources] for part, indexes in parts]),
            np.concatenate([part.retimed for part, _ in parts]),
            sorted(rejects),
            sum(part.filtered for part, _ in parts),
            sum(part.skipped for part, _ in parts),
            sum(part.tombstones for part, _ in parts),
        )

    def retimed_key(self) -> str:
        """The key of the first basket that was retimed. There must be one."""
        return self.baskets.keys.at(self.baskets.key_numbers[self.retimed.argmax()])

    def in_order(self) -> "Mapped":
        """With the baskets in the order of their records."""
        return self.take(np.argsort(self.sources, kind="stable"))

    def take(self, rows: Longs) -> "Mapped":
        """Only these baskets, in this order."""
        return self._replace(
            baskets=self.baskets.take(rows), sources=self.sources[rows], retimed=self.retimed[rows]
        )
