"""Count and time windows: which transactions are let in, and when each of them leaves."""

from stream_miner.arrays.jit import grown, hot, inline, subroutine
from stream_miner.window.bvtable import BVTable, RowIndex, release, take
from stream_miner.window.state import Expiry, KeyWindow, Rules

ADMITTED, LATE, FULL = range(3)
NOBODY = -1


@subroutine
def admit(window: KeyWindow, rules: Rules, time: int) -> int:
    """Judge the next transaction of a time window, and schedule the departures that it causes."""
    table, expiry = window.table, window.expiry
    if expiry.held and time <= expiry.newest - rules.span:
        return LATE
    arrival = table.base + table.stored
    horizon = max(expiry.newest, time) - rules.span
    while expiry.held and _time(table, expiry.heap[0]) <= horizon:
        _schedule(expiry, _pop_oldest(expiry, table), arrival)
    if expiry.held >= rules.max_size:
        return FULL
    expiry.newest = max(expiry.newest, time)
    if expiry.held == len(expiry.heap):
        expiry.heap = grown(expiry.heap, expiry.held + 8)
    _push(expiry, table, arrival, time)
    return ADMITTED


@inline
def leaver(window: KeyWindow, rules: Rules, nth: int, end: int) -> int:
    """The nth column still to leave if the columns before `end` arrive, or NOBODY."""
    table, expiry = window.table, window.expiry
    if rules.length:
        return table.first + nth if table.first + nth + rules.length < end else NOBODY
    pair = expiry.departed + 2 * nth
    if pair < expiry.scheduled and expiry.departures[pair + 1] < table.base + end:
        return int(expiry.departures[pair]) - table.base
    return NOBODY


@hot
def slide_to(window: KeyWindow, rules: Rules, index: RowIndex, end: int) -> None:
    """Take the waiting columns before `end`, and release those that they push out."""
    table = window.table
    for time in table.times[table.taken : end]:
        window.time = max(window.time, time)
    window.size += end - table.taken
    take(table, end)
    while leaver(window, rules, 0, end) != NOBODY:
        release(table, index, leaver(window, rules, 0, end))
        window.size -= 1
        if rules.span:
            window.expiry.departed += 2


@inline
def _time(table: BVTable, arrival: int) -> int:
    return int(table.times[arrival - table.base])


@subroutine
def _schedule(expiry: Expiry, leaving: int, arrival: int) -> None:
    if expiry.scheduled == len(expiry.departures):
        due = expiry.departures[expiry.departed :]
        expiry.departures = grown(due, 16)
        expiry.departed, expiry.scheduled = 0, len(due)
    expiry.departures[expiry.scheduled] = leaving
    expiry.departures[expiry.scheduled + 1] = arrival
    expiry.scheduled += 2


@inline
def _push(expiry: Expiry, table: BVTable, arrival: int, time: int) -> None:
    heap, at = expiry.heap, expiry.held
    while at and _time(table, heap[(at - 1) >> 1]) > time:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = arrival
    expiry.held += 1


@inline
def _pop_oldest(expiry: Expiry, table: BVTable) -> int:
    heap = expiry.heap
    expiry.held -= 1
    oldest, last, at = heap[0], heap[expiry.held], 0
    while 2 * at + 1 < expiry.held:
        child = 2 * at + 1
        if child + 1 < expiry.held and _time(table, heap[child + 1]) < _time(table, heap[child]):
            child += 1
        if _time(table, heap[child]) >= _time(table, last):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = last
    return int(oldest)
