"""Reads the rows that hold one base, to give it a BMC-tree over the items that are frequent there.

Its codes then stay short, however many frequent items there are in all.
"""

import numpy as np

from batch.bmc_tree import BMCTree, plant, plant_unmerged
from batch.ranking import STRIDE, Holders, Numbers
from stream_miner.arrays.jit import Ints, Words, grown, hot, subroutine
from stream_miner.arrays.sorting import sort_range
from stream_miner.arrays.structs import struct

_WORTH_MERGING = 4096  # rows


@struct
class Projection:
    """The rows of the base at hand."""

    rows: Numbers
    entries: Words  # `position in rows << 32 | rank`, for each item of each row
    size: int
    counts: Numbers  # by rank
    frequent: Numbers  # ranks, in no order
    column_of: Numbers  # by rank; all zero between calls


@subroutine
def new_projection(ranks: int) -> Projection:
    projection = Projection()
    projection.counts = np.zeros(ranks, np.uint32)
    projection.frequent = np.zeros(ranks, np.uint32)
    projection.column_of = np.zeros(ranks, np.uint32)
    return projection


@subroutine
def project(projection: Projection, holders: Holders, base: int, min_count: int) -> Numbers:
    """Read and count a base's rows. Returns the ranks that are frequent in them."""
    _forget_counts(projection.counts, projection.entries[: projection.size])
    projection.rows = holders.rows[holders.row_offsets[base] : holders.row_offsets[base + 1]]
    projection.size = 0
    done = _gather(projection, holders, 0)
    while done < len(projection.rows):
        projection.entries = grown(projection.entries, 1 << 12)
        done = _gather(projection, holders, done)
    return projection.frequent[: _count(projection, min_count)]


@subroutine
def tree_of(
    projection: Projection, holders: Holders, ranks: Numbers, names: Ints, dense: bool
) -> BMCTree:
    """The tree over some of the frequent ranks, whose columns keep the ranks' order."""
    sort_range(ranks, 0, len(ranks))
    rows, column_of = projection.rows, projection.column_of
    column_names = np.zeros(len(ranks) + 1, np.int32)
    for index, rank in enumerate(ranks):
        column_of[rank], column_names[index + 1] = index + 1, names[rank]
    if dense and len(rows) >= _WORTH_MERGING:
        tree = plant(holders.ranks, holders.offsets, rows, column_of, column_names)
    else:
        entries = projection.entries[: projection.size]
        tree = plant_unmerged(entries, len(rows), column_of, column_names)
    for rank in ranks:
        column_of[rank] = 0
    return tree


@hot
def _forget_counts(counts: Numbers, entries: Words) -> None:
    if len(counts) < 16 * len(entries):
        for rank in range(len(counts)):
            counts[rank] = 0
    else:
        for entry in entries:
            counts[np.uint32(entry)] = 0


@hot
def _gather(projection: Projection, holders: Holders, first: int) -> int:
    """Copy rows while there is room. Returns how many are done."""
    rows, entries, size = projection.rows, projection.entries, projection.size
    ranks, offsets = holders.ranks, holders.offsets
    position = first
    while position < len(rows):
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
def _count(projection: Projection, min_count: int) -> int:
    counts, frequent = projection.counts, projection.frequent
    found = 0
    for entry in projection.entries[: projection.size]:
        rank = np.uint32(entry)
        counts[rank] += 1
        if counts[rank] == min_count:
            frequent[found] = rank
            found += 1
    return found
