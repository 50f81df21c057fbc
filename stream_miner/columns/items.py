"""What an item is: the one rule by which a value becomes an item's name."""

from collections.abc import Iterable
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np

from stream_miner.errors import InputError


def item_name(value: Any) -> str:
    """The text of an item, or "" for a value that is no item: null, NaN or a blank."""
    if isinstance(value, str):
        name = str.strip(value)
        try:
            name.encode()
        except UnicodeEncodeError:
            raise InputError(f"the item {name[:40]!a} is not valid Unicode") from None
        return name
    if type(value) is int:  # the usual number, before the slower tests
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return str(int(value))
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' nulls
        return ""
    if isinstance(value, float | np.floating | Decimal):
        if value.is_nan() if isinstance(value, Decimal) else value != value:
            return ""
        return str(int(value)) if isfinite(value) and value == int(value) else str(value)
    raise InputError(f"an item is text, a number or a boolean, not a {type(value).__name__}")


def item_names(values: Iterable[Any]) -> list[str]:
    """The distinct items among some values."""
    return [name for name in dict.fromkeys(map(item_name, values)) if name]
