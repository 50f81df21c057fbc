"""Empty cells that stand for a value on another row, as when an export writes an order's status
and store on its first row only. They are filled before --where can drop that row."""

import logging

import numpy as np
import polars as pl

from stream_miner.files.tables.table import MISSING, TEXTS, InputTable, number_groups, trimmed
from stream_miner.jit.dialect import Flags, Longs
from stream_miner.settings.mapping import NONE

_WRITTEN_NULLS = ["", "\\N", "NA", "NULL", "NaN", "None", *MISSING]

_log = logging.getLogger(__name__)


def fill_down(table: InputTable, names: tuple[str, ...]) -> InputTable:
    for index in [] if names == (NONE,) else table.find_all("--fill-down", names):
        table = table.with_column(index, trimmed(table.columns[index]).forward_fill())
    return table


def fill_baskets(
    table: InputTable, ids: list[int], key: list[int], time: list[int], tested: list[int]
) -> InputTable:
    """Copy a basket's key and time to all of its rows, and any of the columns `tested` by --where
    that is filled once a basket."""
    if not ids:
        return table
    blanks = {}
    for index in (each for each in (*key, *time, *tested) if each not in ids):
        nulls = [""] if index in (*key, *time) else _WRITTEN_NULLS
        if (blank := _are_blank(table.columns[index], nulls)).any():
            blanks[index] = blank
    if not blanks:
        return table
    id_columns = [trimmed(table.columns[index]) for index in ids]
    has_id = np.logical_and.reduce([column.is_not_null().to_numpy() for column in id_columns])
    rows = np.arange(len(table))
    baskets = np.where(has_id, number_groups(id_columns)[1], len(table) + rows)
    for index in key:
        if index in blanks:
            blank = blanks.pop(index)
            # Stores number their receipts alike, so first look among the rows that stand together.
            nearby = _first_filled(np.cumsum(_run_starts(baskets)), blank)
            sources = np.where(blank[nearby], _first_filled(baskets, blank), nearby)
            table = _filled(table, index, blank, sources)
        baskets = number_groups([pl.Series(baskets), trimmed(table.columns[index])])[1]
    for index, blank in blanks.items():
        sources = _first_filled(baskets, blank)
        if (blank & ~blank[sources]).any():
            if index not in time:
                if not _is_once_a_basket(table.columns[index], baskets, blank, sources):
                    continue
                _log.warning(
                    "%r is on one row of each basket, so --where takes it for all of its rows. "
                    "To test each row's own cell, give --fill-down none",
                    table.header[index],
                )
            table = _filled(table, index, blank, sources)
    return table


def _is_once_a_basket(column: pl.Series, baskets: Longs, blank: Flags, sources: Longs) -> bool:
    """Whether each basket has the value on exactly one row, or the same value on its first rows
    only. An order that was exported twice has two first rows."""
    filled = np.flatnonzero(~blank)
    if len(filled) == len(np.unique(baskets[filled])) == len(np.unique(baskets)):
        return True
    firsts = _first_filled(baskets, np.zeros_like(blank))
    are_heads = _run_starts(baskets)[filled].all() and (sources == firsts)[filled].all()
    return bool(are_heads and column.gather(filled).equals(column.gather(sources[filled])))


def _are_blank(column: pl.Series, texts: list[str]) -> Flags:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return np.zeros(len(column), np.bool_)
    if column.dtype in TEXTS:
        return column.cast(pl.String).str.strip_chars().is_in(texts).fill_null(True).to_numpy()
    return trimmed(column).is_null().to_numpy()


def _run_starts(groups: Longs) -> Flags:
    return np.diff(groups, prepend=-1).astype(np.bool_)


def _first_filled(groups: Longs, blank: Flags) -> Longs:
    """For each row, the first of its group that is not blank. With none, the row itself."""
    rows = np.arange(len(groups))
    first = np.full(groups.max() + 1, len(rows))
    np.minimum.at(first, groups[~blank], rows[~blank])
    return np.where(first[groups] < len(rows), first[groups], rows)


def _filled(table: InputTable, index: int, blank: Flags, sources: Longs) -> InputTable:
    rows = np.where(blank, sources, np.arange(len(table)))
    return table.with_column(index, table.columns[index].gather(rows))
