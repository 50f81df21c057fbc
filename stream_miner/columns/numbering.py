"""Numbers the items of Python lists, which compiled code reads in place."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stream_miner.columns.dictionary import Dictionary, append, find, new_dictionary, number_of
from stream_miner.columns.items import item_name
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.jit import cpython
from stream_miner.jit.bits import leading_zeros
from stream_miner.jit.dialect import Bytes, Ints, Longs, hot, inline, kernel_with_gil, subroutine
from stream_miner.jit.hash_tables import ABSENT, new_memo, recall, remember
from stream_miner.jit.structs import struct

NO_ITEM = -1
BAD_ITEM = -2
_FAILED = -3  # a Python error is set
_NOT_PLAIN = -4  # only `item_name` can tell

# Machine code outlives the process, so it is given these addresses and cannot hold them itself.
_ADDRESSES = id(list), id(str), id(int), id(item_name), id(ValueError)
_LIST, _STR, _INT, _ITEM_NAME, _VALUE_ERROR = range(len(_ADDRESSES))

Addresses = tuple[int, ...]


@struct
class Numbering:
    names: Dictionary
    memo: Longs  # the numbers of short items that have come before, by their codes


@kernel_with_gil
def new_numbering() -> Numbering:
    numbering = Numbering()
    numbering.names = new_dictionary()
    return numbering


def number_items(
    baskets: Iterable[Iterable[Any]], numbering: Numbering
) -> tuple[list[Any], Texts, Ints, Longs]:
    """The baskets as lists; the names; and each value's number, NO_ITEM or BAD_ITEM, in runs."""
    lists = baskets if type(baskets) is list else list(baskets)
    utf8, name_offsets, items, offsets = _number_lists(numbering, id(lists), _ADDRESSES)
    if not len(offsets):
        # Not all are lists, or they changed while they were read. Copies cannot change.
        lists = [_as_list(row, basket) for row, basket in enumerate(lists.copy())]
        utf8, name_offsets, items, offsets = _number_lists(numbering, id(lists), _ADDRESSES)
    return lists, Texts(utf8, name_offsets), items, offsets


def _as_list(row: int, basket: Any) -> list[Any]:
    if type(basket) in (list, tuple, set):
        return list(basket)
    if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
        raise InputError(f"basket {row + 1} is a {type(basket).__name__}, not a list of items")
    return list(basket)


@kernel_with_gil
def _number_lists(
    numbering: Numbering, baskets: int, addresses: Addresses
) -> tuple[Bytes, Longs, Ints, Longs]:
    """Names and numbered baskets. There are no offsets unless it was a steady list of lists."""
    names = numbering.names
    offsets = np.zeros(cpython.list_size(baskets) + 1, np.int64)
    for row in range(len(offsets) - 1):
        basket = cpython.list_item(baskets, row)
        if cpython.type_of(basket) != addresses[_LIST]:
            return names.utf8, names.offsets, np.empty(0, np.int32), offsets[:0]
        offsets[row + 1] = offsets[row] + cpython.list_size(basket)

    items = np.empty(offsets[-1], np.int32)
    if not len(numbering.memo):  # about a pair for each item, up to 2**16
        numbering.memo = new_memo(min(16, 68 - leading_zeros(np.uint64(len(items) // 16))))
    if not _fill(numbering, baskets, items, offsets, addresses):
        offsets = offsets[:0]
    ends = names.offsets[: names.size + 1]
    return names.utf8[: ends[-1]], ends, items, offsets


@subroutine
def _fill(
    numbering: Numbering, baskets: int, items: Ints, offsets: Longs, addresses: Addresses
) -> bool:
    """Number every value. Stops if a list has changed, or with an error set if a name failed."""
    names, memo, scratch = numbering.names, numbering.memo, np.zeros(1, np.int64)
    reading = memo, addresses, scratch
    python_ran = False  # if so, it or another thread may have changed or freed any list
    for row in range(len(offsets) - 1):
        if python_ran and not _basket_if_intact(baskets, row, offsets, addresses):
            return False
        basket, first, end = cpython.list_item(baskets, row), offsets[row], offsets[row + 1]
        at, value, code = _number_known(basket, (first, first, end), items, reading)
        while at < end:
            number = _number_plain(names, value, code, addresses, scratch)
            if number == _NOT_PLAIN:
                number, python_ran = _number_by_rule(names, value, addresses, scratch), True
            elif number == _FAILED:
                number, python_ran = _bad_item_or_failure(addresses), True
            if number == _FAILED:
                return False
            if python_ran and _basket_if_intact(baskets, row, offsets, addresses) != basket:
                return False
            if code and code != cpython.NOT_ENCODED:
                remember(memo, code, number)
            items[at] = number
            at, value, code = _number_known(basket, (first, at + 1, end), items, reading)
    return True


@inline
def _number_known(
    basket: int, span: tuple[int, int, int], items: Ints, reading: tuple[Longs, Addresses, Longs]
) -> tuple[int, int, int]:
    """Number values until the memo lacks one. Returns its place, the value and its code.

    `span` is where in `items` the basket begins, where to go on from, and where it ends.
    """
    (first, start, end), (memo, addresses, scratch) = span, reading
    for at in range(start, end):
        value = cpython.list_item(basket, at - first)
        code = _code(value, addresses, scratch)
        known, number = recall(memo, code)
        if not known:
            return at, value, code
        items[np.uint64(at)] = number
    return end, 0, 0


@inline
def _basket_if_intact(baskets: int, row: int, offsets: Longs, addresses: Addresses) -> int:
    """The basket in this row, if there still is one and it is a list of its old length; or zero."""
    basket = cpython.list_item(baskets, row) if row < cpython.list_size(baskets) else 0
    if not basket or cpython.type_of(basket) != addresses[_LIST]:
        return 0
    return basket if cpython.list_size(basket) == offsets[row + 1] - offsets[row] else 0


@inline
def _code(value: int, addresses: Addresses, scratch: Longs) -> int:
    """A number that only this short string or small integer has; zero for any other value."""
    if cpython.type_of(value) == addresses[_STR]:
        return cpython.short_code(value, scratch)
    if cpython.type_of(value) == addresses[_INT]:
        integer = cpython.value_of(value, scratch)
        return integer << 8 | 0x80 if 0 <= integer < 2**55 else 0
    return 0


@hot
def _number_plain(
    names: Dictionary, value: int, code: int, addresses: Addresses, scratch: Longs
) -> int:
    """The number of a string that is its own name; else _NOT_PLAIN, or _FAILED."""
    if code == cpython.NOT_ENCODED:
        return _FAILED
    if cpython.type_of(value) == addresses[_STR]:
        _, text = cpython.utf8_of(value, scratch)  # `_code` has encoded it, so this cannot fail
        if len(text):
            number = find(names, text)
            if number != ABSENT:
                return number
            if 32 < text[0] < 128 and 32 < text[-1] < 128:  # nothing to trim
                return append(names, text)
    return _NOT_PLAIN


@subroutine
def _number_by_rule(names: Dictionary, value: int, addresses: Addresses, scratch: Longs) -> int:
    name = cpython.call(addresses[_ITEM_NAME], value)  # which holds the value while it runs
    if not name:
        return _bad_item_or_failure(addresses)
    encoded, text = cpython.utf8_of(name, scratch)
    number = number_of(names, text) if len(text) else NO_ITEM
    cpython.release(name)
    return number if encoded else _FAILED


@inline
def _bad_item_or_failure(addresses: Addresses) -> int:
    """A ValueError is the item's fault. Any other error, such as Ctrl-C, goes to the caller."""
    if not cpython.error_is(addresses[_VALUE_ERROR]):
        return _FAILED
    cpython.clear_error()
    return BAD_ITEM
