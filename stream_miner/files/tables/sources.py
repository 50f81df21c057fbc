"""Tables from CSV text, from Parquet, and from pandas and Polars frames."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from stream_miner.columns.items import item_name
from stream_miner.errors import InputError
from stream_miner.files.dialect import Csv, Row
from stream_miner.files.tables.table import InputTable, trimmed
from stream_miner.settings.files import FileSettings

_CHUNK = 50_000
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)

_log = logging.getLogger(__name__)


def csv_table(file: Csv, sample: list[Row], no_header: bool) -> InputTable:
    """Every cell is text, so that codes such as 007 and 1E5 stay as they were typed."""
    width = max(len(row.cells) for row in sample) if no_header else len(sample[0].cells)
    frame = _parse_strictly(file, width)
    if frame is None:
        frame = pl.concat(_parse_leniently(file, width))
    header = [str(number + 1) for number in range(width)]
    if not no_header:
        header = [cell.strip() for cell in sample[0].cells]
    skipped = 0 if no_header else 1
    frame = _without_blank_rows(frame).slice(skipped)

    def locate(row: int) -> str:
        return f"line {next(islice(file.rows(), row + skipped, None)).line}"

    if len(frame) > 1 and not no_header and _is_total(frame.row(-1)):
        _log.warning("Leaving out the last row, which is a total.")
        frame = frame.head(-1)
    table = _table(header, frame.get_columns(), locate=locate)
    if no_header or width == 1:
        return table
    # Exports that were joined with `cat` repeat their header.
    cells = zip(frame.columns, sample[0].cells, strict=True)
    is_header = pl.all_horizontal(pl.col(name).fill_null("") == cell for name, cell in cells)
    return table.filter(frame.select(~is_header).to_series().to_numpy())


def _parse_strictly(file: Csv, width: int) -> pl.DataFrame | None:
    """Polars is ten times as quick, but takes no bare quote (12" pizza) and names no line."""
    try:
        # All columns are read: with fewer, a row with a cell too many would pass unnoticed.
        text = io.BytesIO(file.text)
        frame = pl.read_csv(text, has_header=False, separator=file.delimiter, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    # Nor does it see a quote that follows a space, as in `a, "b"`.
    spaced = frame.select(pl.any_horizontal(pl.all().str.starts_with(' "').any())).item()
    return frame if frame.width == width and not spaced else None


def _parse_leniently(file: Csv, width: int) -> Iterator[pl.DataFrame]:
    rows = file.rows()
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    while chunk := list(islice(rows, _CHUNK)):
        for line, cells in chunk:
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"line {line} has {len(cells)} cells, and the table has {width} columns: "
                    f"put quotes around text that holds {file.delimiter!r}"
                )
            cells[width:] = [""] * (width - len(cells))
        yield pl.DataFrame([row.cells for row in chunk], schema, orient="row")


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    blank = np.arange(len(frame))
    for column in frame.iter_columns():
        cells = column if len(blank) == len(frame) else column.gather(blank)
        blank = blank[trimmed(cells).is_null().to_numpy()]
        if not len(blank):
            return frame
    return frame.filter(pl.Series(~np.isin(np.arange(len(frame)), blank)))


def _is_total(row: tuple[str | None, ...]) -> bool:
    """Whether a row is the word Total beside nothing but sums."""
    label, *sums = [cell.strip() for cell in row if cell and cell.strip()]
    return bool(sums and _TOTAL.fullmatch(label)) and not re.search(r"[^\W\d]", "".join(sums))


def parquet_table(data: bytes) -> InputTable:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"the Parquet data cannot be read: {error}") from None
    return _table(frame.columns, frame.get_columns())


def frame_table(frame: Any, settings: FileSettings) -> InputTable:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return _table(frame.columns, frame.get_columns())
    # A level of the index is a column only to options that name it, as after a pivot or group-by.
    options = (settings.where, settings.key, settings.items, settings.time)
    mentioned = " ".join(filter(None, (*options, *settings.basket_columns, *settings.fields)))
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
    return _table(header, [_from_pandas(column) for _, column in columns])


def _from_pandas(column: Any) -> pl.Series:
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    # Arrow would take true for 1 in a column of mixed objects, and refuses other mixes.
    if column.dtype != object or set(map(type, column.dropna())) <= {str}:
        with suppress(ImportError, ValueError, TypeError):
            return pl.Series(pl.from_pandas(column))
    cells = [_as_text(value) for value in column.tolist()]
    if any(isinstance(cell, list) for cell in cells):
        lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
        return pl.Series(lists, dtype=pl.List(pl.String))
    return pl.Series(cells, dtype=pl.String)


def _as_text(value: Any) -> str | list[str]:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [each if type(each) is str else str(_as_text(each)) for each in value]
    try:
        return item_name(value)
    except InputError:  # a date, for one
        return str(value)


def _table(header: list[str], columns: list[pl.Series], **more: Any) -> InputTable:
    header = [name.strip() for name in header]
    columns = [column.alias(name) for name, column in zip(header, columns, strict=True)]
    return InputTable(header, columns, np.arange(len(columns[0]) if columns else 0), **more)
