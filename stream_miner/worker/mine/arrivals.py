"""Baskets on their way from the routed log to their windows."""

from typing import NamedTuple

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Longs


class Arrivals(NamedTuple):
    """One or more baskets, in the order in which their windows must take them.

    A restore is given the same arrivals again, so what becomes of them may depend on nothing else.
    """

    baskets: Baskets
    offsets: Longs  # of each basket's segment in the routed log; they need not rise
    routed_at: Longs  # the Kafka timestamp of each basket's segment, in microseconds
    release: int  # counts the merge's releases from 1; 0 for segments of format 1, which have none
