"""Count and time windows: which baskets are let in, and when each of them leaves."""

from stream_miner.jit.dialect import grown, hot, inline, subroutine
from stream_miner.jit.heaps import heap_operations
from stream_miner.window.store.bvtable import BVTable, RowIndex, release, take
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.state import Departures, KeyWindow, Summary, seq_of

ADMITTED, LATE, FULL, TOO_MANY_KEYS = range(4)  # the verdicts on a basket
NOBODY = -1


@subroutine
def admit(window: KeyWindow, parameters: Parameters, time: int) -> int:
    """Judge the next basket of a time window, and schedule the departures that it causes."""
    table, departures = window.table, window.departures
    if departures.held and time <= departures.newest - parameters.span:
        return LATE
    arrival = table.base + table.stored
    horizon = max(departures.newest, time) - parameters.span
    while departures.held and _time_of(departures.heap[0], table) <= horizon:
        schedule_departure(departures, departures.heap[0], arrival)
        _remove_oldest(departures.heap, departures.held, table)
        departures.held -= 1
    if departures.held >= parameters.max_size:
        return FULL
    departures.newest = max(departures.newest, time)
    if departures.held == len(departures.heap):
        departures.heap = grown(departures.heap, departures.held + 8)
    departures.heap[_make_place(departures.heap, departures.held, time, table)] = arrival
    departures.held += 1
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
def _time_of(arrival: int, table: BVTable) -> int:
    return int(table.times[arrival - table.base])


_make_place, _remove_oldest = heap_operations(_time_of)


@subroutine
def schedule_departure(departures: Departures, leaving: int, arrival: int) -> None:
    if departures.scheduled == len(departures.queue):
        due = departures.queue[departures.departed :]
        departures.queue = grown(due, 16)
        departures.departed, departures.scheduled = 0, len(due)
    departures.queue[departures.scheduled] = leaving
    departures.queue[departures.scheduled + 1] = arrival
    departures.scheduled += 2
