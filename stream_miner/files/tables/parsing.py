"""Tables from CSV text, from Parquet and from Arrow."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from stream_miner.errors import InputError
from stream_miner.files.csv_rows import Csv, Row
from stream_miner.files.notes import COMMENT
from stream_miner.files.source import Source
from stream_miner.files.tables import stray_rows
from stream_miner.files.tables.table import InputTable, blank_rows
from stream_miner.settings.files import FileSettings

_CHUNK = 50_000


def csv_table(
    source: Source, file: Csv, sample: list[Row], header: int, settings: FileSettings
) -> InputTable:
    """Every cell is text, so that codes such as 007 and 1E5 stay as they were typed."""
    top, body = sample[: header + 1], sample[header + 1 :]
    file, names = file.from_line(top[-1].line), top[-1].cells
    if settings.no_header:
        frame = _parse_strictly(file, max(len(row.cells) for row in sample))
        if frame is None:
            frame = pl.concat(_parse_leniently(file, max(len(row.cells) for row in file.rows())))
        names, skipped = [str(number + 1) for number in range(frame.width)], 0
    else:
        if not (
            names[0].casefold() in settings.named_columns or names[0] in (settings.where or "")
        ):
            names = [names[0].removeprefix("# "), *names[1:]]  # as NumPy writes a header
        if len(body) > 1 and all(_has_row_name(row, names, n) for n, row in enumerate(body, 1)):
            names, file = ["", *names], replace(file, text=file.delimiter.encode() + file.text)
        if (frame := _parse_strictly(file, len(names))) is None:
            frame = pl.concat(_parse_leniently(file, len(names)))
        skipped = 1

    def locate(row: int) -> str:
        return f"line {next(islice(file.rows(), row + skipped, None)).line}"

    if len(blank := blank_rows(frame.get_columns())):
        frame = frame.filter(~np.isin(np.arange(len(frame)), blank))
    table = InputTable.of(names, frame.slice(skipped).get_columns(), locate=locate)
    if not settings.no_header:
        if len(names) > 1 or not settings.grouped:
            table = stray_rows.without_repeats(table, top)
        if len(table) > 1:
            table = stray_rows.without_total(source, table)
            table = stray_rows.without_units(source, table, body)
    # A row that has only its first cell is data if that cell may be an item.
    named = map(str.casefold, settings.item_columns)
    is_item = table.header[0].casefold() in named or settings.layout == "table"
    if is_item or len(names) == 1:
        return table
    return stray_rows.without_remarks(source, stray_rows.without_subtotals(source, table))


def listed_table(source: Source, texts: dict[str, list[str]], rows: list[Row]) -> InputTable:
    """A table of the columns in `texts`, and a column `items` that lists each row's cells."""
    lines = [row.line for row in rows]
    columns = [pl.Series(cells, dtype=pl.String) for cells in texts.values()]
    items = pl.Series(
        [row.cells if any(row.cells) else None for row in rows], dtype=pl.List(pl.String)
    )
    table = InputTable.of([*texts, "items"], [*columns, items], has_basket_rows=True)
    return stray_rows.without_remarks(
        source, replace(table, locate=lambda row: f"line {lines[row]}")
    )


def columnar_table(data: bytes) -> InputTable:
    if data.startswith(b"FEA1"):
        raise InputError("this is the first version of Feather: save it again, or as Parquet")
    stream = io.BytesIO(data)
    try:
        if data.startswith(b"PAR1"):
            frame = pl.read_parquet(stream)
        else:
            frame = (pl.read_ipc if data.startswith(b"ARROW") else pl.read_ipc_stream)(stream)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"the Parquet or Arrow data cannot be read: {error}") from None
    return InputTable.of(frame.columns, frame.get_columns())


def _has_row_name(row: Row, names: list[str], number: int) -> bool:
    """R's write.table numbers the rows, and has no cell for that in the header."""
    return len(row.cells) == len(names) + 1 and row.cells[0] == str(number) and any(row.cells[-1])


def _parse_strictly(file: Csv, width: int) -> pl.DataFrame | None:
    """Polars is ten times as quick, but refuses a bare quote (12" pizza) and names no line."""
    try:
        # All columns are read: with fewer, a row with a cell too many would pass unnoticed.
        text = io.BytesIO(file.text)
        frame = pl.read_csv(text, has_header=False, separator=file.delimiter, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    # Polars does not see a quote that follows a space, as in `a, "b"`.
    spaced = frame.select(pl.any_horizontal(pl.all().str.starts_with(' "').any())).item()
    has_comments = file.has_comments and frame.to_series().str.contains(f"^{COMMENT.pattern}").any()
    return frame if frame.width == width and not (spaced or has_comments) else None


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
