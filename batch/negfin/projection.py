"""A base's projected database: the rows that hold it, as a BMC-tree over their frequent items.

Its codes then stay short, however many frequent items there are in all. Such rows seldom repeat,
so each is a node of its own.
"""

import numpy as np
from numpy.typing import NDArray

from batch.negfin.bmc_tree import BMCTree, blank_tree
from batch.negfin.ranking import AHEAD, Numbers, Occurrences
from stream_miner.jit.bits import bit, words_for
from stream_miner.jit.blocks import prefetch
from stream_miner.jit.dialect import Ints, Longs, Words, grown, hot, subroutine
from stream_miner.jit.structs import struct

PairCounts = NDArray[np.uint16]

_MOST_PAIRS = 1 << 22
_MOST_ROWS_FOR_PAIRS = 2**16 - 1


@struct
class BaseProjection:
    """The rows of the base at hand, after the fields of `Occurrences` that they are read from."""

    ranks: Numbers
    offsets: Longs
    all_rows: Numbers
    row_offsets: Longs

    rows: int
    entries: Words  # `node << 32 | rank`, for each item of each row
    size: int
    frequent: Numbers  # ranks, in no order
    counts: Numbers  # of those
    by_rank: Numbers  # scratch space for counts or columns; all zero between uses
    pairs: PairCounts  # each candidate's count with each column; or empty


@subroutine
def new_projection(occurrences: Occurrences, ranks: int) -> BaseProjection:
    projection = BaseProjection()
    projection.ranks, projection.offsets = occurrences.ranks, occurrences.offsets
    projection.all_rows, projection.row_offsets = occurrences.rows, occurrences.row_offsets
    projection.counts = np.zeros(ranks, np.uint32)
    projection.frequent = np.zeros(ranks, np.uint32)
    projection.by_rank = np.zeros(ranks, np.uint32)
    return projection


@subroutine
def project(projection: BaseProjection, base: int, lowest: int, min_count: int) -> int:
    """Read and count the ranks from `lowest` up in a base's rows. Returns how many are frequent."""
    projection.rows = projection.size = 0
    while not _gather(projection, base, lowest):
        projection.entries = grown(projection.entries, 1 << 12)
    return _count(projection, min_count)


@subroutine
def tree_of(projection: BaseProjection, chosen: Longs, earlier: int, names: Ints) -> BMCTree:
    """The tree with a column for each `count << 32 | rank`. The first few are not candidates."""
    rows, columns, column_of = projection.rows, len(chosen) + 1, projection.by_rank
    tree = blank_tree(np.zeros(columns, np.int32), np.zeros(columns, np.int64), words_for(rows))
    candidate_ones = 0
    for index in range(len(chosen)):
        rank, count = np.uint32(chosen[index]), chosen[index] >> 32
        column_of[rank] = index + 1
        tree.names[index + 1], tree.counts[index + 1] = names[rank], count
        candidate_ones += count * (index >= earlier)
    _fill(tree, projection)
    for index in range(len(chosen)):
        column_of[np.uint32(chosen[index])] = 0

    # Where rows are short, counting each one's pairs costs less than testing all pairs of columns.
    pairs = (len(chosen) - earlier) * columns
    pairs_in_rows = candidate_ones * (projection.size // rows + 1)
    worth = 2 * (pairs_in_rows + 32 * rows) < pairs * (tree.words + 8)  # in words read
    worth &= (pairs <= _MOST_PAIRS) & (rows <= _MOST_ROWS_FOR_PAIRS)
    projection.pairs = np.zeros(pairs if worth else 0, np.uint16)
    if worth:
        _count_pairs(projection, earlier + 1, columns)
    return tree


@hot
def _gather(projection: BaseProjection, base: int, lowest: int) -> bool:
    """Copy rows while there is room. Returns whether all are done."""
    rows, ranks, offsets = projection.all_rows, projection.ranks, projection.offsets
    entries, node, size = projection.entries, projection.rows, projection.size
    position, end = projection.row_offsets[base] + node, projection.row_offsets[base + 1]
    while position < end:
        if position + 2 * AHEAD < len(rows):
            prefetch(offsets, rows[np.uint64(position + 2 * AHEAD)])
            upcoming = offsets[rows[np.uint64(position + AHEAD)]]
            prefetch(ranks, upcoming)
            prefetch(ranks, upcoming + 16)
        row = rows[np.uint64(position)]
        index, stop = offsets[row], offsets[np.uint64(row + 1)]
        if size + stop - index > len(entries):
            break
        while index < stop:
            rank = ranks[np.uint64(index)]
            entries[np.uint64(size)] = node << 32 | rank
            size, index = size + (rank >= lowest), index + 1
        position, node = position + 1, node + 1
    projection.rows, projection.size = node, size
    return bool(position == end)


@hot
def _count(projection: BaseProjection, min_count: int) -> int:
    """Note the frequent ranks and their counts. Returns how many there are."""
    tally, frequent, entries = projection.by_rank, projection.frequent, projection.entries
    found = 0
    for index in range(projection.size):
        rank = np.uint32(entries[np.uint64(index)])
        tally[rank] += 1
        if tally[rank] == min_count:
            frequent[np.uint64(found)] = rank
            found += 1
    for index in range(found):
        projection.counts[np.uint64(index)] = tally[frequent[np.uint64(index)]]
    if len(tally) < 16 * projection.size:  # clear whichever way is shorter
        for index in range(len(tally)):
            tally[np.uint64(index)] = 0
    else:
        for index in range(projection.size):
            tally[np.uint32(entries[np.uint64(index)])] = 0
    return found


@hot
def _fill(tree: BMCTree, projection: BaseProjection) -> None:
    """Replace each entry's rank by its column, drop those that have none, and set their bits."""
    entries, column_of = projection.entries, projection.by_rank
    columns, words = tree.columns, np.uint64(tree.words)
    size = 0
    for index in range(projection.size):
        entry = entries[np.uint64(index)]
        column = column_of[np.uint32(entry)]
        entries[np.uint64(size)] = entry - np.uint32(entry) + column
        size += column != 0
    projection.size = size
    for index in range(size):
        entry = entries[np.uint64(index)]
        node = int(np.int64(entry)) >> 32
        columns[np.uint32(entry) * words + np.uint64(node >> 6)] |= bit(node)


@hot
def _count_pairs(projection: BaseProjection, first_candidate: int, columns: int) -> None:
    """Count each candidate of each row with each of that row's items."""
    pairs, entries, size = projection.pairs, projection.entries, projection.size
    lines = projection.counts  # where each candidate's counts start. Its old values are spent
    start = end = 0
    while start < size:
        node, candidates = np.int64(entries[np.uint64(start)]) >> 32, 0
        while end < size and np.int64(entries[np.uint64(end)]) >> 32 == node:
            candidate = int(np.int64(np.uint32(entries[np.uint64(end)]))) - first_candidate
            lines[np.uint64(candidates)] = candidate * columns
            candidates, end = candidates + (candidate >= 0), end + 1
        for candidate in range(candidates):
            line, index = lines[np.uint64(candidate)], start
            while index < end:
                pairs[line + np.uint32(entries[np.uint64(index)])] += 1
                index += 1
        start = end
