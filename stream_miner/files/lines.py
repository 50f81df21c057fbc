"""One basket a line, its items split on spaces: the layout of the FIMI data sets."""

import re
from collections.abc import Iterator

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import clean
from stream_miner.errors import InputError
from stream_miner.files.csv_rows import Row
from stream_miner.files.doubts import tell_doubts
from stream_miner.files.notes import (
    without_comments,
    without_header,
    without_skipped,
    without_total,
)
from stream_miner.files.source import Source
from stream_miner.files.words import WordSplitter
from stream_miner.settings.files import FileSettings

_BLANK = bytes(range(ord(" ") + 1))
_OTHER_SPACES = re.compile(r"[^\S\r\n ]")
_SAMPLE_BYTES = 1 << 15


def read_lines(source: Source, settings: FileSettings) -> Iterator[Baskets]:
    first_line, splitter = 1, WordSplitter()
    blocks = without_comments(without_skipped(source.blocks(), settings), source, settings)
    for block in without_total(without_header(blocks, source, settings), source, settings):
        if not block.isascii():
            block = _OTHER_SPACES.sub(" ", block.decode()).encode()
        packed = clean(*splitter.split(block), settings)
        for row, reason in packed.refused.items():
            filled = [
                number for number, line in enumerate(block.splitlines()) if line.strip(_BLANK)
            ]
            raise InputError(f"line {first_line + filled[row]}: {reason}")
        if first_line == 1:
            _tell_doubts(source, block, packed.baskets, settings)
        yield packed.baskets
        line_feeds = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        first_line += int(line_feeds) or block.count(b"\r")


def _tell_doubts(source: Source, block: bytes, first: Baskets, settings: FileSettings) -> None:
    most = 30 if source.has_only_numbers else 200  # fewer rows can show ids or a matrix
    lines = enumerate(block[:_SAMPLE_BYTES].splitlines()[:most], 1)
    rows = [Row(number, line.decode(errors="ignore").split()) for number, line in lines]
    tell_doubts(source, [row for row in rows if row.cells], first, settings)
