"""The events of many keys, by the slots that the keys have in a `WindowStore`.

A key is open while it has an index and a BVTable, and else it has only its log. Small keys are
closed after each step, and so is any key whose log is compacted.
"""

from numba.typed import List

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.dialect import Ints, inline, kernel_with_gil, subroutine
from stream_miner.jit.structs import numba_type, struct
from stream_miner.window.grouping.columns import queue_changes
from stream_miner.window.grouping.contents import ItemUnion, rows_needed, standing_log
from stream_miner.window.grouping.event_log import EventLog, add_range, new_event_log
from stream_miner.window.grouping.index import BasketIndex, surplus_of
from stream_miner.window.grouping.rules import GroupingRules
from stream_miner.window.grouping.taking import index_of
from stream_miner.window.store.bvtable import take
from stream_miner.window.store.state import UNPACKED, new_window
from stream_miner.window.store.window_store import WindowStore

CLOSED = -1  # `taken`, in the blank index that stands in for a closed key's

_LOG_TYPE, _INDEX_TYPE = numba_type(EventLog), numba_type(BasketIndex)


@struct
class EventStore:
    rules: GroupingRules
    logs: list[EventLog]
    indexes: list[BasketIndex]
    scouts: list[BasketIndex]  # as of the end of the log, for keys near --max-window-size
    no_index: BasketIndex
    union: ItemUnion


@kernel_with_gil
def new_event_store(rules: GroupingRules) -> EventStore:
    events = EventStore()
    events.rules, events.no_index, events.union = rules, BasketIndex(), ItemUnion()
    events.no_index.taken = CLOSED
    events.logs = List.empty_list(_LOG_TYPE)
    events.indexes, events.scouts = List.empty_list(_INDEX_TYPE), List.empty_list(_INDEX_TYPE)
    return events


@kernel_with_gil
def blank_logs(events: EventStore, slots: Ints) -> None:
    for slot in slots:
        while slot >= len(events.logs):
            events.logs.append(new_event_log(NO_TIME))
            events.indexes.append(events.no_index)
            events.scouts.append(events.no_index)
        events.logs[slot] = new_event_log(NO_TIME)
        events.indexes[slot] = events.scouts[slot] = events.no_index


@subroutine
def open_key(store: WindowStore, events: EventStore, slot: int, seq: int) -> None:
    """Build a key's index and BVTable anew, as of this seq."""
    log, summary, window = events.logs[slot], store.summaries[slot], new_window()
    index = index_of(log, events.rules, seq - log.base)
    queue_changes(index, window, events.union)
    take(window.table, window.table.stored)
    events.indexes[slot], store.windows[slot] = index, window
    summary.seq, summary.surplus, summary.waiting = seq, surplus_of(index), log.size - index.taken
    summary.size, summary.time, summary.packed_at = window.table.stored, index.newest, UNPACKED


@subroutine
def compact_if_wasteful(store: WindowStore, events: EventStore, slot: int) -> None:
    """Once the log or the BVTable is mostly waste, which pays for building them again."""
    index, table = events.indexes[slot], store.windows[slot].table
    if _is_at_rest(index):
        spare = index.log.size - index.taken + events.rules.spare_rows
        cells = table.stored - table.first + table.offsets[table.stored]
        cells -= table.offsets[table.first]
        needed = rows_needed(index)
        if index.taken > 2 * needed + spare or cells > 3 * index.column_cells + needed + spare:
            _compact(store, events, slot)


@subroutine
def close_if_small(store: WindowStore, events: EventStore, slot: int) -> None:
    index = events.indexes[slot]
    if _is_at_rest(index) and slot >= store.parameters.unpacked_slots:
        waiting = index.log.size - index.taken
        if rows_needed(index) + waiting <= events.rules.small_rows:
            _compact(store, events, slot)


@inline
def _is_at_rest(index: BasketIndex) -> bool:
    """Whether the key is open, and its index is as of its last step."""
    return index.taken != CLOSED and not len(index.queued)


@subroutine
def _compact(store: WindowStore, events: EventStore, slot: int) -> None:
    index = events.indexes[slot]
    log = standing_log(index, events.union)
    add_range(log, index.log, index.taken)
    log.newest = index.log.newest
    events.logs[slot], store.windows[slot] = log, store.no_window
    events.indexes[slot] = events.scouts[slot] = events.no_index
    store.summaries[slot].packed_at = 0  # packed, and with nothing in the store's array


@kernel_with_gil
def memory_of_events(events: EventStore, slots: Ints) -> int:
    """The bytes in the arrays of these slots, and in those that all slots share."""
    memory = 12 * len(events.union.stamps) + events.union.widths.nbytes
    for slot in slots:
        memory += events.logs[slot].rows.nbytes + events.logs[slot].items.nbytes
        for index in (events.indexes[slot], events.scouts[slot]):
            memory += index.members.nbytes + index.baskets.nbytes + index.due.nbytes
            memory += index.id_slots.nbytes + index.group_slots.nbytes
            memory += index.links.nbytes + index.changed.nbytes
    return memory
