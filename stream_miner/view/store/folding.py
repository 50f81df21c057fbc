"""A table's itemsets in compiled code, folded straight from the JSON of its changes.

msgspec checks a message's syntax and decodes every field but the three lists of changes. They are
scanned here, because making a Python object of each change would nearly double the time of a fold.
"""

import numpy as np

from stream_miner.columns.dictionary import Dictionary, new_dictionary, number_of, text_of
from stream_miner.events.message_schema import LARGEST_COUNT, ItemsetChange
from stream_miner.jit.dialect import (
    Bytes,
    Ints,
    Longs,
    grown,
    hot,
    inline,
    kernel_with_gil,
    subroutine,
)
from stream_miner.jit.structs import struct

MALFORMED = -1

_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _ZERO, _NINE = b'"\\:, 09'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_ITEMS, _COUNT, _ = (
    np.frombuffer(name.encode(), np.uint8) for name in ItemsetChange.__struct_fields__
)

# How deep a token lies in [{"items": ["a"], "count": 2}].
_CHANGE, _ITEM = 2, 3


@struct
class RowStore:
    """An itemset keeps its row when it leaves the table, with a count of zero."""

    names: Dictionary  # as JSON spells them, quotes included
    itemsets: Dictionary  # the bytes of each row's item numbers
    counts: Ints
    held: int  # rows whose count is not zero
    items: Ints  # the itemset being read
    length: int


@kernel_with_gil
def new_store() -> RowStore:
    store = RowStore()
    store.names = new_dictionary()
    store.itemsets = new_dictionary()
    store.counts = np.empty(8, np.int32)
    store.items = np.empty(8, np.int32)
    return store


@kernel_with_gil
def fold(store: RowStore, text: Bytes, removed_at: int) -> tuple[int, int]:
    """Give each itemset in some lists of changes its new count: zero, from `removed_at` on.

    Each list must be valid JSON. Returns how many itemsets are held, or MALFORMED, and how many
    rows there are.
    """
    return _fold(store, text, removed_at), store.itemsets.size


@hot
def _fold(store: RowStore, text: Bytes, removed_at: int) -> int:
    at = depth = count = store.length = 0
    in_items = in_count = False
    while at < len(text):
        byte = text[at]
        end = _string_end(text, at) if byte == _QUOTE else at + 1
        if byte == _QUOTE:
            if depth == _CHANGE:
                in_items = _spells(text, at, end, _ITEMS)
                in_count = _spells(text, at, end, _COUNT) and at < removed_at
            elif in_items and depth == _ITEM:
                _take_item(store, text[at:end])
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            depth += 1
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            if depth == _CHANGE:
                if store.length == 0 or (count == 0 and at < removed_at):
                    return MALFORMED
                _set_count(store, count)
                count, in_items, in_count = 0, False, False
            depth -= 1
        elif in_count and _ZERO <= byte <= _NINE:
            count = 10 * count + byte - _ZERO
            if count > LARGEST_COUNT:
                return MALFORMED
        elif (in_count or in_items) and byte > _SPACE and byte not in (_COLON, _COMMA):
            return MALFORMED
        at = end
    return store.held


@inline
def _string_end(text: Bytes, start: int) -> int:
    at = start + 1
    while text[np.uint64(at)] != _QUOTE:
        at += 2 if text[np.uint64(at)] == _BACKSLASH else 1
    return at + 1


@inline
def _spells(text: Bytes, start: int, end: int, name: Bytes) -> bool:
    if end - start != len(name) + 2:
        return False
    difference = 0
    for index in range(len(name)):
        difference |= text[np.uint64(start + 1 + index)] ^ name[index]
    return difference == 0


@inline
def _take_item(store: RowStore, name: Bytes) -> None:
    if store.length == len(store.items):
        _make_room(store)
    store.items[np.uint64(store.length)] = number_of(store.names, name)
    store.length += 1


@inline
def _set_count(store: RowStore, count: int) -> None:
    """Set the count of the itemset that was read. Messages sort items, so its bytes identify it."""
    new_row = store.itemsets.size
    row = number_of(store.itemsets, store.items[: store.length].view(np.uint8))
    if row == new_row:
        if row == len(store.counts):
            _make_room(store)
        store.counts[row] = 0
    store.held += int(count > 0) - int(store.counts[row] > 0)
    store.counts[row] = count
    store.length = 0


@subroutine
def _make_room(store: RowStore) -> None:
    if store.length == len(store.items):
        store.items = grown(store.items, store.length + 1)
    if store.itemsets.size > len(store.counts):
        store.counts = grown(store.counts, store.itemsets.size)


@kernel_with_gil
def clear(store: RowStore) -> None:
    for row in range(store.itemsets.size):
        store.counts[row] = 0
    store.held = 0


@kernel_with_gil
def copy_rows(target: RowStore, source: RowStore, rows: Longs) -> None:
    for row in rows:
        for item in text_of(source.itemsets, row).view(np.int32):
            _take_item(target, text_of(source.names, item))
        _set_count(target, source.counts[row])


@kernel_with_gil
def counts_of(store: RowStore) -> Ints:
    return store.counts[: store.itemsets.size]


@kernel_with_gil
def texts_of(store: RowStore) -> tuple[Bytes, Longs, Bytes, Longs]:
    """The bytes and offsets of the names, and those of the itemsets."""
    names, itemsets = store.names, store.itemsets
    name_offsets, offsets = names.offsets[: names.size + 1], itemsets.offsets[: itemsets.size + 1]
    return names.utf8, name_offsets, itemsets.utf8, offsets
