"""When baskets leave a window, which they do whole."""

from stream_miner.jit.dialect import hot, inline
from stream_miner.jit.hash_tables import ABSENT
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
        _pop(index)
        if basket.events:  # the event that made it due has been withdrawn
            schedule(index, number)
    return ABSENT


@inline
def schedule(index: BasketIndex, number: int) -> None:
    """To be called when a basket begins, and when its earliest time falls."""
    if index.rules.span:
        heap, at, time = index.due, index.dues, index.baskets[number].earliest
        while at and heap[(at - 1) >> 1].time > time:
            heap[at] = heap[(at - 1) >> 1]
            at = (at - 1) >> 1
        heap[at].time, heap[at].basket = time, number
        index.dues += 1


@inline
def _pop(index: BasketIndex) -> None:
    index.dues -= 1
    heap, last, at = index.due, index.dues, 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += child + 1 < last and heap[child + 1].time < heap[child].time
        if heap[child].time >= heap[last].time:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = heap[last]
