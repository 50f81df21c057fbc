"""The items that a table's cells stand for, in each layout."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stream_miner.columns.items import item_name
from stream_miner.errors import InputError
from stream_miner.files.tables.table import InputTable, factorize
from stream_miner.jit.dialect import Flags, Ints, Longs

_PLAIN = {"true": 1, "false": 0} | dict.fromkeys(("", "na", "n/a", "nan", "null"), 0)
_WORDS = (
    _PLAIN | dict.fromkeys(("t", "y", "yes", "x"), 1) | dict.fromkeys(("f", "n", "no", "?", "-"), 0)
)
_INDEX = re.compile(r"|Unnamed: 0|__index_level_\d+__")


class Cells(NamedTuple):
    """Row `rows[n]` holds the item `names[numbers[n]]`, unless that name is blank."""

    names: list[str]
    numbers: Ints
    rows: Longs


def is_index(name: str) -> bool:
    """Whether a column is one that pandas or R added to number the rows."""
    return bool(_INDEX.fullmatch(name))


def is_list(column: pl.Series) -> bool:
    return column.dtype in (pl.List, pl.Array)


def values_of(column: pl.Series, prefix: str = "", separator: str | None = None) -> Cells:
    """Each value is an item, and so is each element of a list."""
    rows = np.arange(len(column))
    if separator and column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String).str.split(separator)
    if is_list(column):
        lists = column.arr.to_list() if column.dtype == pl.Array else column
        lengths = lists.list.len().fill_null(0).to_numpy()
        rows, column = rows.repeat(lengths), lists.filter(pl.Series(lengths > 0)).explode()
    values, numbers = factorize(column)
    names = [name and prefix + name for name in map(text_of, values)]
    return Cells(names, numbers, rows)


def text_of(value: Any) -> str:
    return str(value) if hasattr(value, "isoformat") else item_name(value)


def is_one_hot(column: pl.Series) -> bool:
    if column.dtype == pl.Boolean:
        return True
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return False
    if column.dtype == pl.String and column.is_empty():  # a CSV's one row may as well be a basket
        return False
    return all(_quantity(value, _PLAIN) in (0, 1) for value in column.unique())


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
            raise table.error(
                int(np.argmax(numbers == wrong)),
                f"{text_of(values[wrong])[:40]!r} in the column {column.name!r} is not 0/1, "
                "true/false or a quantity; if that column names the basket, give --basket",
            )
        ticked = (np.array(quantities) > 0)[numbers]
    rows = np.flatnonzero(ticked)
    return Cells([column.name], np.zeros(len(rows), np.int32), rows)


def _quantity(value: Any, words: dict[str, int]) -> float | None:
    word = text_of(value).lower()
    try:
        return words[word] if word in words else float(word.replace(",", "."))
    except ValueError:
        return None


def require_names(table: InputTable, indexes: Sequence[int]) -> None:
    """Columns whose names become items need a name each, and not the same one."""
    seen = set()
    for index in indexes:
        if (name := table.header[index]) in seen:
            raise InputError(f"two columns are named {name!r}: rename one, or see --no-header")
        seen.add(name)
