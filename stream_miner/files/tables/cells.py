"""The items that a table's cells stand for, in each layout."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stream_miner.columns.items import item_name
from stream_miner.errors import InputError
from stream_miner.files.cell_lists import Splitter, splitter_for
from stream_miner.files.csv_rows import SAMPLE
from stream_miner.files.tables.table import TEXTS, InputTable, factorize
from stream_miner.jit.dialect import Ints, Longs

_INDEX = re.compile(r"|Unnamed: 0|__index_level_\d+__")


class Cells(NamedTuple):
    """Row `rows[n]` holds the item `names[numbers[n]]`, unless that name is blank."""

    names: list[str]
    numbers: Ints
    rows: Longs


def is_index(name: str) -> bool:
    """Whether a column is one that pandas or R added to number the rows."""
    return bool(_INDEX.fullmatch(name))


def has_lists(column: pl.Series) -> bool:
    """Whether its cells are lists, or the text of lists."""
    return column.dtype in (pl.List, pl.Array, pl.Object) or bool(splitter_for(_sample(column)))


def items_of(table: InputTable, column: pl.Series, separator: str | None) -> Cells:
    if split := splitter_for(_sample(column), separator):
        column = _split_lists(table, column, split)
    elif separator and column.dtype in TEXTS:
        column = column.cast(pl.String).str.split(separator)
    return values_of(column)


def fields_of(table: InputTable, column: pl.Series) -> Cells:
    """Items `column=value`. Here `[0, 10]` and `(40.7, -74.0)` are values, and not lists."""
    sample = _sample(column)
    if re.search(r"""\n\[['"]""", "\n".join(["", *sample])) and (split := splitter_for(sample)):
        column = _split_lists(table, column, split)
    return values_of(column, prefix=f"{column.name}=")


def values_of(column: pl.Series, prefix: str = "") -> Cells:
    """Each value is an item, and so is each element of a list."""
    rows = np.arange(len(column))
    if column.dtype in (pl.List, pl.Array):
        lists = column.arr.to_list() if column.dtype == pl.Array else column
        lengths = lists.list.len().fill_null(0).to_numpy()
        rows, column = rows.repeat(lengths), lists.filter(pl.Series(lengths > 0)).explode()
    values, numbers = factorize(column)
    names = [name and prefix + name for name in map(text_of, values)]
    return Cells(names, numbers, rows)


def text_of(value: Any) -> str:
    return str(value) if hasattr(value, "isoformat") else item_name(value)


def _sample(column: pl.Series) -> list[str]:
    return column.drop_nulls().head(SAMPLE).to_list() if column.dtype in TEXTS else []


def _split_lists(table: InputTable, column: pl.Series, split: Splitter) -> pl.Series:
    values, numbers = factorize(column)
    lists = []
    for number, value in enumerate(values):
        try:
            lists.append(split(value or ""))
        except InputError as error:
            message = str(error).replace("COLUMN[]", f"{column.name}[]")
            raise table.value_error(numbers, number, message) from None
    return pl.Series(column.name, lists, dtype=pl.List(pl.String)).gather(numbers)


def require_names(table: InputTable, indexes: Sequence[int]) -> None:
    """Columns whose names become items need distinct names."""
    if [table.header[index] for index in indexes] == ["1", "0"]:
        raise InputError("the first row has only 0 and 1, so it is no header: give --no-header")
    seen = set()
    for index in indexes:
        if (name := table.header[index]) in seen:
            raise InputError(f"two columns are named {name!r}: rename one, or see --no-header")
        seen.add(name)
