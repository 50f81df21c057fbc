"""What an index holds: each basket's items, the baskets that count, and the events that stand."""

import numpy as np

from stream_miner.columns.dictionary import Dictionary, text_of
from stream_miner.jit.dialect import Ints, Longs, grown, hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.jit.structs import struct
from stream_miner.window.grouping.event_log import (
    EventLog,
    add_row,
    copy_row,
    new_event_log,
    reserve_rows,
)
from stream_miner.window.grouping.index import (
    BasketIndex,
    BasketRecord,
    earliest_time,
    next_member,
    standing_from,
    surplus_of,
)
from stream_miner.window.grouping.rules import MAX_BASKET_BYTES
from stream_miner.window.store.stored_items import StoredItems, item_at

_QUOTE, _BACKSLASH, _SPACE = b'"\\ '


@struct
class ItemUnion:
    """Room to collect the distinct items of one basket at a time."""

    items: Ints
    stamps: Longs  # by item: the last collection that held it
    stamp: int

    # A file's names are never measured, so its baskets may have any number of bytes.
    widths: Longs  # by item: the bytes that it takes in a change message
    measured: int  # items
    widest: int


@subroutine
def fit_union(union: ItemUnion, names: int) -> None:
    if names >= len(union.stamps):
        union.items, union.stamps = np.empty(2 * names + 1, np.int32), np.zeros(2 * names, np.int64)


@subroutine
def measure_names(union: ItemUnion, names: Dictionary) -> None:
    """Find the widths of the names that are new."""
    if names.size > len(union.widths):
        union.widths = grown(union.widths, names.size)
    for item in range(union.measured, names.size):
        width = 3  # two quotes and a comma
        for byte in text_of(names, item):
            width += 1 + 5 * (byte < _SPACE) + ((byte == _QUOTE) | (byte == _BACKSLASH))
        union.widths[item], union.widest = width, max(union.widest, width)
    union.measured = names.size


@inline
def is_within_limits(union: ItemUnion, items: Ints, most: int) -> bool:
    """Whether a basket of these items counts."""
    width = 0
    if len(items) * union.widest > MAX_BASKET_BYTES:
        for item in items:
            width += union.widths[np.uint64(item)]
    return len(items) <= most and width <= MAX_BASKET_BYTES


@hot
def collect(index: BasketIndex, basket: BasketRecord, union: ItemUnion, most: int) -> int:
    """Put a basket's items, or `most + 1` of them, in `union.items`. Returns how many."""
    union.stamp += 1
    log, found, stamps, stamp, size = index.log, union.items, union.stamps, union.stamp, 0
    member = standing_from(index, basket.head)
    while member != ABSENT and size <= most:
        event = log.rows[index.members[member].source]
        for item in log.items[event.start : event.start + event.length]:
            found[np.uint64(size)] = item
            size += stamps[np.uint64(item)] != stamp
            stamps[np.uint64(item)] = stamp
        index.work += event.length
        member = next_member(index, member)
    return min(size, most + 1)


@inline
def all_collected(union: ItemUnion, items: StoredItems, start: int, end: int) -> bool:
    """Whether the last collection held each of the items at these positions."""
    held = 0
    for position in range(start, end):
        held += union.stamps[np.uint64(item_at(items, position))] == union.stamp
    return held == end - start


@subroutine
def add_counting_baskets(target: EventLog, index: BasketIndex, union: ItemUnion) -> None:
    """Add a row for each basket that counts. Its `place` is the row that began the basket."""
    for basket in index.baskets[: index.size]:
        if basket.events:
            items = union.items[: collect(index, basket, union, index.rules.max_basket_size)]
            if is_within_limits(union, items, index.rules.max_basket_size):
                reserve_rows(target, 1, len(items))
                added = add_row(target, index.log.rows[basket.founder], items)
                added.time, added.place = earliest_time(index, basket), basket.founder


@subroutine
def standing_log(index: BasketIndex, union: ItemUnion) -> EventLog:
    """A log that begins with the events that stand, and has nothing else yet."""
    log = new_event_log(index.newest)
    reserve_rows(log, rows_needed(index), 0)
    later = index.held
    for basket in index.baskets[: index.size]:
        if basket.events:
            later -= 1  # a time window has no use for empty places
            place = index.begun - 1 - basket.place if index.rules.length else later
            if index.rules.by_id:
                _add_members(log, index, basket, place)
            else:
                _add_merged(log, index, basket, place, union)
    log.restored, log.base = log.size, index.log.base + index.taken - log.size
    log.restored_surplus = surplus_of(index)
    return log


@inline
def rows_needed(index: BasketIndex) -> int:
    """At most so many rows are in the standing log."""
    merged = index.held * (2 if index.rules.gap else 1)
    return index.standing if index.rules.by_id else min(merged, index.standing)


@hot
def _add_members(log: EventLog, index: BasketIndex, basket: BasketRecord, place: int) -> None:
    member = standing_from(index, basket.head)
    while member != ABSENT:
        event = index.log.rows[index.members[member].source]
        if log.items_used + event.length > len(log.items):
            reserve_rows(log, 1, event.length)
        added = copy_row(log, event, index.log.items)
        added.time, added.place = index.members[member].time, place
        member = next_member(index, member)


@subroutine
def _add_merged(
    log: EventLog, index: BasketIndex, basket: BasketRecord, place: int, union: ItemUnion
) -> None:
    """Without ids a basket only grows, so its items and its first and last time are enough."""
    event = index.log.rows[basket.founder]
    items = union.items[: collect(index, basket, union, index.rules.max_items)]
    reserve_rows(log, 0, len(items))
    added = add_row(log, event, items)
    added.time, added.place = basket.earliest, place
    if index.rules.gap and basket.latest > basket.earliest:
        added = add_row(log, event, items[:0])
        added.time, added.place = basket.latest, place
