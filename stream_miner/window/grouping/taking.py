"""Takes a log's events into an index, one after another."""

from stream_miner.jit.dialect import hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.window.grouping.event_log import WITHDRAWAL, EventLog, EventRow
from stream_miner.window.grouping.index import BasketIndex, note_change, reserve_events, same_value
from stream_miner.window.grouping.leaving import basket_due, expire_by_count, expire_by_time
from stream_miner.window.grouping.membership import (
    add_member,
    basket_for,
    begin_basket,
    join,
    member_with_id,
    withdraw,
)
from stream_miner.window.grouping.rules import GroupingRules

EVENTS_AT_ONCE = 256


@subroutine
def index_of(log: EventLog, rules: GroupingRules, end: int) -> BasketIndex:
    """An index as of the rows before `end`, which include all that the log begins with."""
    index = BasketIndex()
    index.rules, index.log, index.newest = rules, log, log.restored_time
    reserve_events(index, 1)
    while index.taken < log.restored:
        events = min(log.restored - index.taken, EVENTS_AT_ONCE)
        reserve_events(index, events)
        _restore(index, index.taken + events)
    # The rows may have been stored by a longer window.
    expire_by_count(index)
    expire_by_time(index)
    take_until(index, end)
    return index


@subroutine
def take_until(index: BasketIndex, end: int) -> None:
    while index.taken < end:
        events = min(end - index.taken, EVENTS_AT_ONCE)
        reserve_events(index, events)
        _take(index, index.taken + events)


@hot
def is_full_for(index: BasketIndex, event: EventRow) -> bool:
    """Whether --max-window-size refuses this as the next event. It is no withdrawal."""
    rules = index.rules
    if index.standing < rules.max_window_size or member_with_id(index, event) != ABSENT:
        return False
    if rules.span and basket_due(index, event.time) != ABSENT:
        return False
    if basket_for(index, event, event.time) != ABSENT:
        return bool(rules.by_id)
    return bool(rules.span) and index.held >= rules.max_window_size


@hot
def _restore(index: BasketIndex, end: int) -> None:
    rows = index.log.rows
    for row in range(index.taken, end):
        if row == 0 or rows[row].place != rows[row - 1].place:
            begin_basket(index, row, rows[row].time, -1 - rows[row].place)
        add_member(index, index.size - 1, row, rows[row].time)
    index.taken = end


@hot
def _take(index: BasketIndex, end: int) -> None:
    for row in range(index.taken, end):
        _take_event(index, row)
    index.taken = end


@inline
def _take_event(index: BasketIndex, row: int) -> None:
    event = index.log.rows[row]
    time = event.time
    if time > index.newest:
        index.newest = time
        expire_by_time(index)
    earlier = member_with_id(index, event)
    if earlier != ABSENT:
        if event.place != WITHDRAWAL and same_value(event, index.log.rows[earlier]):
            index.members[earlier].source = row
            note_change(index, index.members[earlier].basket)
            return
        time = index.members[earlier].time
        withdraw(index, earlier)
    if event.place != WITHDRAWAL:
        join(index, row, time)
