"""The windows of many keys in compiled code, over one dictionary of item names."""

import numpy as np
from numba.typed import List

from stream_miner.columns.dictionary import Dictionary, new_dictionary, number_of, text_of
from stream_miner.jit.bits import has_bit
from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Ints, Longs, kernel_with_gil, subroutine
from stream_miner.jit.structs import numba_type, struct
from stream_miner.window.store.bvtable import RowIndex, drop_rows, reserve, store
from stream_miner.window.store.policy import ADMITTED, admit
from stream_miner.window.store.state import KeyWindow, Parameters, new_window

NO_SLOT = -1
TOO_MANY_KEYS = 3  # a verdict, beside those of the policy

_WINDOW_TYPE = numba_type(KeyWindow)


@struct
class WindowStore:
    parameters: Parameters
    windows: list[KeyWindow]  # by slot
    names: Dictionary
    sweep_at: int  # the number of names at which those that have left are forgotten
    index: RowIndex


@kernel_with_gil
def new_miner(parameters: Parameters, wanted_utf8: Bytes, wanted_offsets: Longs) -> WindowStore:
    miner = WindowStore()
    miner.parameters = parameters
    miner.windows = List.empty_list(_WINDOW_TYPE)
    miner.names, miner.index, miner.sweep_at = new_dictionary(), RowIndex(), 1 << 15
    _number_names(miner, wanted_utf8, wanted_offsets)
    return miner


@kernel_with_gil
def blank_slots(miner: WindowStore, slots: Ints) -> None:
    """Put a new window in each slot. Slots past the end must come in order."""
    for slot in slots:
        if slot == len(miner.windows):
            miner.windows.append(new_window(miner.parameters))
        else:
            miner.windows[slot] = new_window(miner.parameters)


@kernel_with_gil
def append(
    miner: WindowStore,
    names: tuple[Bytes, Longs],
    baskets: tuple[Ints, Longs],
    key_numbers: Ints,
    times: Longs,
    slots: Ints,
    verdicts: Bytes,
) -> int:
    """Queue transactions in the slots of their keys. Returns how many were not admitted."""
    items, offsets = baskets
    thread = give_up_gil(len(items))
    if miner.names.size > miner.sweep_at:
        _sweep(miner)
    numbers = _number_names(miner, names[0], names[1])
    columns, lengths = np.zeros(len(slots), np.int64), np.zeros(len(slots), np.int64)
    for row, key in enumerate(key_numbers):
        columns[key] += 1
        lengths[key] += offsets[row + 1] - offsets[row]
    for key, slot in enumerate(slots):
        if slot != NO_SLOT:
            reserve(miner.windows[slot].table, columns[key], lengths[key])

    refused = 0
    for row, key in enumerate(key_numbers):
        verdict = TOO_MANY_KEYS
        if slots[key] != NO_SLOT:
            window = miner.windows[slots[key]]
            verdict = (
                admit(window, miner.parameters, times[row]) if miner.parameters.span else ADMITTED
            )
            if verdict == ADMITTED:
                store(window.table, items[offsets[row] : offsets[row + 1]], numbers, times[row])
        verdicts[row] = verdict
        refused += verdict != ADMITTED
    regain_gil(thread)
    return refused


@subroutine
def _number_names(miner: WindowStore, utf8: Bytes, offsets: Longs) -> Ints:
    names, index = miner.names, miner.index
    numbers = np.empty(len(offsets) - 1, np.int32)
    for name in range(len(numbers)):
        numbers[name] = number_of(names, utf8[offsets[name] : offsets[name + 1]])
    if names.size >= len(index.row_of):
        index.row_of = np.zeros(len(names.hashes) + 1, np.int32)
        index.counts = np.zeros(len(index.row_of), np.int32)
        index.row_items = np.zeros(1, np.int32)
    return numbers


@subroutine
def _sweep(miner: WindowStore) -> None:
    """Start a new dictionary of the names still in use. Earlier results keep the old one."""
    old, new = miner.names, new_dictionary()
    new_plus_one = np.zeros(old.size, np.int32)
    for item in range(miner.parameters.wanted):
        new_plus_one[item] = number_of(new, text_of(old, item)) + 1
    occurrences = 0
    for slot in range(len(miner.windows)):
        table = miner.windows[slot].table
        items = table.items[table.offsets[table.first] : table.offsets[table.stored]]
        for position, item in enumerate(items):
            if not new_plus_one[item]:
                new_plus_one[item] = number_of(new, text_of(old, item)) + 1
            items[position] = new_plus_one[item] - 1
        occurrences += len(items) + 1
        drop_rows(table)
    miner.names, miner.index = new, RowIndex()
    miner.sweep_at = max(1 << 15, 2 * new.size, occurrences // 8)


@kernel_with_gil
def contents(miner: WindowStore, slot: int) -> tuple[Bytes, Longs, Ints, Longs, Longs, Ints]:
    """The names, then a key's columns (items, offsets, times), then those of them present."""
    table, names = miner.windows[slot].table, miner.names
    present = np.empty(table.stored - table.first, np.int32)
    size = 0
    for column in range(table.first, table.stored):
        present[size] = column
        size += column >= table.taken or has_bit(table.live, column)
    offsets = names.offsets[: names.size + 1]
    return names.utf8, offsets, table.items, table.offsets, table.times, present[:size]
