"""Itemsets with their counts: the result of both miners, kept in arrays until it is iterated."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from stream_miner.columns.alphabet import Alphabet
from stream_miner.columns.json_text import quoted_lists
from stream_miner.columns.spelling import JsonSpeller, TupleSpeller
from stream_miner.columns.texts import Texts, take_runs
from stream_miner.errors import MinerError
from stream_miner.jit.bits import ZERO, mix
from stream_miner.jit.dialect import Floats, Ints, Longs, Words, inline, kernel

ROWS_AT_ONCE = 1 << 14
_BYTES_AT_ONCE = 1 << 24
_WORTH_KERNELS = 400  # items. With fewer, as in one small change, plain Python is faster


class Itemset(NamedTuple):
    items: tuple[str, ...]  # sorted by code point
    count: int  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Itemsets:
    """Itemset `n` holds the names numbered `items[offsets[n]:offsets[n + 1]]`, in any order."""

    names: Texts = field(repr=False)
    items: Ints = field(repr=False)
    offsets: Longs = field(repr=False)
    counts: Longs
    baskets: int  # how many were mined: support is count / baskets

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Itemset]:
        return chain.from_iterable(self._objects())

    @property
    def supports(self) -> Floats:
        return self.counts / max(self.baskets, 1)

    @property
    def nbytes(self) -> int:
        """The memory of the arrays, apart from the names."""
        return self.items.nbytes + self.offsets.nbytes + self.counts.nbytes

    def frequency_order(self) -> Longs:
        """The rows by falling count, and the shorter first among equals."""
        lengths, rarity = np.diff(self.offsets), self.counts.max(initial=0) - self.counts
        length_bits, row_bits = int(lengths.max(initial=0)).bit_length(), len(self).bit_length()
        if int(rarity.max(initial=0)).bit_length() + length_bits + row_bits > 63:
            return np.lexsort((lengths, rarity))
        keys: Longs = rarity  # sorting numbers is several times as fast as finding their order
        keys <<= length_bits
        keys |= lengths
        keys <<= row_bits
        keys |= np.arange(len(self))
        keys.sort()
        keys &= (1 << row_bits) - 1
        return keys

    def most_frequent_first(self) -> "Itemsets":
        """The same itemsets in `frequency_order`."""
        return self.take(self.frequency_order())

    def row_groups(self, order: Longs | None = None) -> Iterator[Longs]:
        """All rows, or those of an order, few enough at a time that their text is small."""
        longest_name = int(np.diff(self.names.offsets).max(initial=0)) + len('"",')
        longest_text = int(np.diff(self.offsets).max(initial=1)) * longest_name
        step = max(1, min(ROWS_AT_ONCE, _BYTES_AT_ONCE // longest_text))
        size = len(self if order is None else order)
        for start in range(0, size, step):
            end = min(start + step, size)
            yield np.arange(start, end) if order is None else order[start:end]

    def tuples(self) -> list[tuple[str, ...]]:
        """The items of each itemset, sorted by code point."""
        if self.offsets[-1] < _WORTH_KERNELS:
            items = self.items[: self.offsets[-1]].tolist()
            words = list(map({item: self.names.at(item) for item in set(items)}.__getitem__, items))
            spans = pairwise(self.offsets.tolist())
            return [tuple(sorted(words[start:end])) for start, end in spans]
        alphabet = self._alphabet()
        runs = alphabet.sort(self.items, self.offsets, np.arange(len(self)))
        return TupleSpeller(alphabet.words).tuples(runs)

    def quoted_items(self) -> Texts:
        """The items of each itemset as JSON strings between commas, sorted by code point."""
        rows = np.arange(len(self), dtype=np.int32)
        return Texts(*quoted_lists(*self.names, self.items, self.offsets, rows))

    def arrow_items(self) -> Any:
        """The items of each itemset as an Arrow list of strings, sorted by code point."""
        arrow = frame_library("pyarrow")
        alphabet = self._alphabet()
        runs = alphabet.sort(self.items, self.offsets, np.arange(len(self)))
        words = arrow.array(alphabet.words, arrow.large_string()).take(runs.places)
        return arrow.LargeListArray.from_arrays(runs.offsets, words)

    def json_lines(self, *, most_frequent_first: bool = False) -> Iterator[memoryview]:
        """A line of `items`, `count` and `support` for each itemset, in chunks of UTF-8."""
        alphabet = self._alphabet()
        speller = JsonSpeller(alphabet.words, self.baskets)
        for rows in self.row_groups(self.frequency_order() if most_frequent_first else None):
            runs = alphabet.sort(self.items, self.offsets, rows)
            yield speller.lines(runs, self.counts.take(rows))

    def to_arrow(self) -> Any:
        """A pyarrow table of `items`, `count` and `support`."""
        columns = {"items": self.arrow_items(), "count": self.counts, "support": self.supports}
        return frame_library("pyarrow").table(columns)

    def to_pandas(self) -> Any:
        """A frame of `support`, `itemsets` (frozensets) and `count`, as mlxtend expects."""
        pandas = frame_library("pandas")
        sets = pandas.Series(map(frozenset, self.tuples()), dtype=object)
        return pandas.DataFrame({"support": self.supports, "itemsets": sets, "count": self.counts})

    def _alphabet(self) -> Alphabet:
        return Alphabet.of(self.names, self.items[: self.offsets[-1]])

    def _objects(self) -> Iterator[Iterator[Itemset]]:
        alphabet = self._alphabet()
        speller = TupleSpeller(alphabet.words)
        for rows in self.row_groups():
            tuples = speller.tuples(alphabet.sort(self.items, self.offsets, rows))
            pairs = zip(tuples, self.counts.take(rows).tolist(), strict=True)
            # This is what Itemset() does, without a Python frame for each.
            yield map(tuple.__new__, repeat(Itemset), pairs)

    def take(self, rows: Ints | Longs | slice) -> "Itemsets":
        """Some rows, chosen as NumPy would. That also checks them, which the kernel does not."""
        rows = np.ascontiguousarray(np.arange(len(self), dtype=np.int32)[rows])
        items, offsets = take_runs(self.items, self.offsets, rows)
        return Itemsets(self.names, items, offsets, self.counts[rows], self.baskets)

    def digest(self) -> int:
        """A 64-bit sum over the itemsets and their counts, whatever their order and numbering."""
        return int(_digest(self.names.hashes(), self.items, self.offsets, self.counts))


def frame_library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise MinerError(f"this needs {name}: install stream-miner[frames]") from None


@inline
def digest_term(name_hashes: np.uint64, count: int) -> np.uint64:
    """What an itemset adds to a digest, given the sum of its names' hashes. Snapshots store it."""
    return mix(mix(name_hashes) + np.uint64(count))


@kernel
def _digest(hashes: Words, items: Ints, offsets: Longs, counts: Longs) -> np.uint64:
    digest = ZERO
    for row, count in enumerate(counts):
        name_hashes = ZERO
        for item in items[offsets[row] : offsets[row + 1]]:
            name_hashes += hashes[item]
        digest += digest_term(name_hashes, count)
    return digest
