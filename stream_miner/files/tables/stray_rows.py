"""Rows of a report that are no data: repeated headers, titles, footers, units and totals."""

import re

import numpy as np
import polars as pl

from stream_miner.files.csv_rows import Row
from stream_miner.files.headers import LETTER, NUMBER
from stream_miner.files.source import Source
from stream_miner.files.tables.table import MISSING, InputTable, trimmed

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_SHAPES_FROM = 1000  # rows


def without_repeats(table: InputTable, top: list[Row]) -> InputTable:
    """Exports that were joined with `cat` repeat the rows at the top: the header, and any title."""
    for row in top:
        cells = [*row.cells, *[""] * len(table.columns)]
        same = np.arange(len(table))
        for column, cell in zip(table.columns, cells, strict=False):
            if len(same):
                rest = column if len(same) == len(table) else column.gather(same)
                same = same[(rest.fill_null("") == cell).to_numpy()]
        table = _without(table, same)
    return table


def without_total(source: Source, table: InputTable) -> InputTable:
    """A last row that has the word Total beside nothing but sums."""
    label, *sums = [
        cell.strip() for column in table.columns if (cell := column[-1]) and cell.strip()
    ]
    if not sums or not _TOTAL.fullmatch(label) or LETTER.search("".join(sums)):
        return table
    source.notice("leaving out the last row, which is a total")
    return _without(table, np.array([len(table) - 1]))


def without_units(source: Source, table: InputTable, body: list[Row]) -> InputTable:
    """A row under the header that has no digit, and has words in columns of numbers."""
    first, *others = (row.cells for row in body)
    if len(others) < 2 or any(re.search(r"(?<![^\W\d])\d", cell) for cell in first):
        return table
    words = [
        cell
        for index, cell in enumerate(first)
        if cell.strip().lower() not in (*MISSING, "", "true", "false")
        and all(NUMBER.fullmatch("".join(cells[index : index + 1])) for cells in others)
    ]
    if len(words) > 1 or any(word.strip().startswith(("(", "[")) for word in words):
        source.notice(f"leaving out line {body[0].line}, which holds units or more names")
        return _without(table, np.array([0]))
    if words:
        source.notice(
            f"line {body[0].line} has {words[0][:40]!r} in a column of numbers. "
            "If it holds units, leave it out with --where"
        )
    return table


def without_remarks(source: Source, table: InputTable) -> InputTable:
    """A title or a footer fills the first cell only, with text unlike that of the other rows."""
    first, *others = table.columns
    alone = np.arange(len(table))
    for column in others:
        rest = column if len(alone) == len(table) else column.gather(alone)
        alone = alone[trimmed(rest).is_null().to_numpy()]
        if not len(alone):
            return table
    usual = _shapes(_without(table, alone).columns[0].head(_SHAPES_FROM)).drop_nulls()
    shapes = _shapes(first.gather(alone))
    is_remark = shapes.str.contains(r"a.* | .*a|^a$") & ~shapes.is_in(usual.unique().implode())
    remarks = alone[is_remark.fill_null(False).to_numpy()]
    if not len(remarks) or usual.is_empty() or usual.str.contains("a a").any():
        return table
    place, text = table.locate(int(table.rows[remarks[0]])), first[int(remarks[0])]
    source.notice(
        f"leaving out titles and footers: {len(remarks)}, such as {text[:40]!r} on {place}"
    )
    return _without(table, remarks)


def _shapes(cells: pl.Series) -> pl.Series:
    """`a9` for C536379, and `a a 9` for `Sales in 2024`."""
    return trimmed(cells).str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d+", "9")


def _without(table: InputTable, rows: np.ndarray) -> InputTable:
    keep = np.ones(len(table), np.bool_)
    keep[rows] = False
    return table.filter(keep)
