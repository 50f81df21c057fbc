"""Rows of a report that are no data: repeated headers, titles, footers, units and totals."""

import json
import re
import shlex
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from stream_miner.files.csv_rows import Row
from stream_miner.files.headers import LETTER, NUMBER
from stream_miner.files.notes import TOTAL
from stream_miner.files.source import Source
from stream_miner.files.tables.table import MISSING, InputTable, blank_rows, rows_where, trimmed

_SUBTOTAL = r"(?i)^(sub-?|grand |\S+ )?totals?:?$"
_NO_UNITS = (*MISSING, "?", "true", "false", "inf")
_SHAPES_FROM = 1000  # rows


def without_repeats(table: InputTable, top: list[Row]) -> InputTable:
    """Exports that were joined with `cat` repeat the rows at the top: the header, and any title."""
    for row in top:
        table = table.without(rows_where(table.columns, partial(_are_cell_of, row)))
    return table


def _are_cell_of(row: Row, cells: pl.Series, index: int) -> pl.Series:
    return cells.fill_null("") == row.cell(index)


def without_total(source: Source, table: InputTable) -> InputTable:
    """A last row that has the word Total beside nothing but sums."""
    word, *sums = [
        cell.strip() for column in table.columns if (cell := column[-1]) and cell.strip()
    ]
    if not sums or not re.fullmatch(TOTAL, word) or LETTER.search("".join(sums)):
        return table
    source.notice("leaving out the last row, which is a total")
    return table.without(np.array([len(table) - 1]))


def without_subtotals(source: Source, table: InputTable) -> InputTable:
    """Where the first column holds no items, a total may stand anywhere."""
    marked = np.flatnonzero(table.columns[0].str.contains(_SUBTOTAL).fill_null(False).to_numpy())
    for column in table.columns[1:] if len(marked) else []:
        marked = marked[~column.gather(marked).str.contains(r"\p{L}").fill_null(False).to_numpy()]
    if len(marked):
        source.notice(f"leaving out rows of totals: {len(marked)}")
    return table.without(marked)


def without_units(source: Source, table: InputTable, body: list[Row]) -> InputTable:
    """A row under the header that is a rule of dashes, or has units in columns of numbers."""
    # `body` still has the rows that have been left out, such as a repeated header.
    rows = [body[row] for row in table.rows[: len(body)] if row < len(body)]
    if not rows:
        return table
    (line, first), others = rows[0], rows[1:]

    def below(index: int) -> Iterator[str]:
        return (row.cell(index).strip() for row in others)

    filled = {index: cell.strip() for index, cell in enumerate(first) if cell.strip()}
    if any(re.search(r"\d", cell) or cell in below(index) for index, cell in filled.items()):
        return table
    units = {
        index: cell
        for index, cell in filled.items()
        if len(others) > 1 and all(map(NUMBER.fullmatch, below(index)))
    }
    words = [index for index, cell in units.items() if cell.lower() not in _NO_UNITS]
    is_rule = all(re.fullmatch(r"[-=:+ ]{3,}", cell) for cell in filled.values())
    are_signs = units and not LETTER.search("".join(first))
    if is_rule or are_signs or len(words) > 1 or any(units[n][0] in "([" for n in words):
        source.notice(f"leaving out line {line}, which holds units or more names")
        return table.without(np.array([0]))
    for index in words:
        source.notice(
            f"line {line} has {units[index][:40]!r} in a column of numbers. If it holds "
            f"units, give --where {shlex.quote(_is_not(table.header[index], units[index]))}"
        )
    return table


def without_remarks(source: Source, table: InputTable) -> InputTable:
    """A title or a footer fills the first cell only, with text unlike that of the other rows."""
    first, *others = table.columns
    if not len(alone := blank_rows(others)):
        return table
    usual = _shapes(table.without(alone).columns[0].head(_SHAPES_FROM)).drop_nulls()
    shapes = _shapes(first.gather(alone))
    is_remark = shapes.str.contains(r"a.* | .*a|^a$") & ~shapes.is_in(usual.unique().implode())
    remarks = alone[is_remark.fill_null(False).to_numpy()]
    if not len(remarks) or usual.is_empty() or usual.str.contains("a a").any():
        return table
    place, text = table.locate(int(table.rows[remarks[0]])), first[int(remarks[0])]
    source.notice(
        f"leaving out titles and footers: {len(remarks)}, such as {text[:40]!r} on {place}"
    )
    return table.without(remarks)


def _is_not(column: str, text: str) -> str:
    return f"{json.dumps(column, ensure_ascii=False)} != `{json.dumps(text, ensure_ascii=False)}`"


def _shapes(cells: pl.Series) -> pl.Series:
    """`a9` for C536379, and `a a 9` for `Sales in 2024`."""
    return trimmed(cells).str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d+", "9")
