"""A CSV file: one basket a row where its rows differ in length, and otherwise a table."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from stream_miner.columns.baskets import Baskets
from stream_miner.files.basket_rows import basket_table, read_basket_rows
from stream_miner.files.cell_lists import splitter_for
from stream_miner.files.csv_rows import Csv, Row
from stream_miner.files.dialect import open_csv
from stream_miner.files.headers import find_header, looks_like_table
from stream_miner.files.notes import tell_of_comments, without_total
from stream_miner.files.source import Source
from stream_miner.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_miner.files.tables.table import InputTable

_TICKS = {"", "0", "1", "0.0", "1.0", "true", "false"}


def read_delimited(
    source: Source, settings: FileSettings, span: timedelta | None, is_txt: bool
) -> "Iterator[Baskets | InputTable]":
    """In a .txt, rows of one length are baskets too, unless they look like a table."""
    file = open_csv(source, settings, is_txt)
    if not (sample := file.sample()):
        return
    header = find_header(sample, settings)
    if not _holds_baskets(file, sample, header, settings, is_txt):
        from stream_miner.files.tables.parsing import csv_table

        if header:
            source.notice(f"taking line {sample[header].line} as the header; see --skip-lines")
        yield csv_table(source, file, sample, header, settings)
    else:
        file = replace(file, text=b"".join(without_total([file.text], source, settings)))
        if settings.non_item_columns:
            yield basket_table(source, file, settings)
        else:
            yield from read_basket_rows(source, file, settings, span)
    if file.comments:
        tell_of_comments(source)


def _has_items_after_ids(sample: list[Row]) -> bool:
    """For --basket 1: true unless the ids repeat, the rest is one-hot, or there is a header."""
    ids = {row.cells[0] for row in sample}
    cells = {cell.strip().lower() for row in sample[1:] for cell in row.cells[1:]}
    is_named = sample[0].cells[0].strip() and looks_like_table(sample)
    return len(ids) == len(sample) and not is_named and not cells <= _TICKS


def _holds_baskets(
    file: Csv, sample: list[Row], header: int, settings: FileSettings, is_txt: bool
) -> bool:
    if settings.layout:
        return settings.layout in ("baskets", "lines")
    if settings.items or settings.fields:
        return False
    if not all(map(str.isdecimal, settings.non_item_columns)):
        # A header names the id and no more than the first item, as in `TID,items`.
        width = len(sample[header].cells)
        wider = sum(any(map(str.strip, row.cells[width:])) for row in sample[header:])
        return wider > 0 and width <= len(settings.non_item_columns) + 1
    if settings.basket_columns == ("1",) and _has_items_after_ids(sample):
        return True
    if looks_like_table(sample[header:]):
        return False
    width = len(sample[0].cells)
    cells = [row.cells[0] for row in sample]
    if width == 1 and (splitter_for(cells) or any("," in cell for cell in cells)):
        return True
    return is_txt or any(len(row.cells) != width for row in file.rows())
