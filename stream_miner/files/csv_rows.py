"""The rows of CSV text, by the standard library."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, islice, repeat
from typing import NamedTuple

from stream_miner.errors import InputError
from stream_miner.files.notes import COMMENT

SAMPLE = 200  # rows, from which the layout is told
_MARKS = (b"#", b"%", b"`")  # with which a comment may start
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # Unicode has none past that


class Row(NamedTuple):
    line: int  # on which it starts
    cells: list[str]

    def cell(self, index: int) -> str:
        """Empty past the row's end."""
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Csv:
    text: bytes
    delimiter: str
    first_line: int = 1  # of the file, at which the text starts
    has_comments: bool = True  # whether to look for comments
    width: int = 0  # of a table, whose full rows are never comments
    comments: set[int] = field(default_factory=set)  # the line numbers of the comments found so far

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
                    if cells[0].startswith(("#", "%", "`")) and self._is_comment(cells):
                        self.comments.add(line)
                    else:
                        yield tuple.__new__(Row, (line, cells))  # twice as quick as Row()
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"line {line}: not CSV, or a quote is not closed: {error}") from None

    def all_rows(self) -> Iterator[Row]:
        """As `rows`, but quicker for a text that has no quotes and no comments."""
        text = self.text
        if b'"' in text or any(
            text.startswith(each) or (each in text and b"\n" + each in text) for each in _MARKS
        ):
            yield from self.rows()
            return
        lines = text.decode().split("\n")
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        filled = map(str.strip, lines, repeat(self.delimiter + _SPACES))
        numbered = compress(enumerate(rows, self.first_line), filled)
        try:
            yield from map(tuple.__new__, repeat(Row), numbered)
        except csv.Error as error:
            raise InputError(f"line {self.first_line + rows.line_num - 1}: {error}") from None

    def sample(self) -> list[Row]:
        return list(islice(self.rows(), SAMPLE))

    def _is_comment(self, cells: list[str]) -> bool:
        is_full = len(cells) == self.width and any(map(str.strip, cells[1:]))
        # A lone # may name a column.
        is_marked = COMMENT.match(cells[0]) and (len(cells[0]) > 1 or not any(cells[1:]))
        return bool(self.has_comments and is_marked and not is_full)
