"""One basket a line, its items split on spaces: the layout of the FIMI data sets."""

import logging
import re
from collections.abc import Iterator

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.dictionary import Dictionary, new_dictionary, number_of
from stream_miner.columns.packing import clean
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.files.source import Source
from stream_miner.jit.dialect import Bytes, Ints, Longs, hot, kernel, subroutine
from stream_miner.jit.hash_tables import new_memo, recall, remember
from stream_miner.settings.files import FileSettings

_SPACE, _LINE_FEED, _RETURN = b" \n\r"
_BLANK = bytes(range(_SPACE + 1))
_OTHER_SPACES = re.compile(r"[^\S\r\n ]")
_STRETCH = 2048  # bytes that are cut up at a time
_MEMO_BITS = 15
_LONGEST_CODE = 7  # bytes of a word that is known by its spelling, read as a number

_log = logging.getLogger(__name__)


def read_lines(source: Source, settings: FileSettings) -> Iterator[Baskets]:
    first_line = 1
    for block in source.blocks(guess_encoding=True):
        if not block.isascii():
            block = _OTHER_SPACES.sub(" ", block.decode()).encode()
        utf8, name_offsets, items, offsets = _split(np.frombuffer(block + b"\n", np.uint8))
        names = Texts(utf8, name_offsets)
        if first_line == 1 and block.count(b",") > len(items) / 4:
            _log.warning("Splitting on spaces. To split on commas, give --layout baskets.")
        packed = clean(names, items, offsets, settings)
        for row, reason in packed.refused.items():
            filled = [
                number for number, line in enumerate(block.splitlines()) if line.strip(_BLANK)
            ]
            raise InputError(f"line {first_line + filled[row]}: {reason}")
        yield packed.baskets
        first_line += block.count(b"\n") or block.count(b"\r")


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
