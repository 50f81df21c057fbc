"""Baskets made ready for negFIN: only their frequent items, ranked from the rarest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.blocks import prefetch
from stream_miner.jit.dialect import Flags, Ints, Longs, kernel

Numbers = NDArray[np.uint32]  # unsigned, so that indexing by one needs no test for a negative

AHEAD = 8  # rows lie far apart, so they are fetched this many before they are needed


class Ranking(NamedTuple):
    """An itemset's *base* is its item of lowest rank. Each base is a piece of work of its own."""

    prefix: Ints  # items that all these baskets hold, and that every itemset starts with
    names: Ints  # by rank. Rank 0 is a blank for the infrequent items
    counts: Longs  # by rank
    rank_of: Numbers  # by item
    first_base: int
    end_base: int


class Occurrences(NamedTuple):
    """The baskets as ranks, and for each rank the rows that hold it.

    Those are in order of length, so that the processor can guess where a loop over a row ends.
    """

    ranks: Numbers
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
    ranks, rows = np.empty(row_offsets[-1] + 1, np.uint32), np.empty(row_offsets[-1], np.uint32)
    ends = np.zeros(len(offsets), np.int64)
    _keep_frequent(items, offsets, ranking.rank_of, ranks, ends)
    by_length = np.argsort(np.minimum(np.diff(ends), 255).astype(np.uint8), kind="stable")
    _deliver(ranks, ends, by_length, rows, row_offsets.copy())
    return Occurrences(ranks, ends, rows, row_offsets)


def count_items(items: Numbers, limit: int) -> Longs:
    counts = np.zeros(limit, np.int64)
    _add_counts(items, counts)
    return counts


@kernel
def _add_counts(items: Numbers, counts: Longs) -> None:
    for index in range(len(items)):
        counts[items[np.uint64(index)]] += 1


@kernel
def _keep_frequent(
    items: Numbers, offsets: Longs, rank_of: Numbers, ranks: Numbers, ends: Longs
) -> None:
    end = 0
    for row in range(1, len(offsets)):
        for index in range(offsets[np.uint64(row - 1)], offsets[np.uint64(row)]):
            rank = ranks[np.uint64(end)] = rank_of[items[np.uint64(index)]]
            end += rank != 0
        ends[np.uint64(row)] = end


@kernel
def _deliver(ranks: Numbers, offsets: Longs, order: Longs, rows: Numbers, cursors: Longs) -> None:
    """Append each row, in the given order, to the list of each of its ranks."""
    for position in range(len(order)):
        if position + AHEAD < len(order):
            prefetch(ranks, offsets[np.uint64(order[np.uint64(position + AHEAD)])])
        row = order[np.uint64(position)]
        for index in range(offsets[np.uint64(row)], offsets[np.uint64(row + 1)]):
            rank = ranks[np.uint64(index)]
            rows[np.uint64(cursors[rank])] = row
            cursors[rank] += 1
