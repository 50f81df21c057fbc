"""One basket a line, its items split on spaces: the layout of the FIMI data sets."""

import re
from collections.abc import Iterator

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.dictionary import Dictionary, new_dictionary, number_of
from stream_miner.columns.packing import clean
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.files.csv_rows import Row
from stream_miner.files.doubts import tell_doubts
from stream_miner.files.notes import without_comments, without_header, without_skipped
from stream_miner.files.source import Source
from stream_miner.jit.dialect import Bytes, Ints, Longs, hot, kernel, subroutine
from stream_miner.jit.hash_tables import new_memo, recall, remember
from stream_miner.settings.files import FileSettings

_SPACE, _LINE_FEED, _RETURN = b" \n\r"
_BLANK = bytes(range(_SPACE + 1))
_OTHER_SPACES = re.compile(r"[^\S\r\n ]")
_SAMPLE = 1 << 15
_STRETCH = 2048  # bytes that are cut up at a time
_MEMO_BITS = 15
_LONGEST_CODE = 7  # bytes of a word that is known by its spelling, read as a number


def read_lines(source: Source, settings: FileSettings) -> Iterator[Baskets]:
    first_line = 1
    blocks = without_comments(without_skipped(source.blocks(), settings), source, settings)
    for block in without_header(blocks, source, settings):
        if not block.isascii():
            block = _OTHER_SPACES.sub(" ", block.decode()).encode()
        text = np.frombuffer(block + b"\n", np.uint8)
        utf8, name_offsets, items, offsets = _split(text)
        names = Texts(utf8, name_offsets)
        packed = clean(names, items, offsets, settings)
        for row, reason in packed.refused.items():
            filled = [
                number for number, line in enumerate(block.splitlines()) if line.strip(_BLANK)
            ]
            raise InputError(f"line {first_line + filled[row]}: {reason}")
        if first_line == 1:
            _tell_doubts(source, block, packed.baskets, settings)
        yield packed.baskets
        first_line += int(np.count_nonzero(text == _LINE_FEED)) - 1 or block.count(b"\r")


def _tell_doubts(source: Source, block: bytes, first: Baskets, settings: FileSettings) -> None:
    lines = enumerate(block[:_SAMPLE].splitlines()[:200], 1)
    rows = [Row(number, line.decode(errors="ignore").split()) for number, line in lines]
    tell_doubts(source, [row for row in rows if row.cells], first, settings)


@kernel
def _split(text: Bytes) -> tuple[Bytes, Longs, Ints, Longs]:
    """The distinct words, and each line's by number. The text must end with a line feed."""
    names = new_dictionary()
    items = np.empty(len(text) // 2, np.int32)
    offsets = np.empty(len(text) // 2 + 1, np.int64)
    gaps, spellings = np.empty(_STRETCH, np.int64), np.empty(_STRETCH, np.int64)
    # Most words are short and have come before, so a memo spares them the dictionary.
    memo = new_memo(_MEMO_BITS)
    offsets[0] = words = lines = start = 0
    for first in range(0, len(text), _STRETCH):
        for index in range(_find_gaps(text, start, first, gaps, spellings)):
            end = gaps[index]
            if end > start:
                code = spellings[index] if end - start <= _LONGEST_CODE else 0
                known, number = recall(memo, code)
                if not known:
                    number = _number(names, text, start, end)
                    remember(memo, code, number)
                items[np.uint64(words)] = number
                words += 1
            start = end + 1
            if text[np.uint64(end)] in (_LINE_FEED, _RETURN) and words > offsets[lines]:
                lines += 1
                offsets[lines] = words
    ends = names.offsets[: names.size + 1]
    return names.utf8[: ends[-1]], ends, items[:words], offsets[: lines + 1]


@subroutine
def _number(names: Dictionary, text: Bytes, start: int, end: int) -> int:
    return number_of(names, text[start:end])


@hot
def _find_gaps(text: Bytes, start: int, first: int, gaps: Longs, spellings: Longs) -> int:
    """Note each space in a stretch, with the last bytes of the word before it as a number.

    There is no branch here, because a processor cannot guess where a word ends.
    """
    found, spelling = 0, np.uint64(0)
    for position in range(max(start, first - _LONGEST_CODE), min(first + _STRETCH, len(text))):
        byte = text[np.uint64(position)]
        gaps[np.uint64(found)], spellings[np.uint64(found)] = position, spelling
        found += byte <= _SPACE
        spelling = (spelling << np.uint64(8) | byte) * np.uint64(byte > _SPACE)
    return found
