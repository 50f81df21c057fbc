"""Events into the store, and out of it again."""

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Ints, Longs, hot, kernel_with_gil, subroutine
from stream_miner.window.grouping.contents import (
    add_counting_baskets,
    fit_union,
    measure_names,
    standing_log,
)
from stream_miner.window.grouping.event_log import (
    WITHDRAWAL,
    EventColumns,
    EventLog,
    add_range,
    add_rows,
    copy_row,
    new_event_log,
    reserve_rows,
)
from stream_miner.window.grouping.event_store import (
    CLOSED,
    EventStore,
    close_if_small,
    compact_if_wasteful,
    open_key,
)
from stream_miner.window.grouping.index import BasketIndex
from stream_miner.window.grouping.taking import index_of, is_full_for, take_until
from stream_miner.window.store.key_order import rows_by_key
from stream_miner.window.store.policy import ADMITTED, FULL, LATE, TOO_MANY_KEYS
from stream_miner.window.store.sweeping import sweep, visit_items
from stream_miner.window.store.transfer import NO_SLOT, NameArrays, own_names
from stream_miner.window.store.window_store import WindowStore, number_names

_Exported = tuple[NameArrays, EventColumns, Longs]  # with where each key's rows end


@kernel_with_gil
def append(
    store: WindowStore,
    events: EventStore,
    names: NameArrays,
    columns: EventColumns,
    keys: Ints,
    slots: Ints,
    verdicts: Bytes,
) -> int:
    """Add each event to the log of its key. Returns how many were not admitted."""
    thread = give_up_gil(len(keys))
    columns = _renumbered(store, events, names, columns)
    rows, ends = rows_by_key(keys, len(slots))
    start = admitted = 0
    for key, slot in enumerate(slots):
        own, start = rows[start : ends[key]], ends[key]
        for row in own:
            verdicts[row] = TOO_MANY_KEYS
        if slot != NO_SLOT and len(own):
            scout = _scout(events, slot, len(own))
            taken = _admit(events, events.logs[slot], scout, columns, own, verdicts)
            store.summaries[slot].waiting += taken
            admitted += taken
    regain_gil(thread)
    return len(keys) - admitted


@subroutine
def _renumbered(
    store: WindowStore, events: EventStore, names: NameArrays, columns: EventColumns
) -> EventColumns:
    """The events with the store's numbers for their items."""
    if store.names.size > store.sweep_at:
        _sweep(store, events)
    numbers, (rows, items) = number_names(store, names), columns
    fit_union(events.union, store.names.size)
    measure_names(events.union, store.names)
    renumbered = items.copy()
    visit_items(renumbered, numbers, True)
    return rows, renumbered


@subroutine
def _sweep(store: WindowStore, events: EventStore) -> None:
    numbers, occurrences = np.zeros(store.names.size, np.int32), 0
    for log in events.logs:
        visit_items(log.items[: log.items_used], numbers, False)
        occurrences += log.items_used
    sweep(store, numbers, occurrences)
    events.union.measured = events.union.widest = 0  # the items have new numbers
    for log in events.logs:
        visit_items(log.items[: log.items_used], numbers, True)


@subroutine
def _scout(events: EventStore, slot: int, coming: int) -> BasketIndex:
    """An index as of the end of the log, if the window may be full for one of the coming events."""
    log, rules = events.logs[slot], events.rules
    if log.size + coming <= rules.max_window_size or not (rules.span or rules.by_id):
        events.scouts[slot] = events.no_index
    elif events.scouts[slot].taken == CLOSED:
        events.scouts[slot] = index_of(log, rules, log.size)
    return events.scouts[slot]


@hot
def _admit(
    events: EventStore,
    log: EventLog,
    scout: BasketIndex,
    columns: EventColumns,
    chosen: Ints,
    verdicts: Bytes,
) -> int:
    (rows, items), span, before, length = columns, events.rules.span, log.size, 0
    for row in chosen:
        length += rows[row].length
    reserve_rows(log, len(chosen), length)
    for row in chosen:
        event, verdict = rows[row], ADMITTED
        if event.place != WITHDRAWAL:
            if span and log.newest != NO_TIME and event.time <= log.newest - span:
                verdict = LATE
            elif scout.taken != CLOSED and is_full_for(scout, event):
                verdict = FULL
        verdicts[row] = verdict
        if verdict == ADMITTED:
            copy_row(log, event, items)
            log.newest = max(log.newest, event.time)
            if scout.taken != CLOSED:
                take_until(scout, log.size)
    return log.size - before


@kernel_with_gil
def restore(
    store: WindowStore,
    events: EventStore,
    slots: Ints,
    names: NameArrays,
    standing: EventColumns,
    lengths: Longs,
    times: Longs,
) -> None:
    """Begin the log of each new slot, whose summary has its seq, with so many standing events."""
    columns, start = _renumbered(store, events, names, standing), 0
    for position, slot in enumerate(slots):
        log, end = new_event_log(times[position]), start + lengths[position]
        add_rows(log, columns, np.arange(start, end, dtype=np.int32))
        log.restored, log.base = log.size, store.summaries[slot].seq - log.size
        log.restored_surplus = store.summaries[slot].surplus
        events.logs[slot], start = log, end
        _skip_to(store, events, slot, store.summaries[slot].seq)


@kernel_with_gil
def skip_to(store: WindowStore, events: EventStore, slot: int, seq: int) -> None:
    """Take what waits up to this seq, without a search."""
    _skip_to(store, events, slot, seq)


@subroutine
def _skip_to(store: WindowStore, events: EventStore, slot: int, seq: int) -> None:
    summary = store.summaries[slot]
    open_key(store, events, slot, min(max(seq, summary.seq), summary.seq + summary.waiting))
    compact_if_wasteful(store, events, slot)
    close_if_small(store, events, slot)


@kernel_with_gil
def export(
    store: WindowStore, events: EventStore, slots: Ints
) -> tuple[_Exported, _Exported, _Exported]:
    """Copies of these keys' baskets that count, of their standing events, and of those waiting."""
    window, waiting = new_event_log(NO_TIME), new_event_log(NO_TIME)
    standing = new_event_log(NO_TIME)
    window_ends, waiting_ends = np.empty(len(slots), np.int64), np.empty(len(slots), np.int64)
    standing_ends = np.empty(len(slots), np.int64)
    for position, slot in enumerate(slots):
        log, index = events.logs[slot], events.indexes[slot]
        taken = store.summaries[slot].seq - log.base
        if index.taken != taken:
            index = index_of(log, events.rules, taken)
        add_counting_baskets(window, index, events.union)
        add_range(waiting, log, taken)
        add_range(standing, standing_log(index, events.union), 0)
        window_ends[position], waiting_ends[position] = window.size, waiting.size
        standing_ends[position] = standing.size
    return (
        _exported(store, window, window_ends),
        _exported(store, standing, standing_ends),
        _exported(store, waiting, waiting_ends),
    )


@subroutine
def _exported(store: WindowStore, log: EventLog, ends: Longs) -> _Exported:
    items = log.items[: log.items_used].copy()
    return own_names(store, items), (log.rows[: log.size].copy(), items), ends
