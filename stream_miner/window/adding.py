"""Takes one list of items as a step, in one call of a kernel, where batches take several.

This is only a fast path. Whatever is unusual about a basket or a step is left to `Windows`.
"""

from typing import Any

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.dictionary import ABSENT, append, find
from stream_miner.columns.items import item_names
from stream_miner.columns.texts import Texts
from stream_miner.jit import cpython
from stream_miner.jit.dialect import Ints, Longs, inline, kernel_with_gil, subroutine
from stream_miner.jit.structs import struct
from stream_miner.settings.baskets import BasketSettings
from stream_miner.window.changes import Changes
from stream_miner.window.commands import ChangeArrays
from stream_miner.window.delta import Delta
from stream_miner.window.search.change_log import next_log
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.short_step import take_short_step
from stream_miner.window.search.short_walk import ShortWalk, new_short_walk
from stream_miner.window.search.starting import new_search
from stream_miner.window.store.budget import UNLIMITED, start_call, start_key
from stream_miner.window.store.bvtable import add_basket
from stream_miner.window.store.policy import ADMITTED, admit
from stream_miner.window.store.small_keys import unpack
from stream_miner.window.store.window_store import WindowStore, number_names
from stream_miner.window.windows import Windows

# What became of a basket, where it is not simply the number of its step in the log.
_LOG_MOVED = -1  # it took its step, and Python must be shown the log's arrays again
_QUEUED = -2  # its step is left to the general search
_NOT_NAMES = -3  # nothing: its items must go through `item_names` first
_UNUSUAL = -4  # nothing: it may be refused, or the store is due for a sweep

# Deltas share a log up to these sizes, as making arrays for each can cost more than its search.
_MOST_STEPS = 256
_MOST_CHANGES = 4096

NO_BASKETS = Baskets.unkeyed(Texts.of([]), np.zeros(0, np.int32), np.zeros(1, np.int64))
(KEY,) = NO_BASKETS.keys.to_list()  # the only one of a `Window`


class ItemNamer:
    def __init__(self, settings: BasketSettings) -> None:
        self.ignored = frozenset(item_names(settings.ignore_items))

    def names(self, items: list[Any]) -> list[str] | None:
        """The distinct items that count, or None if a value cannot be an item."""
        try:
            return [name for name in item_names(items) if name not in self.ignored]
        except ValueError:
            return None


class BasketAdder:
    """For windows that do not group events."""

    def __init__(self, windows: Windows, settings: BasketSettings) -> None:
        self._windows, self._namer = windows, ItemNamer(settings)
        store, _, (slot,) = windows.stores_for(NO_BASKETS)
        most_items = min(settings.max_items, settings.max_basket_size or settings.max_items)
        self._state = _new_state(store, int(slot), id(str), most_items, settings.max_item_length)
        self._changes: Changes  # the log that the latest deltas share, while it is still written

    def add(self, items: list[Any], time: int) -> Delta | None:
        """The step's delta. Or None, with nothing changed, if the basket may be refused."""
        step = _NOT_NAMES if self._namer.ignored else _add(self._state, id(items), False, time)
        if step == _NOT_NAMES:
            if (names := self._namer.names(items)) is None:
                return None
            step = _add(self._state, id(names), True, time)
        if step >= 0:
            return Delta(self._changes, step)
        if step == _LOG_MOVED:
            arrays, step = _show_log(self._state)
            self._changes = Changes(*arrays, [])
            return Delta(self._changes, step)
        return Delta(self._windows.step_at(KEY), 0) if step == _QUEUED else None


@struct
class AdderState:
    store: WindowStore
    slot: int
    search: Search
    walk: ShortWalk
    string_type: int  # the address of `str`, which differs from one process to the next
    most_items: int
    max_item_length: int
    basket: Ints  # the numbers of the items that were read last
    scratch: Longs
    shown: Longs  # the addresses of the arrays that Python has, which keeps them from being reused


@kernel_with_gil
def _new_state(
    store: WindowStore, slot: int, string_type: int, most_items: int, max_item_length: int
) -> AdderState:
    state = AdderState()
    state.store, state.slot = store, slot
    state.search, state.walk = new_search(store), new_short_walk()
    state.string_type, state.scratch = string_type, np.zeros(1, np.int64)
    state.shown = np.zeros(6, np.int64)
    state.most_items, state.max_item_length = most_items, max_item_length
    return state


@kernel_with_gil
def _add(state: AdderState, items: int, are_names: bool, time: int) -> int:
    """`items` is the address of a list. With `are_names`, they have been through `item_names`."""
    store, search = state.store, state.search
    outcome = _read(state, items, are_names)
    if store.names.size >= len(store.index.row_of):  # make room in the index for new names
        number_names(store, (store.names.utf8, store.names.offsets[:1]))
    if outcome != _QUEUED or not _queue(state, cpython.list_size(items), time):
        return outcome if outcome == _NOT_NAMES else _UNUSUAL
    if search.log.reported >= _MOST_STEPS or search.log.changed >= _MOST_CHANGES:
        search.log = next_log(search.log)
    thread = cpython.give_up_gil(UNLIMITED)
    start_call(store.budget, UNLIMITED, True)
    start_key(store.budget, False)
    stepped = take_short_step(store, state.slot, search, state.walk)
    cpython.regain_gil(thread)
    if not stepped:
        return _QUEUED
    return _LOG_MOVED if _has_moved(state) else search.log.reported - 1


@kernel_with_gil
def _show_log(state: AdderState) -> tuple[ChangeArrays, int]:
    """The arrays with their spare room, which later steps fill; and the last step's number."""
    names, log = state.store.names, state.search.log
    arrays = names.utf8, names.offsets, log.items, log.offsets, log.changes, log.reports
    return arrays, log.reported - 1


@inline
def _has_moved(state: AdderState) -> bool:
    """Whether any of the arrays has been replaced since this was last asked."""
    names, log, moved = state.store.names, state.search.log, False
    name_addresses = names.utf8.ctypes.data, names.offsets.ctypes.data
    itemset_addresses = log.items.ctypes.data, log.offsets.ctypes.data
    change_addresses = log.changes.ctypes.data, log.reports.ctypes.data
    for place, address in enumerate(name_addresses + itemset_addresses + change_addresses):
        moved |= state.shown[place] != np.int64(address)
        state.shown[place] = address
    return moved


@subroutine
def _read(state: AdderState, items: int, are_names: bool) -> int:
    """Number the items. No Python code runs meanwhile, so the list cannot change."""
    names, length = state.store.names, cpython.list_size(items)
    if length > state.most_items or names.size > state.store.sweep_at:
        return _UNUSUAL
    if length > len(state.basket):
        state.basket = np.empty(2 * length, np.int32)
    for position in range(length):
        value = cpython.list_item(items, position)
        if cpython.type_of(value) != state.string_type:
            return _NOT_NAMES
        encoded, text = cpython.utf8_of(value, state.scratch)
        if not encoded:
            cpython.clear_error()
        if not 0 < len(text) <= state.max_item_length:
            return _NOT_NAMES
        number = find(names, text)
        if number == ABSENT:
            if not (are_names or (32 < text[0] < 128 and 32 < text[-1] < 128)):
                return _NOT_NAMES  # it may need trimming
            number = append(names, text)
        state.basket[position] = number
    return _QUEUED


@subroutine
def _queue(state: AdderState, length: int, time: int) -> bool:
    store = state.store
    unpack(store, state.slot)
    window, length = store.windows[state.slot], _drop_repeats(state.basket, length, store)
    parameters = store.parameters
    if parameters.span and (time == NO_TIME or admit(window, parameters, time) != ADMITTED):
        return False
    add_basket(window.table, state.basket[:length], time)
    store.summaries[state.slot].waiting += 1
    return True


@inline
def _drop_repeats(basket: Ints, length: int, store: WindowStore) -> int:
    seen, kept = store.index.counts, 0
    for item in basket[:length]:
        basket[kept] = item
        kept += seen[item] == 0
        seen[item] = 1
    for item in basket[:kept]:
        seen[item] = 0
    return kept
