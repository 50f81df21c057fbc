"""Tables from what a program holds: pandas, Polars and Arrow frames, and one-hot matrices."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from stream_miner.columns.items import item_name
from stream_miner.errors import InputError
from stream_miner.files.tables.table import InputTable
from stream_miner.settings.files import FileSettings

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def frame_table(frame: Any, settings: FileSettings) -> InputTable:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif type(frame).__module__.startswith("pyarrow"):
        frame = pl.DataFrame(frame)
    if isinstance(frame, pl.DataFrame):
        return InputTable.of(frame.columns, frame.get_columns())
    if not hasattr(frame, "iloc"):
        return _matrix_table(frame)
    # A level of the index is a column only to options that name it, as after a pivot or group-by.
    options = (settings.where, settings.items, *settings.non_item_columns, *settings.fields)
    mentioned = " ".join(filter(None, options))
    levels = [
        (name, frame.index.get_level_values(name).to_series())
        for name in frame.index.names
        if name is not None
        and name not in frame.columns
        and re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", mentioned)
    ]
    columns = [*levels, *frame.items()]
    # pivot_table(values=[...]) puts the items in the last level of the columns.
    header = [str(name[-1] if isinstance(name, tuple) else name) for name, _ in columns]
    return InputTable.of(header, [_from_pandas(column) for _, column in columns])


def _matrix_table(matrix: Any) -> InputTable:
    """Its columns are named 0, 1 and so on, as pandas names them."""
    try:
        array = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    except ValueError:
        array = np.empty(0)
    if names := array.dtype.names:
        return InputTable.of(list(names), [pl.Series(array[name]) for name in names])
    if array.ndim != 2 or array.dtype == object:
        raise InputError("a one-hot matrix needs rows of one length, of numbers or booleans")
    return InputTable.of(list(map(str, range(array.shape[1]))), list(map(pl.Series, array.T)))


def _from_pandas(column: Any) -> pl.Series:
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    if hasattr(column, "cat"):
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        return _from_pandas(column.cat.categories.to_series()).gather(codes)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    # Arrow would take true for 1 in a column of mixed objects, and refuses other mixes.
    if column.dtype != object or set(map(type, column.dropna())) <= {str}:
        # Arrow has no type for an interval or a period, and would give their inner numbers.
        with suppress(
            ImportError, ValueError, TypeError, NotImplementedError, pl.exceptions.PolarsError
        ):
            if not column.dtype.name.startswith(("interval", "period")):
                return pl.Series(pl.from_pandas(column))
    values = column.tolist()
    try:
        cells = list(map(_as_text, values))
    except _HoldsRecords:
        return pl.Series(values, dtype=pl.Object)
    if any(isinstance(cell, list) for cell in cells):
        lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
        return pl.Series(lists, dtype=pl.List(pl.String))
    return pl.Series(cells, dtype=pl.String)


class _HoldsRecords(Exception):
    """A column has dictionaries or lists of lists, in which only a path can find items."""


def _as_text(value: Any) -> str | list[str]:
    if isinstance(value, _LISTS):
        return [each if type(each) is str else _as_item(each) for each in value]
    return _as_item(value)


def _as_item(value: Any) -> str:
    try:
        return item_name(value)
    except InputError:
        if isinstance(value, (dict, *_LISTS)):
            raise _HoldsRecords from None
        return str(value)  # a date or an interval, for one
