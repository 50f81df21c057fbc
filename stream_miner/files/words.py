"""Cuts text into lines of words, and numbers the words. Any byte up to a space parts two words."""

import numpy as np

from stream_miner.columns.dictionary import Dictionary, number_of
from stream_miner.columns.packing import Numbering, new_numbering
from stream_miner.columns.texts import Texts
from stream_miner.jit.bits import ONE, ZERO, leading_zeros, trailing_zeros, word_at
from stream_miner.jit.dialect import Bytes, Ints, Longs, inline, kernel, subroutine
from stream_miner.jit.hash_tables import new_memo, recall, remember

_SPACE, _LINE_FEED, _RETURN = b" \n\r"
_STRETCH = 64  # bytes whose gaps are found at once, as the bits of one number
_PADDING = b"\n" + b" " * (_STRETCH + 8)
_LONGEST_CODE = 7  # bytes of a word that is known by its spelling, read as a number
_BLOCKS_A_ROOM = 4  # NumPy asks for huge pages for an array so large, which fill much sooner

_EACH_BYTE = 0x0101010101010101
_LOW_BITS = np.uint64(0x7F * _EACH_BYTE)
_PAST_SPACE = np.uint64((0x7F - _SPACE) * _EACH_BYTE)  # carries a larger byte into its top bit
_GATHER_TOP_BITS = np.uint64(0x0002040810204081)  # a product has them all in its highest byte


class WordSplitter:
    """Blocks share one numbering of their words while that is small, and so are joined sooner."""

    def __init__(self) -> None:
        self._numbering, self._room = new_numbering(), np.empty(0, np.int32)

    def split(self, block: bytes) -> tuple[Texts, Ints, Longs]:
        """The names, which may include earlier blocks', and each filled line's words by number."""
        text = np.frombuffer(block + _PADDING, np.uint8)
        if len(self._room) < len(text) // 2:
            self._room = np.empty(_BLOCKS_A_ROOM * len(text) // 2, np.int32)
        offsets = np.empty(len(text) // 2, np.int64)
        utf8, ends, words, lines = _split(text, self._numbering, self._room, offsets)
        items, self._room = self._room[:words], self._room[words:]
        if len(ends) > words:  # or an endless stream's names would fill the memory
            self._numbering = new_numbering()
        return Texts(utf8, ends), items, offsets[: lines + 1].copy()


@kernel
def _split(
    text: Bytes, numbering: Numbering, items: Ints, offsets: Longs
) -> tuple[Bytes, Longs, int, int]:
    """Returns the names, and how many words and lines there are.

    A processor cannot guess where a word or a line ends, so neither is a branch here.
    """
    if not len(numbering.memo):  # most words are short and have come before
        numbering.memo = new_memo(min(16, 64 - leading_zeros(np.uint64(len(text)))))
    names, memo = numbering.names, numbering.memo
    offsets[0] = words = lines = start = line_start = 0
    for first in range(0, len(text) - _STRETCH - 8, _STRETCH):
        gaps = _gaps(text, first)
        while gaps:
            end, gaps = first + trailing_zeros(gaps), gaps & (gaps - ONE)
            code = _code(text, start, end - start)
            known, number = recall(memo, code)
            if not known:
                number = _number(names, text, start, end) if end > start else 0
                remember(memo, code, number)
            items[np.uint64(words)] = number
            words, start, gap = words + (end > start), end + 1, text[np.uint64(end)]
            ends_line = (gap == _LINE_FEED) | (gap == _RETURN)
            offsets[np.uint64(lines + 1)] = words
            lines += ends_line & (words > line_start)
            line_start = max(line_start, words * ends_line)
    ends = names.offsets[: names.size + 1]
    return names.utf8[: ends[-1]], ends, words, lines


@subroutine
def _number(names: Dictionary, text: Bytes, start: int, end: int) -> int:
    return number_of(names, text[start:end])


@inline
def _gaps(text: Bytes, first: int) -> np.uint64:
    """A bit for each byte of a stretch that is a space or less."""
    gaps = ZERO
    for part in range(0, _STRETCH, 8):
        eight = word_at(text, first + part)
        top_bits = ~((eight & _LOW_BITS) + _PAST_SPACE | eight | _LOW_BITS)
        gaps |= top_bits * _GATHER_TOP_BITS >> np.uint64(56) << np.uint64(part)
    return gaps


@inline
def _code(text: Bytes, start: int, length: int) -> int:
    """A number that only this short word has: its bytes, under a set bit. Zero for a long one."""
    above = ONE << np.uint64(8 * length & 63)
    code = int(np.int64(word_at(text, start) & (above - ONE) | above))
    return code if length <= _LONGEST_CODE else 0
