"""Itemsets with their counts: the result of both miners, kept in arrays until it is iterated."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from stream_miner.columns.baskets import renumber
from stream_miner.columns.json_lines import json_lines
from stream_miner.columns.json_text import quoted_lists
from stream_miner.columns.texts import Texts, take_runs
from stream_miner.errors import MinerError
from stream_miner.jit.bits import ZERO, mix
from stream_miner.jit.dialect import Floats, Ints, Longs, Words, inline, kernel
from stream_miner.jit.sorting import sort_range

ROWS_AT_ONCE = 1 << 15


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
        pairs = (zip(part.tuples(), part.counts.tolist(), strict=True) for part in self.parts())
        # This is what Itemset() does, without a Python frame for each.
        return map(tuple.__new__, repeat(Itemset), chain.from_iterable(pairs))

    @property
    def supports(self) -> Floats:
        return self.counts / max(self.baskets, 1)

    @property
    def nbytes(self) -> int:
        """The memory of the arrays, apart from the names."""
        return self.items.nbytes + self.offsets.nbytes + self.counts.nbytes

    def parts(self) -> Iterator["Itemsets"]:
        """The same itemsets, few enough at a time that their text is small."""
        for start in range(0, len(self), ROWS_AT_ONCE):
            offsets = self.offsets[start : start + ROWS_AT_ONCE + 1]
            items = self.items[offsets[0] : offsets[-1]]
            counts = self.counts[start : start + ROWS_AT_ONCE]
            yield replace(self, items=items, offsets=offsets - offsets[0], counts=counts)

    def most_frequent_first(self) -> "Itemsets":
        """The same itemsets by falling count, and the shorter first among equals."""
        return self.take(np.lexsort((np.diff(self.offsets), -self.counts)))

    def tuples(self) -> list[tuple[str, ...]]:
        """The items of each itemset, sorted by code point."""
        names, items = self._alphabetical()
        words = tuple(np.array(names.to_list(), object)[items].tolist())
        offsets = self.offsets.tolist()
        return list(map(words.__getitem__, map(slice, offsets, offsets[1:])))

    def quoted_items(self) -> Texts:
        """The items of each itemset as JSON strings between commas, sorted by code point."""
        rows = np.arange(len(self), dtype=np.int32)
        return Texts(*quoted_lists(*self.names, self.items, self.offsets, rows))

    def arrow_items(self) -> Any:
        """The items of each itemset as an Arrow list of strings, sorted by code point."""
        arrow = frame_library("pyarrow")
        names, items = self._alphabetical()
        words = arrow.array(names.to_list(), arrow.large_string()).take(items)
        return arrow.LargeListArray.from_arrays(self.offsets, words)

    def json_lines(self) -> Iterator[memoryview]:
        """A line of `items`, `count` and `support` for each itemset, in chunks of UTF-8."""
        for part in self.parts():
            numbers: dict[str, Any] = {"count": part.counts, "support": part.supports}
            yield json_lines({"items": part.quoted_items()}, numbers)

    def to_arrow(self) -> Any:
        """A pyarrow table of `items`, `count` and `support`."""
        columns = {"items": self.arrow_items(), "count": self.counts, "support": self.supports}
        return frame_library("pyarrow").table(columns)

    def to_pandas(self) -> Any:
        """A frame of `support`, `itemsets` (frozensets) and `count`, as mlxtend expects."""
        pandas = frame_library("pandas")
        sets = pandas.Series(map(frozenset, self.tuples()), dtype=object)
        return pandas.DataFrame({"support": self.supports, "itemsets": sets, "count": self.counts})

    def _alphabetical(self) -> tuple[Texts, Ints]:
        """Only the names in use, in order, and the items renumbered and sorted to match."""
        items = self.items[: self.offsets[-1]].copy()
        used = self.names.take(renumber(items, self.names.size))
        order = np.array(sorted(range(used.size), key=used.to_list().__getitem__), np.int32)
        _sort_runs(items, self.offsets, np.argsort(order))
        return used.take(order), items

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


@kernel
def _sort_runs(items: Ints, offsets: Longs, new_numbers: Longs) -> None:
    for index, item in enumerate(items):
        items[index] = new_numbers[item]
    for row in range(len(offsets) - 1):
        sort_range(items, offsets[row], offsets[row + 1])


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
