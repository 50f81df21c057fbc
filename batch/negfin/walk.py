"""negFIN's walk of the set-enumeration tree under one base.

The NegNodeset of an extension is the itemset's nodes that lack the new item, and the extension's
count is the itemset's less theirs. An item whose NegNodeset is empty is promoted, not searched.
Unlike the paper's, a NegNodeset is only counted, never stored: each level keeps the Nodeset itself.

Each level of the walk lists its frequent extensions, rarest first. Those after the current one
are its candidates. Those before it were searched already, and tell closed and maximal itemsets
apart: if one has an empty NegNodeset, nothing below is closed, and if one is frequent, this itemset
is not maximal. The walk keeps its own stack, so that it can pause and go on.
"""

import numpy as np

from batch.negfin.bmc_tree import BMCTree
from batch.negfin.families import ALL, MAXIMAL, Constraints, Findings, is_full, record
from stream_miner.jit.bits import ALL as ALL_BITS
from stream_miner.jit.blocks import intersect, new_blocks, weigh_lacking
from stream_miner.jit.dialect import Longs, Words, grown, hot, inline, subroutine
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.structs import struct

DONE = -1

_COLUMN = 2**32 - 1  # an extension is `count << 32 | column`, and so sorts by count
_TEST_OVERHEAD = 32  # the fixed cost of counting a NegNodeset, in words read


@struct
class Walk:
    tree: BMCTree
    depth: int  # or DONE
    extensions: Longs  # of level `n`, from `starts[n]` to `starts[n + 1]`
    starts: Longs
    nexts: Longs  # the extension that each level tries next
    stops: Longs
    lengths: Longs  # of each level's path
    nodesets: Words  # of each level's path, one after another


@subroutine
def new_walk(most_columns: int) -> Walk:
    walk = Walk()
    walk.depth = DONE
    walk.starts = np.empty(most_columns + 2, np.int64)
    walk.nexts = np.empty(most_columns + 1, np.int64)
    walk.stops = np.empty(most_columns + 1, np.int64)
    walk.lengths = np.empty(most_columns + 1, np.int64)
    walk.extensions = np.empty(2 * most_columns, np.int64)
    return walk


@subroutine
def begin(walk: Walk, tree: BMCTree, base_column: int, count: int, prefix_length: int) -> None:
    """Start a walk. Its first level tries the base, and no other extension."""
    walk.tree, walk.depth = tree, 0
    for column in range(1, len(tree.names)):
        walk.extensions[column - 1] = count << 32 | column
    walk.starts[0], walk.starts[1] = 0, len(tree.names) - 1
    walk.nexts[0], walk.stops[0], walk.lengths[0] = base_column - 1, base_column, prefix_length
    make_room(walk)
    for word in range(tree.words):
        walk.nodesets[word] = ALL_BITS


@subroutine
def make_room(walk: Walk) -> None:
    """Let the walk go at least one level deeper."""
    end = walk.starts[walk.depth + 1]
    if 2 * end > len(walk.extensions):
        walk.extensions = grown(walk.extensions, 2 * end)
    if (walk.depth + 2) * walk.tree.words > len(walk.nodesets):
        nodesets = new_blocks((2 * walk.depth + 8) * walk.tree.words)
        for index, word in enumerate(walk.nodesets):
            nodesets[index] = word
        walk.nodesets = nodesets


@hot
def resume(walk: Walk, findings: Findings, constraints: Constraints, budget: int) -> int:
    """Walk until done, or out of room or budget. Returns what is left of the budget."""
    starts, nexts, stops, lengths = walk.starts, walk.nexts, walk.stops, walk.lengths
    extensions, nodesets, path = walk.extensions, walk.nodesets, findings.path
    names, columns, shifts = walk.tree.names, walk.tree.columns, walk.tree.shifts
    depth, words = walk.depth, walk.tree.words
    while depth != DONE:
        level = np.uint64(depth)
        position = nexts[level]
        if position >= stops[level]:
            depth -= 1
            continue
        start, end = starts[level], starts[np.uint64(depth + 1)]
        cramped = (2 * end > len(extensions)) | ((depth + 2) * words > len(nodesets))
        if cramped | (budget <= 0) | is_full(findings):
            break
        nexts[level] += 1

        count, column = extensions[np.uint64(position)] >> 32, _column(extensions, position)
        length = lengths[level]
        findings.kept = min(findings.kept, length)
        path[np.uint64(length)] = names[column]
        length += 1
        required = lengths[0] + depth + 1
        nodeset = (nodesets, (depth + 1) * words)
        intersect(nodeset, (nodesets, depth * words), (columns, np.int64(column) * words), words)
        budget -= (end - start) * (words + _TEST_OVERHEAD)

        # The extensions that were searched before: keep those that are still frequent.
        top, covered = end, False
        for other in range(
            position - 1, position - 1 if constraints.kind == ALL else start - 1, -1
        ):
            column = _column(extensions, other)
            lost = _neg_nodeset_count(nodeset, columns, column, shifts, words)
            if lost == 0:
                covered = True
                break
            extensions[np.uint64(top)] = column
            top += count - lost >= constraints.min_count
        if covered:
            continue

        # The candidates: promote, keep or drop each. To be branch-free, it always writes.
        first, all_lost = top, 0
        for other in range(position + 1, end):
            column = _column(extensions, other)
            lost = _neg_nodeset_count(nodeset, columns, column, shifts, words)
            path[np.uint64(length)] = ~names[column] if constraints.kind == ALL else names[column]
            length += lost == 0
            extensions[np.uint64(top)] = (count - lost) << 32 | np.int64(column)
            frequent = (lost != 0) & (count - lost >= constraints.min_count)
            top += frequent
            all_lost += frequent * lost

        together = count - all_lost >= constraints.min_count  # all candidates at once are frequent
        if constraints.kind == ALL:
            if together and not findings.listing:  # count them as if promoted
                length, top = length + top - first, first
            record(findings, constraints, length, length - required, count)
            shortest = required
        else:
            if constraints.kind != MAXIMAL or top == end:
                record(findings, constraints, length, 0, count)
            shortest = length

        if (
            top > first
            and shortest < constraints.max_length
            and length + top - first >= constraints.min_length
        ):
            sort_range(extensions, first, top)
            depth += 1
            level = np.uint64(depth)
            starts[np.uint64(depth + 1)], nexts[level], lengths[level] = top, first, length
            stops[level] = first + 1 if constraints.kind == MAXIMAL and together else top
    walk.depth = depth
    return budget


@inline
def _column(extensions: Longs, position: int) -> np.uint64:
    return np.uint64(extensions[np.uint64(position)] & _COLUMN)


@inline
def _neg_nodeset_count(
    nodeset: tuple[Words, int], columns: Words, column: np.uint64, shifts: Words, words: int
) -> int:
    """How many baskets of a Nodeset lack an item."""
    return weigh_lacking(nodeset, (columns, np.int64(column) * words), (shifts, 0), words)
