"""Prints results to stdout: as a table, as JSON Lines or as CSV."""

import csv
import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec
from rich.cells import cell_len

from stream_miner.cli.main import printable
from stream_miner.settings.output import OutputSettings

_ROWS_AT_ONCE = 5000
_WIDEST_COLUMN = 60  # a longer cell is printed whole, and pushes the rest of its row along
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def format_of(settings: OutputSettings) -> str:
    return settings.format or ("table" if sys.stdout.isatty() else "jsonl")


def write_bytes(chunks: Iterable[bytes | memoryview]) -> None:
    """Print UTF-8 as it comes. If the reader has gone, click ends the program quietly."""
    sys.stdout.flush()
    for chunk in chunks:
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


class RowWriter:
    """Prints rows under one header, in as many calls as the caller likes.

    A cell is text, a number, a boolean, None, or a list or tuple of items. A table's columns start
    as wide as `widths` says, and widen to fit the rows that have come.
    """

    def __init__(
        self,
        columns: Sequence[str],
        settings: OutputSettings,
        widths: Mapping[str, int] | None = None,
    ) -> None:
        self._columns = columns
        self._started = False
        self._widths = [(widths or {}).get(name, 0) for name in columns]
        renderers = {"table": self._table, "jsonl": self._json_lines, "csv": self._csv}
        self._render = renderers[format_of(settings)]

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        remaining = iter(rows)
        while True:
            chunk = list(islice(remaining, _ROWS_AT_ONCE))
            write_bytes([self._render(chunk)])
            if len(chunk) < _ROWS_AT_ONCE:
                return

    def _json_lines(self, rows: list[Sequence[Any]]) -> bytes:
        objects = [dict(zip(self._columns, row, strict=True)) for row in rows]
        return msgspec.json.Encoder().encode_lines(objects)

    def _csv(self, rows: list[Sequence[Any]]) -> bytes:
        text = io.StringIO()
        header = [] if self._started else [self._columns]
        self._started = True
        csv.writer(text).writerows(map(_csv_cell, row) for row in [*header, *rows])
        return text.getvalue().encode()

    def _table(self, rows: list[Sequence[Any]]) -> bytes:
        if not rows:
            return b""
        header = [] if self._started else [self._columns]
        self._started = True
        columns = []
        for index, values in enumerate(zip(*header, *rows, strict=True)):
            cells = [_table_cell(value) for value in values]
            widths = [cell_len(cell) for cell in cells]
            width = self._widths[index] = max(self._widths[index], min(max(widths), _WIDEST_COLUMN))
            numeric = any(type(value) in (int, float) for value in values)
            padded = zip(cells, (" " * (width - used) for used in widths), strict=True)
            columns.append([gap + cell if numeric else cell + gap for cell, gap in padded])
        return "".join(
            "  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True)
        ).encode()


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ", ".join(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)


def _table_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
    text = _text(value)
    return text if text.isprintable() else printable(text)


def _csv_cell(value: Any) -> str:
    """Items go in as a JSON array, since they may hold any separator."""
    if isinstance(value, list | tuple):
        return msgspec.json.encode(value).decode()
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return "'" + value  # which makes a spreadsheet take it as text
    return _text(value)
