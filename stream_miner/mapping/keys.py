"""What a window's key is, and the numbering of a column of them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from stream_miner.columns.items import item_name
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Ints


def number_keys(values: Sequence[Any], max_length: int) -> tuple[Texts, Ints, dict[int, str]]:
    """The distinct keys, each value's number among them, and what is wrong, by position."""
    if not set(map(type, values)) <= {bytes, str, type(None)}:
        # As keys of a dictionary, true and 1 would be one, and a list none at all.
        values = [_hashable(value) for value in values]
    return number_record_keys(values, max_length)


def number_record_keys(
    values: Sequence[bytes | str | None], max_length: int
) -> tuple[Texts, Ints, dict[int, str]]:
    """As `number_keys`, for values that are known to be text, bytes or None."""
    distinct: defaultdict[Any, int] = defaultdict(count().__next__)
    value_numbers = np.fromiter(map(distinct.__getitem__, values), np.int32, len(values))
    keys: dict[str, int] = {}
    key_numbers, errors = [], {}
    for value in distinct:
        try:
            key = _key(value, max_length)
        except ValueError as error:
            key, errors[value] = "", str(error)
        key_numbers.append(keys.setdefault(key, len(keys)))
    wrong = (
        {row: errors[each] for row, each in enumerate(values) if each in errors} if errors else {}
    )
    return Texts.of(keys), np.array(key_numbers, np.int32)[value_numbers], wrong


def _hashable(value: Any) -> Any:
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
