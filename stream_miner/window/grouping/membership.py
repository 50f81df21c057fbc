"""How an event joins a basket or is withdrawn from one, and how sessions join and split."""

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.dialect import hot, inline
from stream_miner.jit.hash_tables import ABSENT, entry_at, put_entry
from stream_miner.window.grouping.event_log import ALONE, EventRow
from stream_miner.window.grouping.index import (
    BasketIndex,
    group_slot,
    id_slot,
    next_member,
    note_change,
    standing_from,
)
from stream_miner.window.grouping.leaving import end_basket, expire_by_count, schedule
from stream_miner.window.grouping.sessions import (
    add_to_group,
    basket_near,
    begin_group,
    session_between,
)


@inline
def member_with_id(index: BasketIndex, event: EventRow) -> int:
    """The standing event that this one replaces or withdraws, or ABSENT."""
    if not event.id_low | event.id_high:
        return ABSENT
    member = entry_at(index.id_slots, id_slot(index, event))
    if member == ABSENT or index.members[member].basket == ABSENT:
        return ABSENT
    return member if index.baskets[index.members[member].basket].events else ABSENT


@inline
def basket_for(index: BasketIndex, event: EventRow, time: int) -> int:
    """A basket that the event would join at this time, or ABSENT."""
    if _is_alone(index, event, time):
        return ABSENT
    group = entry_at(index.group_slots, group_slot(index, event, _period(index, time)))
    return ABSENT if group == ABSENT else basket_near(index, group, time)


@hot
def join(index: BasketIndex, row: int, time: int) -> None:
    number = basket_for(index, index.log.rows[row], time)
    if number == ABSENT:
        number = begin_basket(index, row, time, index.begun)
    elif index.rules.gap and time < index.baskets[number].earliest:
        later = index.baskets[number]
        earlier = session_between(index, later.group, time - index.rules.gap, later.earliest - 1)
        if earlier != ABSENT:
            number = _merge(index, min(earlier, number), max(earlier, number))
    add_member(index, number, row, time)
    expire_by_count(index)


@hot
def begin_basket(index: BasketIndex, row: int, time: int, place: int) -> int:
    """A basket with this row's value, which has no member yet."""
    number, event = index.size, index.log.rows[row]
    basket = index.baskets[number]
    basket.earliest = basket.latest = time
    basket.place, basket.founder, basket.period = place, row, _period(index, time)
    basket.column = basket.group = basket.head = basket.tail = ABSENT
    basket.events, basket.changed, basket.outdated = 0, False, False
    index.size, index.held = number + 1, index.held + 1
    index.begun = max(index.begun, place + 1)
    if not _is_alone(index, event, time):
        slot = group_slot(index, event, basket.period)
        if entry_at(index.group_slots, slot) == ABSENT:
            put_entry(index.group_slots, slot, number)
            begin_group(index, number)
        basket.group = entry_at(index.group_slots, slot)
        add_to_group(index, number)
    schedule(index, number)
    return number


@inline
def add_member(index: BasketIndex, number: int, row: int, time: int) -> None:
    event, basket = index.log.rows[row], index.baskets[number]
    if event.id_low | event.id_high:
        put_entry(index.id_slots, id_slot(index, event), row)
    index.members[row].time, index.members[row].source = time, row
    index.standing += 1
    earliest = basket.earliest
    _append(index, number, row)
    if time < earliest:
        schedule(index, number)
    note_change(index, number)


@hot
def withdraw(index: BasketIndex, member: int) -> None:
    number, time = index.members[member].basket, index.members[member].time
    basket = index.baskets[number]
    index.members[member].basket = ABSENT
    if basket.events == 1:
        end_basket(index, number)
        return
    basket.events -= 1
    index.standing -= 1
    note_change(index, number)
    if index.rules.gap:
        _close_up(index, number, time)
    else:
        basket.outdated |= time == basket.earliest


@inline
def _append(index: BasketIndex, number: int, member: int) -> None:
    basket, joining = index.baskets[number], index.members[member]
    joining.basket, joining.next = number, ABSENT
    if basket.events:
        index.members[basket.tail].next = member
    else:
        basket.head = member
    basket.tail = member
    basket.events += 1
    basket.earliest = min(basket.earliest, joining.time)
    basket.latest = max(basket.latest, joining.time)


@hot
def _merge(index: BasketIndex, kept: int, ended: int) -> int:
    earliest, standing = index.baskets[kept].earliest, index.standing
    end_basket(index, ended)
    index.standing = standing
    member = standing_from(index, index.baskets[ended].head)
    while member != ABSENT:
        moving, member = member, next_member(index, member)
        _append(index, kept, moving)
    if index.baskets[kept].earliest < earliest:
        schedule(index, kept)
    return kept


@hot
def _close_up(index: BasketIndex, number: int, time: int) -> None:
    """Fit a session to what is left without its event at this time, in two parts if need be."""
    basket = index.baskets[number]
    before, after = basket.earliest - 1, basket.latest + 1  # the nearest times, if there are any
    member = basket.head = standing_from(index, basket.head)
    while member != ABSENT:
        other = index.members[member].time
        if other == time:
            return
        before = max(before, other) if other < time else before
        after = min(after, other) if other > time else after
        member = next_member(index, member)
    if before < basket.earliest:
        basket.earliest = after
    elif after > basket.latest:
        basket.latest = before
    elif after - before > index.rules.gap:
        later = begin_basket(index, basket.founder, after, index.begun)
        member, basket.latest, basket.events = basket.head, before, 0
        while member != ABSENT:
            moving, member = member, next_member(index, member)
            _append(index, later if index.members[moving].time > time else number, moving)
        note_change(index, later)
        expire_by_count(index)


@inline
def _is_alone(index: BasketIndex, event: EventRow, time: int) -> bool:
    needs_time = (index.rules.gap | index.rules.period) != 0
    return bool(event.basket_low & event.basket_high == ALONE) or (needs_time and time == NO_TIME)


@inline
def _period(index: BasketIndex, time: int) -> int:
    return time // index.rules.period if index.rules.period else 0
