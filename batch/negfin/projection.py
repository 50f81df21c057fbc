"""A base's projected database: the rows that hold it, as a BMC-tree over their frequent items.

Its codes then stay short, however many frequent items there are in all.
"""

import numpy as np

from batch.negfin.bmc_tree import BMCTree, build_tree, build_unmerged_tree
from batch.negfin.ranking import STRIDE, Numbers, Occurrences
from stream_miner.jit.blocks import prefetch
from stream_miner.jit.dialect import Ints, Words, grown, hot, subroutine
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.structs import struct

_AHEAD = 8  # rows lie far apart, so they are fetched before they are needed
_WORTH_MERGING = 4096  # rows


@struct
class BaseProjection:
    """The rows of the base at hand."""

    rows: Numbers
    entries: Words  # `position in rows << 32 | rank`, for each item of each row
    size: int
    frequent: Numbers  # ranks, in no order
    counts: Numbers  # of those
    by_rank: Numbers  # scratch space for counts or columns; all zero between uses


@subroutine
def new_projection(ranks: int) -> BaseProjection:
    projection = BaseProjection()
    projection.counts = np.zeros(ranks, np.uint32)
    projection.frequent = np.zeros(ranks, np.uint32)
    projection.by_rank = np.zeros(ranks, np.uint32)
    return projection


@subroutine
def project(
    projection: BaseProjection, occurrences: Occurrences, base: int, min_count: int
) -> Numbers:
    """Read and count a base's rows. Returns the ranks that are frequent in them."""
    projection.rows = occurrences.rows[
        occurrences.row_offsets[base] : occurrences.row_offsets[base + 1]
    ]
    projection.size = 0
    done = _gather(projection, occurrences, 0)
    while done < len(projection.rows):
        projection.entries = grown(projection.entries, 1 << 12)
        done = _gather(projection, occurrences, done)
    return projection.frequent[: _count(projection, min_count)]


@subroutine
def tree_of(
    projection: BaseProjection, occurrences: Occurrences, ranks: Numbers, names: Ints, dense: bool
) -> BMCTree:
    """The tree over some of the frequent ranks, whose columns keep the ranks' order."""
    sort_range(ranks, 0, len(ranks))
    rows, column_of = projection.rows, projection.by_rank
    column_names = np.zeros(len(ranks) + 1, np.int32)
    for index, rank in enumerate(ranks):
        column_of[rank], column_names[index + 1] = index + 1, names[rank]
    if dense and len(rows) >= _WORTH_MERGING:
        tree = build_tree(occurrences.ranks, occurrences.offsets, rows, column_of, column_names)
    else:
        entries = projection.entries[: _recode(projection.entries[: projection.size], column_of)]
        tree = build_unmerged_tree(entries, len(rows), column_names)
    for rank in ranks:
        column_of[rank] = 0
    return tree


@hot
def _gather(projection: BaseProjection, occurrences: Occurrences, first: int) -> int:
    """Copy rows while there is room. Returns how many are done."""
    rows, entries, size = projection.rows, projection.entries, projection.size
    ranks, offsets = occurrences.ranks, occurrences.offsets
    position = first
    while position < len(rows):
        if position + 2 * _AHEAD < len(rows):
            prefetch(offsets, rows[np.uint64(position + 2 * _AHEAD)])
            upcoming = offsets[rows[np.uint64(position + _AHEAD)]]
            prefetch(ranks, upcoming)
            prefetch(ranks, upcoming + STRIDE)
        row = rows[np.uint64(position)]
        start, length = offsets[row], offsets[np.uint64(row + 1)] - offsets[row]
        if size + length + STRIDE > len(entries):
            break
        copied = 0
        while copied < length:
            for index in range(STRIDE):
                rank = ranks[np.uint64(start + copied) + np.uint64(index)]
                entries[np.uint64(size + copied) + np.uint64(index)] = position << 32 | rank
            copied += STRIDE
        size += length
        position += 1
    projection.size = size
    return position


@hot
def _count(projection: BaseProjection, min_count: int) -> int:
    """Note the frequent ranks and their counts. Returns how many there are."""
    tally, frequent = projection.by_rank, projection.frequent
    entries = projection.entries[: projection.size]
    found = 0
    for entry in entries:
        rank = np.uint32(entry)
        tally[rank] += 1
        if tally[rank] == min_count:
            frequent[found] = rank
            found += 1
    for index in range(found):
        projection.counts[index] = tally[frequent[index]]
    if len(tally) < 16 * len(entries):  # clear whichever way is shorter
        for index in range(len(tally)):
            tally[index] = 0
    else:
        for entry in entries:
            tally[np.uint32(entry)] = 0
    return found


@hot
def _recode(entries: Words, column_of: Numbers) -> int:
    """Replace each rank by its column, and drop those that have none. Returns the new size."""
    size = 0
    for entry in entries:
        rank = np.uint32(entry)
        entries[np.uint64(size)] = entry - rank + column_of[rank]
        size += column_of[rank] != 0
    return size
