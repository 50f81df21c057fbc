"""When baskets leave a window, which they do whole."""

from typing import Any

from stream_miner.jit.dialect import hot, inline
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.jit.heaps import heap_operations
from stream_miner.window.grouping.index import BasketIndex, earliest_time, note_change
from stream_miner.window.grouping.sessions import remove_from_group


@hot
def end_basket(index: BasketIndex, number: int) -> None:
    """Its place stays empty, and its members' ids are no longer known."""
    basket = index.baskets[number]
    if basket.group != ABSENT:
        remove_from_group(index, number)
    index.standing -= basket.events
    index.held -= 1
    basket.events = 0
    note_change(index, number)


@inline
def expire_by_count(index: BasketIndex) -> None:
    first_place = index.begun - index.rules.length
    while index.rules.length and index.oldest < index.size:
        if index.baskets[index.oldest].place >= first_place:
            break
        if index.baskets[index.oldest].events:
            end_basket(index, index.oldest)
        index.oldest += 1


@inline
def expire_by_time(index: BasketIndex) -> None:
    while index.dues and index.due[0].time <= index.newest - index.rules.span:
        number = basket_due(index, index.newest)
        if number != ABSENT:
            end_basket(index, number)


@hot
def basket_due(index: BasketIndex, time: int) -> int:
    """A basket that must leave a time window whose newest time is this, or ABSENT."""
    horizon = time - index.rules.span
    while index.dues and index.due[0].time <= horizon:
        number = index.due[0].basket
        basket = index.baskets[number]
        if basket.events and earliest_time(index, basket) <= horizon:
            return int(number)
        _remove_earliest(index.due, index.dues, None)
        index.dues -= 1
        if basket.events:  # the event that made it due has been withdrawn
            schedule(index, number)
    return ABSENT


@inline
def schedule(index: BasketIndex, number: int) -> None:
    """To be called when a basket begins, and when its earliest time falls."""
    if index.rules.span:
        time = index.baskets[number].earliest
        due = index.due[_make_place(index.due, index.dues, time, None)]
        due.time, due.basket = time, number
        index.dues += 1


@inline
def _time_of(due: Any, _: None) -> int:
    return int(due.time)


_make_place, _remove_earliest = heap_operations(_time_of)
