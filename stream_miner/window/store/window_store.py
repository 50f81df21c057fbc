"""The windows of many keys in compiled code, over one dictionary of item names."""

from typing import Annotated

import numpy as np
from numba.typed import List

from stream_miner.columns.dictionary import Dictionary, new_dictionary, number_of
from stream_miner.jit.dialect import (
    Bytes,
    Flags,
    Ints,
    Longs,
    Records,
    grown,
    kernel_with_gil,
    subroutine,
)
from stream_miner.jit.structs import numba_type, struct
from stream_miner.window.store.budget import Budget
from stream_miner.window.store.bvtable import RowIndex
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.state import SUMMARY, UNPACKED, KeyWindow, new_window

FEWEST_NAMES_TO_SWEEP = 1 << 15

_WINDOW_TYPE = numba_type(KeyWindow)


@struct
class WindowStore:
    parameters: Parameters
    budget: Budget

    summaries: Annotated[Records, SUMMARY]  # by slot, with room for more
    trial_summary: Annotated[Records, SUMMARY]  # one, for the step that is being tried
    windows: list[KeyWindow]  # by slot
    no_window: KeyWindow  # stands in for that of every packed key
    packed: Ints  # the baskets of small keys: see small_keys.py
    packed_end: int

    names: Dictionary
    sweep_at: int  # the number of names at which those that have left are forgotten
    index: RowIndex


@kernel_with_gil
def new_store(parameters: Parameters, wanted: tuple[Bytes, Longs], cancelled: Flags) -> WindowStore:
    budget = Budget()
    budget.work_between_checks = parameters.work_between_checks
    budget.scratch, budget.cancelled = np.zeros(2, np.int64), cancelled
    store = WindowStore()
    store.parameters, store.budget = parameters, budget
    store.trial_summary = np.empty(1, SUMMARY)
    store.windows, store.no_window = List.empty_list(_WINDOW_TYPE), new_window()
    store.names, store.index, store.sweep_at = new_dictionary(), RowIndex(), FEWEST_NAMES_TO_SWEEP
    number_names(store, wanted)
    return store


@kernel_with_gil
def blank_slots(store: WindowStore, slots: Ints, blank: Records) -> Records:
    """Put a new key in each slot. Returns all the summaries, which may have moved."""
    for slot in slots:
        if slot >= len(store.summaries):
            store.summaries = grown(store.summaries, slot + 1)
        while slot >= len(store.windows):
            store.summaries[len(store.windows)] = blank[0]
            store.windows.append(store.no_window)
        store.windows[slot], store.summaries[slot] = store.no_window, blank[0]
    return store.summaries


@subroutine
def number_names(store: WindowStore, texts: tuple[Bytes, Longs]) -> Ints:
    """The item number of each of these names."""
    utf8, offsets = texts
    names, index = store.names, store.index
    numbers = np.empty(len(offsets) - 1, np.int32)
    for name in range(len(numbers)):
        numbers[name] = number_of(names, utf8[offsets[name] : offsets[name + 1]])
    if names.size >= len(index.row_of):
        room, no_rows = len(names.hashes) + 1, np.zeros(1, np.int32)
        row_of, counts = np.zeros(room, np.int32), np.zeros(room, np.int32)
        index.row_of, index.counts, index.row_items = row_of, counts, no_rows
    return numbers


@kernel_with_gil
def memory_of(store: WindowStore, slots: Ints) -> int:
    """The bytes in the arrays of these slots, and in those that all slots share."""
    names = store.names
    memory = 16 * len(names.hashes) + 4 * (len(names.slots) + 2 * len(store.index.row_of))
    memory += len(names.utf8) + 4 * len(store.packed) + len(slots) * store.summaries.itemsize
    for slot in slots:
        if store.summaries[slot].packed_at == UNPACKED:
            table, departures = store.windows[slot].table, store.windows[slot].departures
            memory += 8 * (2 * len(table.times) + len(table.live) + len(table.rows))
            memory += 8 * (len(departures.heap) + len(departures.queue))
            memory += 2 * len(table.items) + 4 * (len(table.tallies) + len(table.row_items))
    return memory
