"""Itemsets with their counts: the result of both miners, kept in arrays until it is iterated."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_miner.arrays.bits import ZERO, mix
from stream_miner.arrays.jit import Ints, Longs, Words, inline, kernel
from stream_miner.arrays.texts import Texts, take_runs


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
    transactions: int  # how many were mined: support is count / transactions

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Itemset]:
        names = self.names.to_list()
        items = [names[item] for item in self.items.tolist()]
        runs = pairwise(self.offsets.tolist())
        for (start, end), count in zip(runs, self.counts.tolist(), strict=True):
            yield Itemset(tuple(sorted(items[start:end])), count)

    def take(self, rows: Ints | Longs) -> "Itemsets":
        rows = np.ascontiguousarray(rows, np.int32)
        items, offsets = take_runs(self.items, self.offsets, rows)  # type: ignore[arg-type]
        return Itemsets(self.names, items, offsets, self.counts[rows], self.transactions)  # type: ignore[arg-type]

    def digest(self) -> int:
        """A 64-bit sum over the itemsets and their counts, whatever their order and numbering."""
        return int(_digest(self.names.hashes(), self.items, self.offsets, self.counts))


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
