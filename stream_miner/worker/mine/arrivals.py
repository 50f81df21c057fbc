"""Baskets on their way from the routed log to their windows."""

from typing import NamedTuple

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Longs


class Arrivals(NamedTuple):
    """One or more baskets, in the order in which their windows must take them.

    A restore replays the same arrivals. So how a window takes them must depend on these fields
    alone, and not on the clock, for example.
    """

    baskets: Baskets
    offsets: Longs  # of each basket's segment in the routed log; they need not rise
    routed_at: Longs  # the Kafka timestamp of each basket's segment, in microseconds
    release: int  # counts the merge's releases from 1; 0 for segments of format 1, which have none

    def take(self, rows: Longs) -> "Arrivals":
        baskets = self.baskets.take(rows)
        return Arrivals(baskets, self.offsets[rows], self.routed_at[rows], self.release)
