"""A key's events: first those that stood when the log was begun, then all that came since."""

from typing import Annotated, Any

import numpy as np

from stream_miner.columns.baskets import LABEL, Baskets
from stream_miner.columns.texts import Texts
from stream_miner.jit.bits import ALL
from stream_miner.jit.dialect import Ints, Longs, Records, copy, grown, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.window.grouping.rules import GroupingRules

ALONE = ALL  # both halves of the basket value of an event that shares its basket with no other
ARRIVAL, WITHDRAWAL = -1, -2  # the `place` of a row that came after the log was begun

_HASHES = ("basket_low", "basket_high", "id_low", "id_high")
EVENT = np.dtype(
    [
        *((name, np.uint64) for name in _HASHES),
        ("time", np.int64),
        ("start", np.int64),  # of its items
        ("length", np.int32),
        ("place", np.int32),  # as in StandingEvents, for the rows that the log begins with
    ]
)
EventRow = Any  # one record of EVENT
EventColumns = tuple[Records, Ints]  # rows of EVENT, and the items that they point to


@struct
class EventLog:
    rows: Annotated[Records, EVENT]
    size: int
    items: Ints
    items_used: int
    restored: int  # the rows that it begins with
    restored_time: int  # the key's newest time as of those rows
    newest: int  # and as of all rows
    restored_surplus: int  # the key's surplus as of the rows that it begins with
    base: int  # the key's seq is this plus the rows that it has taken


@subroutine
def new_event_log(time: int) -> EventLog:
    log = EventLog()
    log.restored_time = log.newest = time
    return log


@subroutine
def reserve_rows(log: EventLog, rows: int, items: int) -> None:
    if log.size + rows > len(log.rows):
        log.rows = grown(log.rows, log.size + rows)
    if log.items_used + items > len(log.items):
        log.items = grown(log.items, log.items_used + items)


@inline
def add_row(log: EventLog, event: EventRow, items: Ints) -> EventRow:
    """Add a copy of an event, with these items, for which room was reserved. Returns the copy."""
    log.rows[log.size] = event
    added = log.rows[log.size]
    added.start, added.length = log.items_used, len(items)
    copy(log.items[log.items_used :], items, len(items))
    log.size += 1
    log.items_used += len(items)
    return added


@inline
def copy_row(log: EventLog, event: EventRow, all_items: Ints) -> EventRow:
    """As `add_row`, with the items that the event points to."""
    return add_row(log, event, all_items[event.start : event.start + event.length])


@subroutine
def add_rows(log: EventLog, columns: EventColumns, chosen: Ints) -> None:
    rows, items = columns
    length = 0
    for row in chosen:
        length += rows[row].length
    reserve_rows(log, len(chosen), length)
    for row in chosen:
        copy_row(log, rows[row], items)


@subroutine
def add_range(log: EventLog, source: EventLog, start: int) -> None:
    """Add the rows of another log, from this one on."""
    add_rows(log, (source.rows, source.items), np.arange(start, source.size, dtype=np.int32))


def rows_of(events: Baskets, rules: GroupingRules, places: Longs | None = None) -> Records:
    """Events as rows of EVENT, with only those parts of their labels that the rules ask for."""
    rows, labels = np.zeros(len(events), EVENT), events.labels
    rows["time"], rows["start"] = events.times, events.offsets[:-1]
    rows["length"], rows["place"] = np.diff(events.offsets), ARRIVAL if places is None else places
    alone: Any = slice(None)
    if labels is not None:
        if places is None:
            rows["place"][labels["withdraws"]] = WITHDRAWAL
        for name in _HASHES:
            if rules.by_id if name.startswith("id") else rules.by_value:
                rows[name] = labels[name]
        if rules.by_value:
            alone = (labels["basket_low"] | labels["basket_high"]) == 0
        elif rules.gap or rules.period:
            alone = (labels["basket_low"] & labels["basket_high"]) == ALONE
    rows["basket_low"][alone] = rows["basket_high"][alone] = ALONE
    return rows


def baskets_of(key: str, names: Texts, columns: EventColumns, labelled: bool) -> Baskets:
    """The reverse of `rows_of`, for rows whose items follow one another."""
    rows, items = columns
    labels = None
    if labelled:
        labels = np.zeros(len(rows), LABEL)
        labels["withdraws"] = rows["place"] == WITHDRAWAL
        for name in _HASHES:
            labels[name] = rows[name]
    offsets, times = np.append(rows["start"], len(items)), rows["time"].copy()
    keys = Texts.of([key] if len(rows) else [])
    return Baskets(names, items, offsets, keys, np.zeros(len(rows), np.int32), times, labels)
