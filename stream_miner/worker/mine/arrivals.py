"""Baskets on their way from the routed log to their windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.events import segments
from stream_miner.jit.dialect import Longs


class Arrivals(NamedTuple):
    """One or more baskets, in the order in which their windows must take them.

    A restore is given the same arrivals again, so what becomes of them may depend on nothing else.
    """

    baskets: Baskets
    offsets: Longs  # of each basket's segment in the routed log; they need not rise
    routed_at: Longs  # the Kafka timestamp of each basket's segment, in microseconds
    release: int  # counts the merge's releases from 1; 0 for segments of format 1, which have none

    @staticmethod
    def in_log_order(log: Sequence[tuple[int, int, bytes]], release: int = 0) -> "Arrivals":
        """From each segment's offset, timestamp in milliseconds, and bytes."""
        offsets, timestamps, values = zip(*log, strict=True)
        baskets, sizes, _ = segments.decode(values)
        routed_at = np.repeat(timestamps, sizes) * 1000
        return Arrivals(baskets, np.repeat(offsets, sizes), routed_at, release)
