"""One table of several files' rows, whose columns are matched by name."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stream_miner.errors import InputError
from stream_miner.files.tables.table import InputTable


def join_tables(named: Sequence[tuple[str, InputTable]]) -> InputTable:
    """The rows of several files, under the columns of them all. Errors name the row's file."""
    if len(named) == 1:
        return named[0][1]
    header: dict[str, str] = {}  # by a name that is unique, and in one case
    frames = []
    for _, table in named:
        columns: dict[str, pl.Series] = {}
        seen: Counter[str] = Counter()
        for name, column in zip(table.header, table.columns, strict=True):
            seen[name.casefold()] += 1
            columns[unique := f"{name.casefold()} {seen[name.casefold()]}"] = column
            header.setdefault(unique, name)
        frames.append(pl.DataFrame(columns))
    try:
        joined = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the files' columns hold different types: {error}") from None
    starts = np.cumsum([0, *map(len, frames)]).tolist()
    places = [(file, table.locate, table.rows) for file, table in named]

    def locate(row: int) -> str:
        index = bisect(starts, row) - 1
        file, within, rows = places[index]
        return f"{file}: {within(int(rows[row - starts[index]]))}"

    lacking = {
        header[unique]: file
        for (file, _), frame in zip(named, frames, strict=True)
        for unique in header.keys() - frame.columns
    }
    names = [header[unique] for unique in joined.columns]
    table = InputTable.of(names, joined.get_columns(), locate=locate, lacking=lacking)
    if len({each.has_basket_rows for _, each in named}) > 1:
        raise InputError("only some of the files look like one basket a row: give --layout")
    return replace(table, has_basket_rows=named[0][1].has_basket_rows)
