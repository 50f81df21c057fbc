"""Baskets made ready for negFIN: only their frequent items, ranked from the rarest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.dialect import Flags, Ints, Longs, kernel

Numbers = NDArray[np.uint32]  # unsigned, so that indexing by one needs no test for a negative

STRIDE = 16  # rows are copied in whole strides, which the processor predicts better


class Ranking(NamedTuple):
    """An itemset's *base* is its item of lowest rank. Each base is a piece of work of its own."""

    prefix: Ints  # items that all these baskets hold, and that every itemset starts with
    names: Ints  # by rank. Rank 0 is a blank for the infrequent items
    counts: Longs  # by rank
    rank_of: Numbers  # by item
    first_base: int
    end_base: int


class Occurrences(NamedTuple):
    """The baskets as ranks, and for each rank the rows that hold it."""

    ranks: Numbers  # padded with one stride, so that a copy may overrun the last row
    offsets: Longs
    rows: Numbers
    row_offsets: Longs


def rank_items(
    counts: Longs, min_count: int, prefix: Ints, names: Ints, early: Flags, *, bases_early: bool
) -> Ranking:
    """Rank the `early` items before all others. Either they are the bases, or the others are."""
    frequent = np.flatnonzero(counts >= min_count)
    order = frequent[np.lexsort((counts[frequent], ~early[frequent]))]
    rank_of = np.zeros(len(counts), np.uint32)
    rank_of[order] = np.arange(1, len(order) + 1)
    divide = 1 + int(np.count_nonzero(early[order]))
    bases = (1, divide) if bases_early else (divide, len(order) + 1)
    blank = np.zeros(1, np.int32)
    names, counts = np.concatenate([blank, names[order]]), np.concatenate([blank, counts[order]])
    return Ranking(prefix, names, counts, rank_of, *bases)


def find_occurrences(items: Numbers, offsets: Longs, ranking: Ranking) -> Occurrences:
    row_offsets = np.concatenate([[0], np.cumsum(ranking.counts)])
    size = row_offsets[-1]
    ranks, rows = np.empty(size + STRIDE, np.uint32), np.empty(size, np.uint32)
    occurrences = Occurrences(ranks, np.zeros(len(offsets), np.int64), rows, row_offsets)
    _fill_occurrences(occurrences, items, offsets, ranking.rank_of, row_offsets.copy())
    return occurrences


@kernel
def count_items(items: Numbers, limit: int) -> Longs:
    counts = np.zeros(limit, np.int64)
    for item in items:
        counts[item] += 1
    return counts


@kernel
def _fill_occurrences(
    occurrences: Occurrences, items: Numbers, offsets: Longs, rank_of: Numbers, cursors: Longs
) -> None:
    ranks, ends, rows = occurrences.ranks, occurrences.offsets, occurrences.rows
    end = 0
    for row in range(len(offsets) - 1):
        start = end
        for index in range(offsets[row], offsets[row + 1]):
            rank = ranks[np.uint64(end)] = rank_of[items[np.uint64(index)]]
            end += rank != 0
        ends[row + 1] = end
        for index in range(start, end):
            rank = ranks[np.uint64(index)]
            rows[np.uint64(cursors[rank])] = row
            cursors[rank] += 1
