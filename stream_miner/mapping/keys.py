"""What a window's key is, and the numbering of a column of them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from stream_miner.columns.items import item_name
from stream_miner.columns.texts import Texts
from stream_miner.decoding.records import numbered
from stream_miner.jit.dialect import Ints


def number_keys(values: Sequence[Any], max_length: int) -> tuple[Texts, Ints, dict[int, str]]:
    """The distinct keys, each value's number among them, and what is wrong, by position."""
    if not set(map(type, values)) <= {bytes, str, type(None)}:
        # A dictionary would take true and 1 for the same key, and would refuse a list.
        values = [_hashable(value) for value in values]
    return checked_keys(*numbered(values), max_length)


def checked_keys(
    values: list[Any], value_numbers: Ints, max_length: int
) -> tuple[Texts, Ints, dict[int, str]]:
    """As `number_keys`, for distinct values and each event's number among them."""
    with suppress(ValueError, TypeError):  # usually all values are valid and distinct keys
        texts = Texts.of(map(bytes.decode, values) if bytes in map(type, values[:1]) else values)
        if np.diff(texts.offsets).max(initial=0) <= max_length:
            return texts, value_numbers, {}
    keys: dict[str, int] = {}
    key_numbers, errors = [], {}
    for number, value in enumerate(values):
        try:
            key = _key(value, max_length)
        except ValueError as error:
            key, errors[number] = "", str(error)
        key_numbers.append(keys.setdefault(key, len(keys)))
    rows = np.flatnonzero(np.isin(value_numbers, list(errors))).tolist() if errors else []
    wrong = {row: errors[value_numbers[row]] for row in rows}
    return Texts.of(keys), np.array(key_numbers, np.int32)[value_numbers], wrong


def _hashable(value: Any) -> Any:
    """A key's text. A value that cannot be a key gives its type, which `_key` refuses."""
    if isinstance(value, list | dict):
        return type(value)
    try:
        return value if isinstance(value, str | bytes) else item_name(value)
    except ValueError:  # an expression can make a number with too many digits to write
        return type(value)


def _key(value: Any, max_length: int) -> str:
    if isinstance(value, type):
        found = "a list or an object" if value in (list, dict) else "a number too large to write"
        raise ValueError(f"--key finds {found}, where it needs text or a number")
    utf8: bytes = value.encode() if isinstance(value, str) else value or b""
    if len(utf8) > max_length:
        raise ValueError(f"the key is longer than {max_length} bytes (--max-key-length)")
    try:
        return utf8.decode()
    except UnicodeDecodeError:
        raise ValueError(
            f"the key {utf8[:20]!r} is not UTF-8: take one from the value with --key"
        ) from None
