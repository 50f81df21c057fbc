"""Count and time windows: which baskets are let in, and when each of them leaves."""

from stream_miner.jit.dialect import grown, hot, inline, subroutine
from stream_miner.window.store.bvtable import BVTable, RowIndex, release, take
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.state import Departures, KeyWindow, Summary, seq_of

ADMITTED, LATE, FULL = range(3)
NOBODY = -1


@subroutine
def admit(window: KeyWindow, parameters: Parameters, time: int) -> int:
    """Judge the next basket of a time window, and schedule the departures that it causes."""
    table, departures = window.table, window.departures
    if departures.held and time <= departures.newest - parameters.span:
        return LATE
    arrival = table.base + table.stored
    horizon = max(departures.newest, time) - parameters.span
    while departures.held and _time(table, departures.heap[0]) <= horizon:
        schedule_departure(departures, _pop_oldest(departures, table), arrival)
    if departures.held >= parameters.max_size:
        return FULL
    departures.newest = max(departures.newest, time)
    if departures.held == len(departures.heap):
        departures.heap = grown(departures.heap, departures.held + 8)
    _push(departures, table, arrival, time)
    return ADMITTED


@inline
def leaving_column(window: KeyWindow, parameters: Parameters, nth: int, end: int) -> int:
    """The nth column still to leave if the columns before `end` arrive, or NOBODY."""
    table, departures = window.table, window.departures
    if parameters.length:
        return table.first + nth if table.first + nth + parameters.length < end else NOBODY
    pair = departures.departed + 2 * nth
    if pair < departures.scheduled and departures.queue[pair + 1] < table.base + end:
        return int(departures.queue[pair]) - table.base
    return NOBODY


@hot
def slide_to(
    window: KeyWindow, summary: Summary, parameters: Parameters, index: RowIndex, end: int
) -> None:
    """Take the waiting columns before `end`, and release those that they push out."""
    table = window.table
    for time in table.times[table.taken : end]:
        summary.time = max(summary.time, time)
    summary.size += end - table.taken
    take(table, end)
    summary.seq, summary.waiting = seq_of(window), table.stored - end
    while leaving_column(window, parameters, 0, end) != NOBODY:
        release(table, index, leaving_column(window, parameters, 0, end))
        summary.size -= 1
        if not parameters.length:
            window.departures.departed += 2


@inline
def _time(table: BVTable, arrival: int) -> int:
    return int(table.times[arrival - table.base])


@subroutine
def schedule_departure(departures: Departures, leaving: int, arrival: int) -> None:
    if departures.scheduled == len(departures.queue):
        due = departures.queue[departures.departed :]
        departures.queue = grown(due, 16)
        departures.departed, departures.scheduled = 0, len(due)
    departures.queue[departures.scheduled] = leaving
    departures.queue[departures.scheduled + 1] = arrival
    departures.scheduled += 2


@inline
def _push(departures: Departures, table: BVTable, arrival: int, time: int) -> None:
    heap, at = departures.heap, departures.held
    while at and _time(table, heap[(at - 1) >> 1]) > time:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = arrival
    departures.held += 1


@inline
def _pop_oldest(departures: Departures, table: BVTable) -> int:
    heap = departures.heap
    departures.held -= 1
    oldest, last, at = heap[0], heap[departures.held], 0
    while 2 * at + 1 < departures.held:
        child = 2 * at + 1
        if child + 1 < departures.held:
            child += _time(table, heap[child + 1]) < _time(table, heap[child])
        if _time(table, heap[child]) >= _time(table, last):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = last
    return int(oldest)
