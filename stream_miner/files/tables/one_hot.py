"""A table with a column for each item, and perhaps one that numbers its rows."""

import logging
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from stream_miner.errors import InputError
from stream_miner.files.tables.cells import Cells, text_of
from stream_miner.files.tables.table import InputTable, factorize, is_plain
from stream_miner.jit.dialect import Flags

_PLAIN = {"true": 1, "false": 0} | dict.fromkeys(("", "na", "n/a", "nan", "null"), 0)
_WORDS = (
    _PLAIN | dict.fromkeys(("t", "y", "yes", "x"), 1) | dict.fromkeys(("f", "n", "no", "?", "-"), 0)
)
_ID_NAME = re.compile(
    r"(?i:(invoice|order|transaction|trans|receipt|basket|bill|ticket|customer|member|user|row|t)"
    r"[ _.]?(id|no|nr|number)?|index|#|(.*[ _.])?(id|nr|number))\.?|.*[a-z](Id|ID|No)"
)
_MOST_QUANTITY = 100  # a column whose least value is larger does not count an item
_ENOUGH_ROWS = 10  # for quantities to repeat

_log = logging.getLogger(__name__)


def is_one_hot(column: pl.Series) -> bool:
    if column.dtype == pl.Boolean:
        return True
    if not is_plain(column):
        return False
    if column.dtype == pl.String and column.is_empty():  # a header alone may really be one basket
        return False
    return all(_quantity(value, _PLAIN) in (0, 1) for value in column.unique())


def is_row_id(column: pl.Series) -> bool:
    """Whether a column is named as an id is, and has another value on each row."""
    if not _ID_NAME.fullmatch(column.name) or not is_plain(column):
        return False
    return column.n_unique() == len(column) and (
        column.name.lower() == "id" or not is_one_hot(column)
    )


def item_columns(table: InputTable, indexes: list[int]) -> list[int]:
    """Without the ids, which would otherwise be read as an item that is in every basket."""
    kept = []
    for index in indexes:
        column = table.columns[index]
        if is_row_id(column):
            _log.warning("leaving out the column %r, which holds ids", column.name)
        elif _could_be_id(column, (table.columns[n] for n in indexes if n != index)):
            raise InputError(
                f"the column {column.name!r} looks like an id or a sum, not an item. Give "
                f"--basket {column.name!r} if rows that share it are one basket, or "
                f"--ignore-items {column.name!r}; or name every item's column with --items"
            )
        else:
            kept.append(index)
    return kept


def ticks_of(table: InputTable, index: int) -> Cells:
    """A one-hot column: its name is an item of the rows that are ticked, or have a quantity."""
    column = table.columns[index]
    ticked: Flags
    if column.dtype == pl.Boolean or column.dtype.is_numeric():
        ticked = column.cast(pl.Float64).fill_null(0).to_numpy() > 0
    else:
        values, numbers = factorize(column)
        quantities = [_quantity(value, _WORDS) for value in values]
        if None in quantities:
            wrong = quantities.index(None)
            raise table.value_error(
                numbers,
                wrong,
                f"{text_of(values[wrong])[:40]!r} in the column {column.name!r} is not 0/1, "
                "true/false or a quantity. If rows that share that column are one basket, give "
                f"--basket {column.name!r}; to leave it out, --ignore-items {column.name!r}",
            )
        ticked = (np.array(quantities) > 0)[numbers]
    rows = np.flatnonzero(ticked)
    return Cells([column.name], np.zeros(len(rows), np.int32), rows)


def _could_be_id(column: pl.Series, others: Iterable[pl.Series]) -> bool:
    """Whether each row has a number, and they are large, varied, running or named as ids, or
    all the other columns are one-hot."""
    if column.dtype == pl.Boolean or not is_plain(column):
        return False
    for part in (column.head(_ENOUGH_ROWS), column):  # the head rules out nearly every item
        numbers = part.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
        if not len(numbers) or np.isnan(numbers).any() or np.count_nonzero(numbers == 0) > 1:
            return False
    if numbers.max() <= 1:
        return False
    is_varied = len(np.unique(numbers)) > max(_ENOUGH_ROWS, len(numbers) / 2)
    is_running = len(numbers) > 2 and (np.diff(numbers) == 1).all()
    is_named = _ID_NAME.fullmatch(column.name)
    if is_varied or is_running or is_named or numbers.min() > _MOST_QUANTITY:
        return True
    rest = list(others)
    return bool(numbers.min() > 0 and len(rest) > 1 and all(map(is_one_hot, rest)))


def _quantity(value: Any, words: dict[str, int]) -> float | None:
    word = text_of(value).lower()
    try:
        return words[word] if word in words else float(word.replace(",", "."))
    except ValueError:
        return None
