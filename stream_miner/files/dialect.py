"""How a CSV is written: its delimiter, its line ends and its quotes."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from stream_miner.errors import InputError
from stream_miner.files.cell_lists import splitter_for
from stream_miner.files.csv_rows import SAMPLE, Csv
from stream_miner.files.notes import without_skipped
from stream_miner.files.source import Source
from stream_miner.settings.files import FileSettings

DELIMITERS = ",\t;|"

_NO_DELIMITER = "\x1f"  # for lines that are each one list
_LISTED = re.compile(rb"(c\(|[\[{(])(?!.*[\]})][,;\t|] ?[\[{(]).*[\]})]\s*")
_ESCAPED_CELL = re.compile(rb'(?<![^,;\t|\n ])"((?:[^"\\]|\\.)*+)"(?![^,;\t|\n])', re.DOTALL)
_EXCEL_HINT = re.compile(rb'\n*"?sep=([^\n])"?\n')


class _Fit(NamedTuple):
    """How well a delimiter suits, with what matters most first."""

    split: int  # rows that it splits
    even: int  # rows of the commonest width
    width: int


def open_csv(source: Source, settings: FileSettings, is_txt: bool) -> Csv:
    text = source.read_text()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    (text,) = without_skipped([_with_standard_quotes(text)], settings)
    file = _with_delimiter(Csv(text, ",", has_comments=not settings.comment), settings, is_txt)
    widths = Counter(len(row.cells) for row in file.sample())
    is_table = len(widths) == 1 or settings.items or settings.fields
    width = widths.most_common(1)[0][0] if widths and is_table else 0
    return replace(file, width=width, comments=set())


def _with_standard_quotes(text: bytes) -> bytes:
    r"""Spark and MySQL write a quote as \" where CSV has "". But "C:\dir\" is CSV already."""
    if b"\\" not in text or b'\\"' not in text or b'\\"' in _ESCAPED_CELL.sub(b"", text):
        return text

    def unescaped(cell: re.Match[bytes]) -> bytes:
        parts = cell[0].split(b"\\\\")
        return b"\\".join(part.replace(b'\\"', b'""') for part in parts)

    return _ESCAPED_CELL.sub(unescaped, text)


def _with_delimiter(file: Csv, settings: FileSettings, is_txt: bool) -> Csv:
    if hint := _EXCEL_HINT.match(file.text):
        return replace(file, delimiter=hint[1].decode()).from_line(1 + hint[0].count(b"\n"))
    if settings.delimiter:
        return replace(file, delimiter=settings.delimiter)
    if settings.layout == "lines":
        return replace(file, text=file.text.replace(b"\t", b" "), delimiter=" ")
    head = file.text[: 1 << 16]
    lines = list(filter(None, head.split(b"\n", SAMPLE)[:SAMPLE]))
    listed = [each.decode(errors="ignore") for each in lines if _LISTED.fullmatch(each)]
    if 2 * len(listed) > len(lines) and splitter_for(listed):
        return replace(file, delimiter=_NO_DELIMITER)
    used = (each for each in DELIMITERS if each == "," or each.encode() in head)
    fits = {each: _fit(replace(file, delimiter=each)) for each in used}
    # Where another sign also splits many rows, uneven bars are more likely a part of the names.
    bars = fits.get("|")
    rival = max(fit.split for each, fit in fits.items() if each != "|")
    if bars and bars.even < 0.9 * bars.split and 2 * rival >= bars.split:
        del fits["|"]
    best = max(fits, key=fits.__getitem__)
    spaced = replace(file, delimiter=" ")
    is_spaced = (
        is_txt and settings.layout != "baskets" and fits[best].split <= 0 < _fit(spaced).split
    )
    return spaced if is_spaced else replace(file, delimiter=best)


def _fit(file: Csv) -> _Fit:
    try:
        widths = Counter(len(row.cells) for row in file.sample())
    except InputError:
        return _Fit(-1, 0, 0)
    width, even = (widths.most_common(1) or [(0, 0)])[0]
    return _Fit(widths.total() - widths[1], even, width)
