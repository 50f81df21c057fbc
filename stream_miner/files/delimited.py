"""A CSV file: one basket a row where its rows are uneven, and otherwise a table."""

import logging
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import pack
from stream_miner.errors import InputError
from stream_miner.files.dialect import Csv, Row, find_header, is_damaged_table, open_csv
from stream_miner.files.options import refuse_columns
from stream_miner.settings.files import FileSettings

_CHUNK = 20_000

_log = logging.getLogger(__name__)


def read_delimited(
    text: bytes, settings: FileSettings, span: timedelta | None
) -> Iterator[Baskets]:
    file = open_csv(text, settings)
    sample = file.sample()
    if not sample:
        return
    header = find_header(sample, settings)
    if _holds_baskets(file, sample, header, settings):
        refuse_columns(settings, "a file with one basket a row", span)
        if _starts_with_labels(sample):
            _log.warning("Reading the first row as a basket. If it is a header: --skip-lines 1.")
        yield from _read_baskets(file, settings)
        return

    from stream_miner.files.tables.layouts import read_table
    from stream_miner.files.tables.sources import csv_table

    if header:
        _log.warning("Taking line %d as the header; see --skip-lines.", sample[header].line)
    table = csv_table(file.from_line(sample[header].line), sample[header:], settings.no_header)
    yield read_table(table, settings, span)


def _holds_baskets(file: Csv, sample: list[Row], header: int, settings: FileSettings) -> bool:
    if settings.layout:
        return settings.layout == "baskets"
    if settings.grouped or settings.items or settings.fields or is_damaged_table(sample, header):
        return False
    width = len(sample[0].cells)
    return any(len(row.cells) != width for row in file.rows())


def _starts_with_labels(sample: list[Row]) -> bool:
    """Whether the first row is like `Item 1,Item 2,Item 3`, and no other row has those."""
    first, *others = (row.cells for row in sample)
    numbered = len(first) > 2 and first[-1].endswith((str(len(first)), str(len(first) - 1)))
    return numbered and {cell for cells in others for cell in cells}.isdisjoint(first)


def _read_baskets(file: Csv, settings: FileSettings) -> Iterator[Baskets]:
    rows = file.rows()
    while chunk := list(islice(rows, _CHUNK)):
        packed = pack([row.cells for row in chunk], settings)
        for index, reason in packed.refused.items():
            raise InputError(f"line {chunk[index].line}: {reason}")
        yield packed.baskets
