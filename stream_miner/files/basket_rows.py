"""A CSV with one basket a row. The row may start with its id, and one cell may list its items."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import chain, islice
from operator import methodcaller
from typing import TYPE_CHECKING

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import pack
from stream_miner.errors import InputError
from stream_miner.files.cell_lists import Splitter, splitter_for
from stream_miner.files.csv_rows import SAMPLE, Csv, Row
from stream_miner.files.doubts import are_ids, tell_doubts
from stream_miner.files.headers import LETTER, find_header
from stream_miner.files.notes import without_header
from stream_miner.files.options import refuse_columns
from stream_miner.files.source import Source
from stream_miner.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_miner.files.tables.table import InputTable

_CHUNK = 20_000


def read_basket_rows(
    source: Source, file: Csv, settings: FileSettings, span: timedelta | None
) -> Iterator[Baskets]:
    refuse_columns(replace(settings, item_separator=None), "a file with one basket a row", span)
    rows: Iterator[Row]
    if header := _header_of_index(file.sample(), settings):
        rows = (Row(row.line, row.cells[1:]) for row in file.all_rows() if row.cells != header)
    else:
        file = _without_header(source, file, settings)
        rows = file.all_rows()
        if _start_with_sizes(file.sample()):
            source.notice("leaving out the first cell of each row, which counts its items")
            rows = (Row(row.line, row.cells[1:]) for row in rows)
    rows, is_first = _with_lists_split(source, rows, settings), True
    while chunk := list(islice(rows, _CHUNK)):
        packed = pack([row.cells for row in chunk], settings)
        for index, reason in packed.refused.items():
            raise InputError(f"line {chunk[index].line}: {reason}")
        if is_first and not header:
            sample = [row for row in chunk[:SAMPLE] if row.cells]
            tell_doubts(source, sample, packed.baskets, settings)
        is_first = False
        yield packed.baskets


def basket_table(source: Source, file: Csv, settings: FileSettings) -> "InputTable":
    """A table of the columns that --basket, --key and --time name, with the rest as a list."""
    from stream_miner.files.tables.parsing import listed_table

    names, sample = list(dict.fromkeys(settings.non_item_columns)), file.sample()
    if all(name.isdecimal() and int(name) for name in names):
        places, header = [int(name) - 1 for name in names], _header_of_index(sample, settings)
        if header is None:
            file = _without_header(source, file, settings)
            header = _header_of_ids(source, file.sample(), settings)
    else:
        top = sample[find_header(sample, settings)]
        file, header = file.from_line(top.line), top.cells
        folded = [cell.strip().casefold() for cell in header]
        for name in (name for name in names if name.casefold() not in folded):
            raise InputError(f"no header has the column {name!r}: give its number, such as 1")
        places = [folded.index(name.casefold()) for name in names]
    rows = [row for row in file.all_rows() if row.cells != header]
    texts = {
        name: [row.cell(place) for row in rows] for name, place in zip(names, places, strict=True)
    }
    for place in sorted(set(places), reverse=True):
        for row in rows:
            del row.cells[place : place + 1]
    return listed_table(source, texts, list(_with_lists_split(source, iter(rows), settings)))


def _without_header(source: Source, file: Csv, settings: FileSettings) -> Csv:
    return replace(file, text=b"".join(without_header([file.text], source, settings)))


def _start_with_sizes(sample: list[Row]) -> bool:
    """As in `2,tea,milk`. Among numbers that could be chance, so there must be words."""
    if not sample or not sample[0].cells[0].isdecimal():
        return False
    sizes = [str(sum(map(bool, row.cells[1:]))) for row in sample]
    has_words = all(LETTER.search("".join(row.cells)) for row in sample)
    return has_words and len(set(sizes)) > 1 and sizes == [row.cells[0] for row in sample]


def _header_of_index(sample: list[Row], settings: FileSettings) -> list[str] | None:
    """R and pandas number the rows, in a column that has no name."""
    if settings.no_header or len(sample) < 2 or (first := sample[0].cells)[0].strip():
        return None
    return first if all(row.cells[0].isdecimal() or row.cells == first for row in sample) else None


def _header_of_ids(source: Source, sample: list[Row], settings: FileSettings) -> list[str] | None:
    """A first row that starts with a word, where all others start with an id."""
    if settings.no_header or len(sample) < 3 or re.search(r"\d", (first := sample[0].cells)[0]):
        return None
    others = [row.cells for row in sample if row.cells != first]
    if not are_ids(others) or not {*chain(*others)}.isdisjoint(filter(None, first)):
        return None
    source.notice(f"leaving out line {sample[0].line}, a header. If it is a basket: --no-header")
    return first


def _with_lists_split(source: Source, rows: Iterator[Row], settings: FileSettings) -> Iterator[Row]:
    sample = list(islice(rows, _CHUNK))
    split = _splitter(source, sample, settings)
    if split is None:
        return chain(sample, rows)

    def with_items(row: Row) -> Row:
        try:
            return Row(row.line, [item for cell in row.cells for item in split(cell)])
        except InputError as error:
            raise InputError(f"line {row.line}: {error}") from None

    return map(with_items, chain(sample, rows))


def _splitter(source: Source, rows: list[Row], settings: FileSettings) -> Splitter | None:
    last_cells = (row.cells[-1] for row in rows[:SAMPLE] if row.cells)
    if split := splitter_for(last_cells, settings.item_separator):
        return split
    if settings.item_separator:
        return methodcaller("split", settings.item_separator)
    if any(any(row.cells[1:]) for row in rows):
        return None
    # Each row has one cell. Baskets of one item would be of no use, so it probably lists several.
    text = "\n".join(row.cells[0] for row in rows if row.cells)
    if sign := max((sign for sign in ",;|" if sign in text), key=text.count, default=None):
        return methodcaller("split", sign)
    if " " in text:
        source.notice("each row has one item. If spaces separate items: --item-separator ' '")
    return None
