"""Packs the keys that have only a few short baskets into one array, while they are not in use.

A `KeyWindow` is a dozen allocations, about 3 kB, however little it holds, and a mapping whose keys
are too fine makes millions of them. A packed key is a run of baskets, each a header and its items.
"""

import numpy as np

from stream_miner.jit.dialect import Ints, copy, inline, subroutine
from stream_miner.window.store.bvtable import (
    add_basket,
    is_present,
    reserve,
    take,
)
from stream_miner.window.store.policy import admit
from stream_miner.window.store.state import UNPACKED, KeyWindow, new_window
from stream_miner.window.store.stored_items import read_items
from stream_miner.window.store.window_store import WindowStore

_MOST_BASKETS = 5
_MOST_ITEMS = 128

_LENGTH, _TIME_HIGH, _TIME_LOW, HEADER = range(4)


@subroutine
def packed_items(packed: Ints, at: int) -> Ints:
    """The items of the basket whose header is at this position."""
    return packed[at + HEADER : at + HEADER + packed[at + _LENGTH]]


@subroutine
def window_of(store: WindowStore, slot: int) -> KeyWindow:
    """A key's window. For a packed key, it is a copy."""
    summary, packed = store.summaries[slot], store.packed
    if summary.packed_at == UNPACKED:
        return store.windows[slot]
    window, at, baskets = new_window(), summary.packed_at, summary.size + summary.waiting
    reserve(window.table, baskets, summary.packed_length)
    window.table.base = summary.seq - summary.size
    for _ in range(baskets):
        items = packed_items(packed, at)
        time = int(np.int64(packed[at + _TIME_HIGH]) << 32 | packed[at + _TIME_LOW] & 0xFFFFFFFF)
        if store.parameters.span:
            admit(window, store.parameters, time)
        add_basket(window.table, items, time)
        at += HEADER + len(items)
    take(window.table, summary.size)
    return window


@inline
def unpack(store: WindowStore, slot: int) -> None:
    """Make `store.windows[slot]` the key's own window, ready to be changed."""
    if store.summaries[slot].packed_at != UNPACKED:
        _unpack(store, slot)


@subroutine
def _unpack(store: WindowStore, slot: int) -> None:
    store.windows[slot] = window_of(store, slot)
    store.summaries[slot].packed_at, store.summaries[slot].packed_length = UNPACKED, 0


@inline
def pack_if_small(store: WindowStore, slot: int) -> None:
    baskets = store.summaries[slot].size + store.summaries[slot].waiting
    if baskets <= _MOST_BASKETS and slot >= store.parameters.unpacked_slots:
        _pack_if_short(store, slot, baskets)


@subroutine
def _pack_if_short(store: WindowStore, slot: int, baskets: int) -> None:
    summary, table = store.summaries[slot], store.windows[slot].table
    items = table.offsets[table.stored] - table.offsets[table.first]
    if items > _MOST_ITEMS:
        return
    if store.packed_end + HEADER * baskets + items > len(store.packed):
        _make_room(store, HEADER * baskets + items)
    packed, at = store.packed, store.packed_end
    for column in range(table.first, table.stored):
        if is_present(table, column):
            start, time = table.offsets[column], table.times[column]
            length = packed[at + _LENGTH] = table.offsets[column + 1] - start
            packed[at + _TIME_HIGH], packed[at + _TIME_LOW] = time >> 32, np.int32(time)
            read_items((table.items, table.wide), start, start + length, packed_items(packed, at))
            at += HEADER + length
    summary.packed_at, summary.packed_length = store.packed_end, at - store.packed_end
    store.windows[slot], store.packed_end = store.no_window, at


@subroutine
def _make_room(store: WindowStore, needed: int) -> None:
    """Move the runs that are still in use to a new array."""
    summaries = store.summaries[: len(store.windows)]
    for summary in summaries:
        needed += summary.packed_length
    # The room for each slot pays for these loops, however few of the keys are packed.
    packed, end = np.empty(needed + needed // 2 + len(summaries), np.int32), 0
    for summary in summaries:
        if summary.packed_length:
            copy(packed[end:], store.packed[summary.packed_at :], summary.packed_length)
            summary.packed_at = end
            end += summary.packed_length
    store.packed, store.packed_end = packed, end
