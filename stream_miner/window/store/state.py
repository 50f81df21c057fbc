"""What is kept for a key besides its BVTable, and the settings as compiled code sees them."""

from datetime import timedelta
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.dialect import Longs, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.settings.window import LARGEST_WINDOW, WindowSettings
from stream_miner.window.store.bvtable import BVTable, new_table


class Parameters(NamedTuple):
    length: int  # of a count window, or 0
    span: int  # of a time window in microseconds, or 0
    max_size: int
    least_count: int
    support_numerator: int
    support_denominator: int
    max_itemsets: int
    min_length: int
    wanted: int  # the items of `containing` have the numbers below this
    updates: int  # whether changes of count are reported
    free_words: int = 2 << 20  # these two are the BVTable's `Thrift`
    sparsity: int = 256

    @staticmethod
    def of(settings: WindowSettings, wanted: int) -> "Parameters":
        window = settings.window
        support = _rounded_up(settings.support)
        return Parameters(
            length=0 if isinstance(window, timedelta) else window,
            span=window // timedelta(microseconds=1) if isinstance(window, timedelta) else 0,
            max_size=settings.max_window_size,
            least_count=settings.least_count,
            support_numerator=support.numerator,
            support_denominator=support.denominator,
            max_itemsets=settings.max_itemsets,
            min_length=settings.min_length,
            wanted=wanted,
            updates=int(not settings.no_updates),
        )


def _rounded_up(support: Fraction) -> Fraction:
    """The least fraction at or above `support` that a window can have.

    It gives the same counts as `support`, and its products fit in 64 bits.
    """
    near = support.limit_denominator(LARGEST_WINDOW)
    if near >= support:
        return near
    # The next term of the Farey sequence.
    residue = -pow(near.numerator, -1, near.denominator) % near.denominator
    denominator = LARGEST_WINDOW - (LARGEST_WINDOW - residue) % near.denominator
    return Fraction((1 + near.numerator * denominator) // near.denominator, denominator)


@inline
def base_count(parameters: Parameters, size: int) -> int:
    """The threshold for a window of this size, before the limit on itemsets raises it."""
    return max(
        parameters.least_count,
        -(-parameters.support_numerator * size // parameters.support_denominator),
    )


@struct
class Departures:
    """The order in which a time window's transactions leave. They are known by arrival number."""

    newest: int  # time, waiting transactions included
    heap: Longs  # those not yet due to leave, oldest first
    held: int
    departures: Longs  # pairs: who leaves, and whose arrival makes it leave
    departed: int
    scheduled: int


@struct
class KeyWindow:
    table: BVTable
    departures: Departures

    # As of the last step:
    size: int
    time: int
    min_count: int
    limited: bool
    closed: int  # itemsets in the table
    total: int  # those of them that the filters keep
    digest: np.uint64  # of those
    announced: bool  # whether the first message, which is a reset, has gone out

    near: int  # when limited: at least so many itemsets would qualify at one count lower
    reach: int  # steps worth planning for one search; 0 where mining afresh looks cheaper
    work: int  # rows that the last search visited


@subroutine
def new_window(parameters: Parameters) -> KeyWindow:
    window = KeyWindow()
    window.table = new_table()
    window.departures = Departures()
    window.time = window.departures.newest = NO_TIME
    window.min_count = parameters.least_count
    window.reach = 16
    return window


@inline
def seq_of(window: KeyWindow) -> int:
    return window.table.base + window.table.taken
