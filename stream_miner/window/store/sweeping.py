"""Forgets the names of items that have left every window."""

import numpy as np

from stream_miner.columns.dictionary import new_dictionary, number_of, text_of
from stream_miner.jit.dialect import Ints, hot, inline, subroutine
from stream_miner.window.store.bvtable import RowIndex, drop_rows
from stream_miner.window.store.small_keys import HEADER, packed_items
from stream_miner.window.store.state import UNPACKED
from stream_miner.window.store.stored_items import item_at, put_item
from stream_miner.window.store.window_store import FEWEST_NAMES_TO_SWEEP, WindowStore


@subroutine
def sweep(store: WindowStore, numbers: Ints, occurrences: int) -> None:
    """Start a new dictionary of the names still in use. Earlier results keep the old one.

    `numbers` marks the items that have so many occurrences outside the store. It is given each
    item's new number.
    """
    old, new, index = store.names, new_dictionary(), RowIndex()
    for item in range(store.parameters.wanted):
        numbers[item] = 1
    for slot in range(len(store.windows)):
        drop_rows(store.windows[slot].table)
        occurrences += 1 + _visit_key(store, slot, numbers, False)
    for item in range(old.size):
        if numbers[item]:
            numbers[item] = number_of(new, text_of(old, item))
    for slot in range(len(store.windows)):
        _visit_key(store, slot, numbers, True)
    store.names, store.index = new, index
    store.sweep_at = max(FEWEST_NAMES_TO_SWEEP, 2 * new.size, occurrences // 8)


@subroutine
def _visit_key(store: WindowStore, slot: int, numbers: Ints, renumber: bool) -> int:
    """Mark or renumber a key's items. Returns about how many it has."""
    summary, table = store.summaries[slot], store.windows[slot].table
    if summary.packed_at == UNPACKED:
        stored = table.items, table.wide
        start, end = table.offsets[table.first], table.offsets[table.stored]
        for position in range(start, end):
            # A new number is never higher than the old one, so it fits in its place.
            put_item(stored, position, _visit(item_at(stored, position), numbers, renumber))
        return int(end - start)
    at = summary.packed_at
    while at < summary.packed_at + summary.packed_length:
        items = packed_items(store.packed, at)
        visit_items(items, numbers, renumber)
        at += HEADER + len(items)
    return int(summary.packed_length)


@hot
def visit_items(items: Ints, numbers: Ints, renumber: bool) -> None:
    for position, item in enumerate(items):
        items[position] = _visit(item, numbers, renumber)


@inline
def _visit(item: int, numbers: Ints, renumber: bool) -> int:
    """Mark an item and return it, or else return its new number."""
    if renumber:
        return int(numbers[np.uint64(item)])
    numbers[np.uint64(item)] = 1
    return item
