"""CSV as people save it: its delimiter, its header, and its rows by the standard library."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from stream_miner.errors import InputError
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import NONE, names

_SAMPLE = 200
_EXCEL_HINT = re.compile(rb'"?sep=([^\r\n])"?[\r\n]')


class Row(NamedTuple):
    line: int  # on which it starts
    cells: list[str]


@dataclass(frozen=True)
class Csv:
    text: bytes
    delimiter: str
    first_line: int = 1  # of the file, at which the text starts

    def from_line(self, line: int) -> "Csv":
        stream = io.BytesIO(self.text)
        start = sum(map(len, islice(stream, line - self.first_line)))
        return replace(self, text=self.text[start:], first_line=line)

    def rows(self) -> Iterator[Row]:
        """The rows that have anything in them."""
        ended = False

        def lines() -> Iterator[str]:
            nonlocal ended
            yield from io.TextIOWrapper(io.BytesIO(self.text), "utf-8", newline="\n")
            ended = True

        reader = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True)
        line = self.first_line
        try:
            for cells in reader:
                if ended:  # the reader has taken the rest of the file for one cell
                    raise InputError(f"line {line}: a quote is opened and never closed")
                if cells and (cells[0].strip() or any(map(str.strip, cells))):
                    yield Row(line, cells)
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"line {line}: not CSV, or a quote is not closed: {error}") from None

    def sample(self) -> list[Row]:
        return list(islice(self.rows(), _SAMPLE))


def open_csv(text: bytes, settings: FileSettings) -> Csv:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    file = Csv(text, ",").from_line(1 + settings.skip_lines)
    if hint := _EXCEL_HINT.match(file.text):
        return replace(file, delimiter=hint[1].decode()).from_line(file.first_line + 1)
    if settings.delimiter:
        return replace(file, delimiter=settings.delimiter)
    head = file.text[: 1 << 16]
    used = (each for each in ",\t;|" if each == "," or each.encode() in head)
    return max((replace(file, delimiter=each) for each in used), key=_fit)


def _fit(file: Csv) -> tuple[int, int, int]:
    """How well a delimiter suits: the rows that it splits, then how evenly, then how finely."""
    try:
        widths = Counter(len(row.cells) for row in file.sample())
    except InputError:
        return (-1, 0, 0)
    (width, even), split = (widths.most_common(1) or [(0, 0)])[0], widths.total() - widths[1]
    if file.delimiter == "|" and even < 0.9 * split:  # more likely a part of the items' names
        return (-1, 0, 0)
    return (split, even, width)


def find_header(sample: list[Row], settings: FileSettings) -> int:
    """Which row is the header. Reports put titles and dates above it."""
    if settings.skip_lines or settings.no_header:
        return 0
    options = (settings.items, settings.key, settings.time)
    named = [name for each in options if each not in (None, NONE) for name in names(each)]
    wanted = {name.casefold() for name in (*named, *settings.basket_columns, *settings.fields)}
    for index, row in enumerate(sample):
        if wanted and wanted <= {cell.strip().casefold() for cell in row.cells}:
            return index
    # The first cell is not counted, since an index column has no name.
    filled = [sum(bool(cell.strip()) for cell in row.cells[1:]) for row in sample]
    usual = median_low(filled)
    first_full = next(index for index, count in enumerate(filled) if count >= usual)
    # A first row with a name or two missing is still the header.
    return 0 if filled[0] > usual / 2 and len(sample[0].cells) > usual else first_full


def is_damaged_table(sample: list[Row], header: int) -> bool:
    """Whether uneven rows are a table with a title or a stray line, and not baskets.

    A table has a row of names that no cell repeats, with rows of its width below.
    """
    labels, body = sample[header].cells, sample[header + 1 :]
    even = sum(len(row.cells) == len(labels) for row in body)
    if len(labels) < 2 or even < max(4, min(len(body) - 1, 0.9 * len(body))):
        return False
    return {cell for row in body for cell in row.cells if cell}.isdisjoint(labels)
