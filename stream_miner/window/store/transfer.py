"""Baskets into the store, and out of it again."""

import numpy as np

from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import (
    Bytes,
    Ints,
    Longs,
    copy,
    grown,
    hot,
    kernel_with_gil,
    subroutine,
)
from stream_miner.window.store.bvtable import (
    add_column,
    drop_rows,
    is_present,
    reserve,
    widen_for,
)
from stream_miner.window.store.key_order import rows_by_key
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.policy import ADMITTED, TOO_MANY_KEYS, admit, slide_to
from stream_miner.window.store.small_keys import pack_if_small, unpack, window_of
from stream_miner.window.store.state import KeyWindow
from stream_miner.window.store.stored_items import put_item, read_items
from stream_miner.window.store.sweeping import sweep
from stream_miner.window.store.window_store import WindowStore, number_names

NO_SLOT = -1

NameArrays = tuple[Bytes, Longs]  # UTF-8 and offsets
_Columns = tuple[Ints, Longs, Longs]  # items, offsets and times


@kernel_with_gil
def append(
    store: WindowStore,
    names: NameArrays,
    columns: _Columns,
    keys: Ints,
    slots: Ints,
    verdicts: Bytes,
) -> int:
    """Queue each basket in the slot of its key. Returns how many were not admitted."""
    thread = give_up_gil(len(columns[0]))
    if store.names.size > store.sweep_at:
        sweep(store, np.zeros(store.names.size, np.int32), 0)
    numbers = number_names(store, names)
    # One key after another, so that only one small key is unpacked at a time.
    rows, ends = rows_by_key(keys, len(slots))
    start = refused = 0
    for key, slot in enumerate(slots):
        own, start = rows[start : ends[key]], ends[key]
        if slot != NO_SLOT and len(own):
            unpack(store, slot)
            widen_for(store.windows[slot].table, store.names.size - 1)
            taken = _queue(store.windows[slot], store.parameters, columns, numbers, own, verdicts)
            store.summaries[slot].waiting += taken
            refused += len(own) - taken
            pack_if_small(store, slot)
        else:
            refused += len(own)
            for row in own:
                verdicts[row] = TOO_MANY_KEYS
    regain_gil(thread)
    return refused


@hot
def _queue(
    window: KeyWindow,
    parameters: Parameters,
    columns: _Columns,
    numbers: Ints,
    rows: Ints,
    verdicts: Bytes,
) -> int:
    """Queue these rows of a batch, and renumber their items. Returns how many were admitted."""
    items, offsets, times = columns
    table, length, admitted = window.table, 0, 0
    for row in rows:
        length += offsets[row + 1] - offsets[row]
    reserve(table, len(rows), length)
    stored_items = (table.items, table.wide)
    for row in rows:
        verdicts[row] = admit(window, parameters, times[row]) if parameters.span else ADMITTED
        if verdicts[row] == ADMITTED:
            start, length = offsets[row], offsets[row + 1] - offsets[row]
            at = add_column(table, length, times[row])
            for position in range(length):
                item = items[np.uint64(start + position)]
                put_item(stored_items, at + position, numbers[np.uint64(item)])
            admitted += 1
    return admitted


@kernel_with_gil
def settle(store: WindowStore, slots: Ints, seqs: Longs) -> None:
    """Take all that waits in each new slot as its window at its seq, without a search."""
    for position, slot in enumerate(slots):
        unpack(store, slot)
        window, summary = store.windows[slot], store.summaries[slot]
        slide_to(window, summary, store.parameters, store.index, window.table.stored)
        earlier, summary.seq = seqs[position] - summary.seq, seqs[position]
        window.table.base += earlier
        for place in range(window.departures.held):
            window.departures.heap[place] += earlier
        pack_if_small(store, slot)


@kernel_with_gil
def skip_to(store: WindowStore, slot: int, seq: int) -> None:
    """Take what waits up to this seq, without a search."""
    unpack(store, slot)
    window, summary = store.windows[slot], store.summaries[slot]
    drop_rows(window.table)
    end = window.table.taken + min(max(seq - summary.seq, 0), summary.waiting)
    slide_to(window, summary, store.parameters, store.index, end)
    reserve(window.table, 0, 0)
    pack_if_small(store, slot)


@kernel_with_gil
def export(store: WindowStore, slots: Ints, waiting: bool) -> tuple[NameArrays, _Columns]:
    """A copy of these keys' windows, or of what waits, with only the names that it uses."""
    baskets = 0
    for slot in slots:
        baskets += store.summaries[slot].waiting if waiting else store.summaries[slot].size
    times, offsets = np.empty(baskets, np.int64), np.zeros(baskets + 1, np.int64)
    items, row = np.empty(0, np.int32), 0
    for slot in slots:
        if waiting and not store.summaries[slot].waiting:
            continue
        table = window_of(store, slot).table
        first, end = (table.taken, table.stored) if waiting else (table.first, table.taken)
        needed = offsets[row] + table.offsets[end] - table.offsets[first]
        if needed > len(items):
            items = grown(items, needed)
        for column in range(first, end):
            if is_present(table, column):
                start, stop = table.offsets[column], table.offsets[column + 1]
                read_items((table.items, table.wide), start, stop, items[offsets[row] :])
                times[row], offsets[row + 1] = table.times[column], offsets[row] + stop - start
                row += 1
    items = items[: offsets[-1]]
    return own_names(store, items), (items, offsets, times)


@subroutine
def own_names(store: WindowStore, items: Ints) -> NameArrays:
    """Renumber items in order of first use, at a cost that does not grow with the dictionary."""
    names, new_plus_one = store.names, store.index.counts
    old, used = np.empty(min(len(items), names.size), np.int32), 0
    offsets = np.zeros(len(old) + 1, np.int64)
    for position, item in enumerate(items):
        if not new_plus_one[np.uint64(item)]:
            old[used] = item
            offsets[used + 1] = offsets[used] + names.offsets[item + 1] - names.offsets[item]
            new_plus_one[item] = used = used + 1
        items[position] = new_plus_one[np.uint64(item)] - 1
    for item in old[:used]:
        new_plus_one[item] = 0
    utf8 = np.empty(offsets[used], np.uint8)
    for number in range(used):
        start, end = offsets[number], offsets[number + 1]
        copy(utf8[start:], names.utf8[names.offsets[old[number]] :], end - start)
    return utf8, offsets[: used + 1]
