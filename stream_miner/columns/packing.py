"""From baskets of Python values to `Transactions`, with the basket settings applied."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.dictionary import (
    ABSENT,
    Dictionary,
    append,
    find,
    memo_slot,
    new_dictionary,
    number_of,
)
from stream_miner.columns.items import item_name, item_names
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.jit import cpython
from stream_miner.jit.bits import ONE, leading_zeros, trailing_zeros
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs, inline, kernel_with_gil, subroutine
from stream_miner.jit.structs import struct
from stream_miner.settings.baskets import BasketSettings

NO_ITEM = -1
BAD_ITEM = -2

_KEPT, _SKIPPED, _HAS_BAD_ITEM, _HAS_LONG_ITEM, _HAS_TOO_MANY = range(5)
_ADDRESSES = id(list), id(str), id(int), id(item_name)


class Packed(NamedTuple):
    baskets: Baskets  # the baskets that were kept
    rows: Longs  # where each of them stood in the input
    refused: dict[int, str]  # why, by position in the input; any other basket was skipped

    def or_raise(self, what: str = "basket", first: int = 0) -> Baskets:
        for row, reason in self.refused.items():
            raise InputError(f"{what} {first + row + 1}: {reason}")
        return self.baskets


@struct
class Numbering:
    names: Dictionary
    memo: Longs  # pairs: the code of a short item that has come before, and its number


@kernel_with_gil
def new_numbering() -> Numbering:
    numbering = Numbering()
    numbering.names = new_dictionary()
    return numbering


def pack(
    baskets: Iterable[Iterable[Any]], settings: BasketSettings, numbering: Numbering | None = None
) -> Packed:
    """Pack baskets under the key "", without times. Batches that share a numbering join sooner."""
    numbering = numbering or new_numbering()
    lists = baskets if type(baskets) is list else list(baskets)
    numbered = _number_items(numbering, id(lists), *_ADDRESSES)
    if not len(numbered[3]):
        lists = [_as_list(row, basket) for row, basket in enumerate(lists)]
        numbered = _number_items(numbering, id(lists), *_ADDRESSES)
    utf8, name_offsets, items, offsets = numbered
    packed = clean(Texts(utf8, name_offsets), items, offsets, settings)
    for row in packed.refused:
        try:
            item_names(lists[row])
        except ValueError as error:
            packed.refused[row] = str(error)
    return packed


def clean(names: Texts, items: Ints, offsets: Longs, settings: BasketSettings) -> Packed:
    """Make sets of baskets that are already numbered, and may hold repeats and NO_ITEM.

    The names must be distinct and normalised. `items` and `offsets` are overwritten.
    """
    ignored = np.zeros(names.size, np.bool_)
    if settings.ignore_items:
        ignored = names.among(item_names(settings.ignore_items))
    limits = (settings.max_item_length, settings.max_items, settings.max_basket_size or 2**62)
    verdicts, rows = _make_sets(names.offsets, items, offsets, ignored, limits)
    refused = {}
    if len(rows) < len(verdicts):
        reasons = {
            _HAS_BAD_ITEM: "a value cannot be an item",
            _HAS_LONG_ITEM: f"an item is longer than {limits[0]} bytes (--max-item-length)",
            _HAS_TOO_MANY: f"more than {limits[1]} items (--max-items)",
        }
        bad_rows = np.flatnonzero(verdicts > _SKIPPED).tolist()
        refused = {row: reasons[verdicts[row]] for row in bad_rows}
    offsets = offsets[: len(rows) + 1]
    return Packed(Baskets.unkeyed(names, items[: offsets[-1]], offsets), rows, refused)


def _as_list(row: int, basket: Any) -> list[Any]:
    if type(basket) is list:
        return basket
    if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
        raise InputError(f"basket {row + 1} is a {type(basket).__name__}, not a list of items")
    return list(basket)


@kernel_with_gil
def _number_items(
    numbering: Numbering, baskets: int, list_type: int, str_type: int, int_type: int, namer: int
) -> tuple[Bytes, Longs, Ints, Longs]:
    """Names and numbered baskets from a list of lists; no offsets if a basket is not a list."""
    names = numbering.names
    offsets = np.zeros(cpython.list_size(baskets) + 1, np.int64)
    for row in range(len(offsets) - 1):
        basket = cpython.list_item(baskets, row)
        if cpython.type_of(basket) != list_type:
            return names.utf8, names.offsets, np.empty(0, np.int32), offsets[:0]
        offsets[row + 1] = offsets[row] + cpython.list_size(basket)

    items = np.empty(offsets[-1], np.int32)
    scratch = np.zeros(1, np.int64)
    if not len(numbering.memo):
        bits = min(16, 68 - leading_zeros(np.uint64(len(items) // 16)))
        numbering.memo = np.zeros(2 << bits, np.int64)
    memo, memo_bits = numbering.memo, trailing_zeros(np.uint64(len(numbering.memo))) - 1
    for row in range(len(offsets) - 1):
        basket = cpython.list_item(baskets, row)
        for index in range(offsets[row + 1] - offsets[row]):
            value = cpython.list_item(basket, index)
            code = _code(value, str_type, int_type, scratch)
            slot = memo_slot(code, memo_bits) << ONE
            if not code or memo[slot] != code:
                memo[slot] = code
                memo[slot + ONE] = _number(names, value, str_type, namer, scratch)
            items[np.uint64(offsets[row] + index)] = memo[slot + ONE]
    ends = names.offsets[: names.size + 1]
    return names.utf8[: ends[-1]], ends, items, offsets


@inline
def _code(value: int, str_type: int, int_type: int, scratch: Longs) -> int:
    """A number that only this short string or small integer has; zero for any other value."""
    if value and cpython.type_of(value) == str_type:
        return cpython.short_code(value, scratch)
    if value and cpython.type_of(value) == int_type:
        integer = cpython.value_of(value, scratch)
        return integer << 8 | 0x80 if 0 <= integer < 2**55 else 0
    return 0


@subroutine
def _number(names: Dictionary, value: int, str_type: int, namer: int, scratch: Longs) -> int:
    if not value:  # another thread has shortened the list
        cpython.clear_error()
        return BAD_ITEM
    if cpython.type_of(value) == str_type:
        encodable, text = cpython.utf8_of(value, scratch)
        if encodable and len(text):
            number = find(names, text)
            if number != ABSENT:
                return number
            if 32 < text[0] < 128 and 32 < text[-1] < 128:  # nothing to trim
                return append(names, text)
    return _number_by_rule(names, value, namer, scratch)


@subroutine
def _number_by_rule(names: Dictionary, value: int, namer: int, scratch: Longs) -> int:
    name = cpython.call(namer, value)
    if not name:
        cpython.clear_error()
        return BAD_ITEM
    _, text = cpython.utf8_of(name, scratch)
    number = number_of(names, text) if len(text) else NO_ITEM
    cpython.release(name)
    return number


@kernel_with_gil
def _make_sets(
    name_offsets: Longs, items: Ints, offsets: Longs, ignored: Flags, limits: tuple[int, int, int]
) -> tuple[Bytes, Longs]:
    """Close up the kept baskets in place. Returns each basket's verdict, and the kept rows."""
    max_item_length, max_items, max_basket_size = limits
    verdicts = np.zeros(len(offsets) - 1, np.uint8)
    rows = np.empty(len(verdicts), np.int64)
    never, too_long = len(rows), len(rows) + 1
    last_row = np.empty(len(ignored), np.int64)  # that held each item
    for item in range(len(ignored)):
        overlong = name_offsets[item + 1] - name_offsets[item] > max_item_length
        last_row[item] = never if ignored[item] else too_long if overlong else -1

    kept = start = 0
    for row in range(len(verdicts)):
        verdict, end = _KEPT, offsets[kept]
        basket = items[start : offsets[row + 1]]
        start += len(basket)
        for item in basket:
            if item >= 0 and last_row[np.uint64(item)] < row:
                last_row[np.uint64(item)] = row
                items[np.uint64(end)] = item
                end += 1
            elif item == BAD_ITEM:
                verdict = _HAS_BAD_ITEM
            elif item >= 0 and last_row[item] == too_long:
                verdict = _HAS_LONG_ITEM
        size = end - offsets[kept]
        if verdict == _KEPT and size > min(max_items, max_basket_size):
            verdict = _SKIPPED if size > max_basket_size else _HAS_TOO_MANY
        verdicts[row] = verdict
        if verdict == _KEPT:
            rows[kept] = row
            kept += 1
            offsets[kept] = end
    return verdicts, rows[:kept]
