"""Goes through a key's new events from look to look, and gives the window as it was at each.

The baskets are those that the window's store holds, waiting ones included. When a look is due
follows from the events alone, so neither batches nor steps can move it.
"""

import numpy as np

from stream_miner.jit.bits import leading_zeros, mix
from stream_miner.jit.dialect import Longs, grown, hot, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.signals.parameters import FEWEST_BETWEEN_LOOKS, LookParameters
from stream_miner.window.grouping.contents import ItemUnion, collect, is_within_limits
from stream_miner.window.grouping.event_log import EventLog
from stream_miner.window.grouping.event_store import CLOSED, EventStore
from stream_miner.window.grouping.index import BasketIndex, earliest_time
from stream_miner.window.grouping.taking import index_of, take_until
from stream_miner.window.store.small_keys import window_of
from stream_miner.window.store.stored_items import Halves, put_items
from stream_miner.window.store.window_store import WindowStore


@struct
class Cursor:
    parameters: LookParameters
    seq: int  # of the current look
    newest: int  # the newest event time up to `seq`
    last_seq: int  # of the key's newest event
    looked: int  # no look is due at this seq or before it

    # The window is the columns `first:end`, less any that are too old for a time window.
    items: Halves
    wide: int  # see window/store/stored_items.py
    offsets: Longs
    times: Longs
    first: int
    end: int

    index: BasketIndex  # of a grouped key, as of `seq`. Built at the first look


@subroutine
def open_plain(cursor: Cursor, store: WindowStore, slot: int, arrivals: int) -> None:
    table, summary = window_of(store, slot).table, store.summaries[slot]
    cursor.items, cursor.offsets, cursor.times = table.items, table.offsets, table.times
    cursor.wide, cursor.first, cursor.end = table.wide, table.first, table.stored - arrivals
    cursor.newest, cursor.last_seq = summary.time, summary.seq + summary.waiting
    cursor.seq = cursor.last_seq - arrivals
    cursor.looked = cursor.seq - cursor.parameters.timed
    for time in table.times[table.taken : cursor.end]:
        cursor.newest = max(cursor.newest, time)


@hot
def next_plain_look(cursor: Cursor) -> bool:
    """Move to the next look, if the new events hold one."""
    parameters, times = cursor.parameters, cursor.times
    seq, end, newest, due = cursor.seq, cursor.end, cursor.newest, False
    if parameters.timed:
        period_end = _period_end(parameters, newest)
        while seq < cursor.last_seq and not due:
            due = times[end] >= period_end and seq > max(cursor.looked, 0)
            if not due:
                newest = max(newest, times[end])
                if newest >= period_end:
                    period_end = _period_end(parameters, newest)
                seq, end = seq + 1, end + 1
    else:
        next_seq = _next_look_after(parameters, seq)
        due = next_seq <= cursor.last_seq
        while due and seq < next_seq:
            newest, seq, end = max(newest, times[end]), seq + 1, end + 1
        cursor.first = max(cursor.first, end - parameters.window)
    cursor.seq, cursor.looked, cursor.end, cursor.newest = seq, seq, end, newest
    return due


@inline
def _period_end(parameters: LookParameters, time: int) -> int:
    """A time window is looked at just before the first event that is past this."""
    return max(time, -(2**62)) // parameters.interval * parameters.interval + parameters.interval


@inline
def _next_look_after(parameters: LookParameters, seq: int) -> int:
    interval = _interval_at(parameters, seq)
    next_seq = seq - seq % interval + interval
    # The interval changes at each power of two, which must therefore not be passed over.
    doubled = 2 * _power_of_two(seq)
    return min(next_seq, doubled) if interval < parameters.interval else next_seq


@inline
def _interval_at(parameters: LookParameters, seq: int) -> int:
    """A count window that is still filling has a smaller recent part, and so more looks."""
    filled = min(2 * _power_of_two(seq), parameters.window)
    return max(filled * parameters.interval // parameters.window, FEWEST_BETWEEN_LOOKS)


@inline
def _power_of_two(seq: int) -> int:
    """The highest power of two that is not above this seq."""
    return 1 << (63 - leading_zeros(np.uint64(seq | 1)))


@subroutine
def open_grouped(
    cursor: Cursor, store: WindowStore, events: EventStore, slot: int, arrivals: int
) -> None:
    log, summary = events.logs[slot], store.summaries[slot]
    cursor.index, cursor.last_seq = events.no_index, log.base + log.size
    cursor.seq, cursor.newest = cursor.last_seq - arrivals, summary.time
    cursor.looked = cursor.seq - cursor.parameters.timed
    cursor.items, cursor.wide = np.empty(0, np.uint16), 1
    for row in range(summary.seq - log.base, log.size - arrivals):
        cursor.newest = max(cursor.newest, log.rows[row].time)


@subroutine
def next_grouped_look(cursor: Cursor, events: EventStore, slot: int) -> bool:
    log = events.logs[slot]
    while _next_chance(cursor, log):
        taken = cursor.seq - log.base
        if cursor.index.taken == CLOSED:
            cursor.index = index_of(log, events.rules, taken - 1 + cursor.parameters.timed)
        index = cursor.index
        if not cursor.parameters.timed:
            # A seq counts events, but looks must be spaced by baskets. So a look is taken
            # only if this event begins a basket.
            take_until(index, taken - 1)
        begun = index.begun
        take_until(index, taken)
        if cursor.parameters.timed or index.begun > begun:
            _list_baskets(cursor, index, events.union)
            return True
    return False


@hot
def _next_chance(cursor: Cursor, log: EventLog) -> bool:
    """Move to the next event at which a look may be due. Returns whether there is one."""
    parameters = cursor.parameters
    while cursor.seq < cursor.last_seq:
        time = log.rows[cursor.seq - log.base].time
        if parameters.timed and time > cursor.newest and cursor.seq > max(cursor.looked, 0):
            cursor.looked = cursor.seq
            if time >= _period_end(parameters, cursor.newest):
                return True
        cursor.seq, cursor.newest = cursor.seq + 1, max(cursor.newest, time)
        if not parameters.timed:
            # Chosen by hash: if all baskets had one size, even steps could miss every start.
            scrambled = mix(np.uint64(cursor.seq)) >> np.uint64(32)
            interval = _interval_at(parameters, cursor.seq) // 2
            if scrambled * np.uint64(interval) >> np.uint64(32) == 0:
                return True
    return False


@subroutine
def _list_baskets(cursor: Cursor, index: BasketIndex, union: ItemUnion) -> None:
    """Make a column of each basket that has events and is within the size limits."""
    offsets, times = np.zeros(index.held + 1, np.int64), np.empty(index.held, np.int64)
    columns, most = 0, index.rules.max_basket_size
    for basket in index.baskets[index.oldest : index.size]:
        if basket.events:
            items = union.items[: collect(index, basket, union, most)]
            if is_within_limits(union, items, most):
                start, end = offsets[columns], offsets[columns] + len(items)
                if end << cursor.wide > len(cursor.items):
                    cursor.items = grown(cursor.items, end << cursor.wide)
                put_items((cursor.items, cursor.wide), start, items)
                times[columns], offsets[columns + 1] = earliest_time(index, basket), end
                columns += 1
    cursor.offsets, cursor.times, cursor.first, cursor.end = offsets, times, 0, columns
