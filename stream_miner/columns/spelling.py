"""Spells itemsets out in bulk, as JSON or as tuples, by joining pieces that were made once."""

import pickle
from itertools import accumulate
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.columns.alphabet import SortedRuns
from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Bytes, Ints, Longs, inline, kernel

_CHUNK = 8  # bytes that are copied as one


class Pieces(NamedTuple):
    """Piece `n` is `text[offsets[n]:offsets[n + 1]]`. A spare chunk follows the last."""

    text: Bytes
    offsets: Longs
    longest: int

    @staticmethod
    def of(pieces: list[bytes]) -> "Pieces":
        lengths = list(map(len, pieces))
        offsets = np.fromiter(accumulate(lengths, initial=0), np.int64, len(pieces) + 1)
        text = np.frombuffer(bytearray().join([*pieces, bytes(_CHUNK)]), np.uint8)
        return Pieces(text, offsets, max(lengths, default=0))


class JsonSpeller:
    """Writes a line of `items`, `count` and `support` for each itemset."""

    def __init__(self, words: list[str], baskets: int) -> None:
        quoted = (msgspec.json.encode(word) + b"," for word in words)
        self._words, self._baskets = Pieces.of([*quoted, b'{"items":[']), max(baskets, 1)

    def lines(self, runs: SortedRuns, counts: Longs) -> memoryview:
        # Equal counts mostly stand together, and sorting only the first of each saves much time.
        firsts = np.flatnonzero(np.diff(counts, prepend=-1))
        distinct, which = np.unique(counts[firsts], return_inverse=True)
        ending_of = np.repeat(which, np.diff(firsts, append=len(counts)))
        supports = msgspec.json.encode((distinct / self._baskets).tolist())[1:-1].split(b",")
        numbers = zip(distinct.tolist(), supports, strict=True)
        endings = Pieces.of([b'],"count":%d,"support":%b}\n' % each for each in numbers])
        return _joined(runs, self._words, len(b","), endings, ending_of)


_END_OF_TUPLE = Pieces.of([pickle.TUPLE])


class TupleSpeller:
    """Makes a tuple of words for each itemset.

    Of the loops in C that Python offers, the unpickler's makes tuples of shared strings the
    fastest. So this writes a pickle that stores each word once, and then only refers to it.
    """

    def __init__(self, words: list[str]) -> None:
        self._start = b"".join(
            pickle.BINUNICODE + len(utf8).to_bytes(4, "little") + utf8 + pickle.MEMOIZE
            for utf8 in map(str.encode, words)
        )
        fetches = (pickle.LONG_BINGET + place.to_bytes(4, "little") for place in range(len(words)))
        self._words = Pieces.of([*fetches, pickle.MARK])

    def tuples(self, runs: SortedRuns) -> list[tuple[str, ...]]:
        each = _joined(runs, self._words, 0, _END_OF_TUPLE, np.zeros_like(runs.offsets))
        pickled = b"".join([self._start, pickle.MARK, each, pickle.LIST, pickle.STOP])
        tuples: list[tuple[str, ...]] = pickle.loads(pickled)
        return tuples


def _joined(
    runs: SortedRuns, words: Pieces, separator: int, endings: Pieces, ending_of: Longs
) -> memoryview:
    """For each run: the last of `words`, its own words less the final separator, and its ending."""
    rows = len(runs.offsets) - 1
    room = (len(runs.places) + rows) * words.longest + rows * endings.longest + _CHUNK
    text = np.empty(room, np.uint8)
    size = _join(
        text, *runs, words.text, words.offsets, separator, endings.text, endings.offsets, ending_of
    )
    return text[:size].data


@kernel
def _join(
    text: Bytes,
    places: Ints,
    offsets: Longs,
    words: Bytes,
    word_offsets: Longs,
    separator: int,
    endings: Bytes,
    ending_offsets: Longs,
    ending_of: Longs,
) -> int:
    at = index = 0
    for row in range(len(offsets) - 1):
        at = _put_piece(text, at, words, word_offsets, len(word_offsets) - 2)
        cut = separator * (index < offsets[np.uint64(row + 1)])
        while index < offsets[np.uint64(row + 1)]:
            at = _put_piece(text, at, words, word_offsets, places[np.uint64(index)])
            index += 1
        at = _put_piece(text, at - cut, endings, ending_offsets, ending_of[np.uint64(row)])
    return at


@inline
def _put_piece(text: Bytes, at: int, pieces: Bytes, offsets: Longs, piece: int) -> int:
    """Copy whole chunks, each of which becomes one load and one store. Returns the new end."""
    start, end = offsets[np.uint64(piece)], offsets[np.uint64(piece + 1)]
    while start < end:
        chunk = ZERO
        for byte in range(_CHUNK):
            chunk |= np.uint64(pieces[np.uint64(start + byte)]) << np.uint64(8 * byte)
        for byte in range(_CHUNK):
            text[np.uint64(at + byte)] = np.uint8(chunk >> np.uint64(8 * byte))
        start, at = start + _CHUNK, at + _CHUNK
    return int(at - (start - end))
