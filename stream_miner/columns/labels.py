"""From Python values to the labels of events.

A value stands for the text that it has as an item, so 7, 7.0 and "7" are one. A list of such values
stands for their texts, joined by a byte that UTF-8 lacks. The label is the MurmurHash3 of that
text. Labels are stored in Kafka, so none of this can ever change.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_miner.columns.baskets import LABEL
from stream_miner.columns.items import item_name
from stream_miner.columns.json_text import put, put_integer
from stream_miner.columns.murmur import murmur3
from stream_miner.errors import InputError
from stream_miner.jit import cpython
from stream_miner.jit.dialect import Bytes, Flags, Longs, Records, Words, inline, kernel_with_gil

_SEPARATOR = 0xFF
_ROOM = 1024  # for the text of one label. A longer one takes the slower way

# Machine code outlives the process, so it is given these addresses and cannot hold them itself.
_ADDRESSES = id(str), id(int), id(None)
_STR, _INT, _NONE = range(len(_ADDRESSES))
_MISSING, _NOT_PLAIN = -1, -2


class KnownHash(NamedTuple):
    """A value of which only the hash is left, as in a dead letter."""

    low: int
    high: int


class Hashes(NamedTuple):
    low: Words
    high: Words
    errors: dict[int, str]  # by position. The hash is zero there

    @property
    def missing(self) -> Flags:
        missing: Flags = (self.low | self.high) == 0
        return missing


def labels_of(
    size: int,
    baskets: Iterable[Any] | None = None,
    ids: Iterable[Any] | None = None,
    withdraws: Sequence[bool] | Flags | None = None,
) -> Records:
    """The labels of `size` events. A null or a blank is no value, and its hash is zero."""
    labels = np.zeros(size, LABEL)
    for name, values in (("basket", baskets), ("id", ids)):
        if values is not None:
            hashes = hash_values(list(values))
            if len(hashes.low) != size:
                raise InputError(f"there must be one {name} value for each event")
            for row, error in hashes.errors.items():
                raise InputError(f"the {name} value of event {row + 1}: {error}")
            labels[f"{name}_low"], labels[f"{name}_high"] = hashes.low, hashes.high
    if withdraws is not None:
        labels["withdraws"] = withdraws
    return labels


def hash_values(*columns: list[Any]) -> Hashes:
    """Hash each row of some equally long lists, which no other thread may hold.

    A row that lacks a value in any of them has none.
    """
    low, high, others = _hash_plain(np.array(list(map(id, columns)), np.int64), _ADDRESSES)
    errors, texts = {}, {}
    for row in others.tolist():
        value = [column[row] for column in columns] if len(columns) > 1 else columns[0][row]
        if isinstance(value, KnownHash):
            low[row], high[row] = value
            continue
        try:
            texts[row] = _text(value)
        except ValueError:
            errors[row] = "it must be text, a number or a boolean, or a list of those"
    if texts:
        utf8 = np.frombuffer(bytearray().join(texts.values()), np.uint8)
        rows, lengths = list(texts), np.array(list(map(len, texts.values())), np.int64)
        low[rows], high[rows] = _hash_texts(utf8, lengths)
    return Hashes(low, high, errors)


def _text(value: Any) -> bytes:
    parts = value if isinstance(value, list | tuple) else [value]
    names = [item_name(part).encode() for part in parts]
    return bytes([_SEPARATOR]).join(names) if all(names) else b""


@kernel_with_gil
def _hash_texts(utf8: Bytes, lengths: Longs) -> tuple[Words, Words]:
    low, high = np.empty(len(lengths), np.uint64), np.empty(len(lengths), np.uint64)
    start = 0
    for row, length in enumerate(lengths):
        low[row], high[row] = murmur3(utf8[start:], length)
        start += length
    return low, high


@kernel_with_gil
def _hash_plain(columns: Longs, addresses: tuple[int, ...]) -> tuple[Words, Words, Longs]:
    """Hash the rows of plain strings and integers. Returns the other rows too."""
    size = cpython.list_size(columns[0])
    low, high = np.zeros(size, np.uint64), np.zeros(size, np.uint64)
    is_other = np.zeros(size, np.bool_)
    text, scratch = np.empty(_ROOM + 32, np.uint8), np.zeros(1, np.int64)
    for row in range(size):
        end = 0
        for column in columns:
            value = cpython.list_item(column, row)
            if cpython.type_of(value) == addresses[_STR]:
                encoded, utf8 = cpython.utf8_of(value, scratch)
                if not encoded:
                    cpython.clear_error()
                end = _write_string(text, end, utf8)
            elif cpython.type_of(value) == addresses[_INT]:
                number = cpython.value_of(value, scratch)
                end = put_integer(text, end, number) if number >= 0 and end <= _ROOM else _NOT_PLAIN
            else:
                end = _MISSING if value == addresses[_NONE] else _NOT_PLAIN
            if end < 0:
                break
            text[end] = _SEPARATOR
            end += 1
        if end > 0:
            low[row], high[row] = murmur3(text, end - 1)
        is_other[row] = end == _NOT_PLAIN
    return low, high, np.flatnonzero(is_other)


@inline
def _write_string(text: Bytes, at: int, utf8: Bytes) -> int:
    """Returns the new end of the text, or _NOT_PLAIN for a string that may need trimming."""
    if not 0 < len(utf8) <= _ROOM - at:
        return _NOT_PLAIN
    last = len(utf8) - 1
    while utf8[last] & 0xC0 == 0x80:  # back to the first byte of the last character
        last -= 1
    if _may_begin_space(utf8[0]) or _may_begin_space(utf8[last]):
        return _NOT_PLAIN
    return put(text, at, utf8)


@inline
def _may_begin_space(byte: int) -> bool:
    return byte <= 0x20 or byte == 0xC2 or 0xE1 <= byte <= 0xE3
