"""One thread's share of a search: it claims bases one by one, and walks each in a BMC-tree.

A *base* is a frequent item, and stands for the itemsets in which it is the rarest item.
Dense baskets share one tree, where a base is one column. Otherwise each base gets a tree of its
own, and a walk starts from each of its candidates' columns.
"""

from typing import NamedTuple

import numpy as np

from batch.negfin.bmc_tree import BMCTree
from batch.negfin.families import ALL, CLOSED, Constraints, Findings, is_full, new_findings, record
from batch.negfin.levels import DONE, Walk, begin, enter, has_room, make_room, new_walk
from batch.negfin.projection import BaseProjection, new_projection, project, tree_of
from batch.negfin.ranking import Occurrences, Ranking
from batch.negfin.walk import resume
from stream_miner.jit.blocks import claim
from stream_miner.jit.dialect import Flags, Ints, Longs, hot, inline, kernel, subroutine
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.structs import struct

_ROW_COST, _ITEM_COST = 200, 40  # of reading them into a tree, in the walk's unit of budget
_WORTH_MERGING = 4096  # rows


class SearchJob(NamedTuple):
    """What the threads of one search share. They write to different bases' elements."""

    constraints: Constraints
    ranking: Ranking
    occurrences: Occurrences  # of all baskets; without rows if they share a tree
    largest_tree: int  # in bits. A base whose tree is larger, and is sparse, is deferred
    next_base: Longs
    itemsets: Longs  # found so far, by base
    items: Longs
    deferred: Flags  # bases whose longer itemsets are left to a search of their own


@struct
class Searcher:
    """One thread's state. It starts with what it needs of the job."""

    constraints: Constraints
    names: Ints
    prefix: int  # its length
    end_base: int
    largest_tree: int
    next_base: Longs
    itemsets: Longs
    items: Longs
    deferred: Flags

    walk: Walk
    findings: Findings
    projection: BaseProjection
    first_column: int  # the walks of the base at hand start from these
    next_column: int
    end_column: int


@kernel
def new_searcher(job: SearchJob, huge: Ints) -> Searcher:
    searcher, ranking, ranks = Searcher(), job.ranking, len(job.ranking.names)
    searcher.constraints, searcher.largest_tree = job.constraints, job.largest_tree
    searcher.names, searcher.prefix = ranking.names, len(ranking.prefix)
    searcher.next_base, searcher.end_base = job.next_base, ranking.end_base
    searcher.itemsets, searcher.items, searcher.deferred = job.itemsets, job.items, job.deferred
    searcher.walk = new_walk(ranks)
    searcher.findings = new_findings(ranking.prefix, ranks, huge)
    searcher.projection = new_projection(job.occurrences, ranks)
    return searcher


@kernel
def advance(
    searcher: Searcher, shared: BMCTree, log: Ints, listing: bool, budget: int
) -> tuple[bool, int, int, int, int]:
    """Search until the budget is spent or the log is full. Each call writes from the log's start.

    Returns whether no base is left, the itemsets and items found, and how much of the log and of
    `huge` is written.
    """
    walk, findings, projection = searcher.walk, searcher.findings, searcher.projection
    findings.log, findings.listing = log, listing
    findings.kept = findings.logged = findings.huge_used = 0
    finished, itemsets, items = False, 0, 0
    while budget > 0 and not is_full(findings):
        if walk.depth != DONE and not has_room(walk):
            make_room(walk)
        elif walk.depth != DONE or searcher.next_column < searcher.end_column:
            budget = _walk_columns(searcher, searcher.constraints, budget)
        else:
            base = claim(searcher.next_base)
            if base >= searcher.end_base:
                finished = True
                break
            findings.base = base
            if shared.words:
                enter(walk, shared, searcher.prefix, searcher.prefix)
                searcher.next_column, searcher.end_column = base, base + 1
            else:
                _enter_own_tree(searcher, base)
                budget -= _ROW_COST * projection.rows + _ITEM_COST * projection.size
        searcher.itemsets[findings.base] += findings.itemsets
        searcher.items[findings.base] += findings.items
        itemsets, items = itemsets + findings.itemsets, items + findings.items
        findings.itemsets = findings.items = 0
    return finished, itemsets, items, findings.logged, findings.huge_used


@hot
def _walk_columns(searcher: Searcher, constraints: Constraints, budget: int) -> int:
    """Walk from one column after another, until none is left or the walk pauses."""
    while True:
        budget = resume(searcher.walk, searcher.findings, constraints, budget)
        if searcher.walk.depth != DONE or searcher.next_column == searcher.end_column:
            return budget
        _begin_at(searcher, searcher.next_column, constraints)
        searcher.next_column += 1


@inline
def _begin_at(searcher: Searcher, column: int, constraints: Constraints) -> None:
    """List the columns as the walk's first level, less any known to be rare with this one."""
    walk, pairs = searcher.walk, searcher.projection.pairs
    extensions, columns = walk.extensions, len(walk.tree.names)
    row = (column - searcher.first_column) * columns
    position = end = 0
    for other in range(column if constraints.kind == ALL else 1, columns):
        if not len(pairs) or pairs[np.uint64(row + other)] >= constraints.min_count:
            extensions[np.uint64(end)] = walk.tree.counts[np.uint64(other)] << 32 | other
            position += other < column
            end += 1
    begin(walk, position, end)


@subroutine
def _enter_own_tree(searcher: Searcher, base: int) -> None:
    """Record a base, and build its tree if there is more to find and it is not deferred."""
    constraints, projection, findings = searcher.constraints, searcher.projection, searcher.findings
    kind, names, prefix = constraints.kind, searcher.names, searcher.prefix
    lowest = base + 1 if kind == ALL else 0  # earlier items only tell what is closed or maximal
    frequent = project(projection, base, lowest, constraints.min_count)
    rows = projection.rows
    findings.path[prefix], findings.kept = names[base], min(findings.kept, prefix)

    # Earlier items gather before the middle, and candidates after it.
    chosen, start, end = searcher.walk.extensions, frequent, frequent
    length, ones = prefix + 1, 0
    for index in range(frequent):
        rank = int(np.int64(projection.frequent[np.uint64(index)]))
        count = int(np.int64(projection.counts[np.uint64(index)]))
        if rank > base and count == rows:
            findings.path[length] = ~names[rank] if kind == ALL else names[rank]
            length += 1
        elif rank > base:
            chosen[end] = count << 32 | rank
            end, ones = end + 1, ones + count
        elif rank < base:
            if count == rows:
                return  # nothing under this base is closed
            chosen[start - 1] = count << 32 | rank
            start, ones = start - 1, ones + count

    required = prefix + 1 if kind == ALL else length
    extensible = end > frequent and required < constraints.max_length
    if extensible and _needs_a_search(
        searcher.largest_tree, rows, end - start, end - frequent, ones
    ):
        searcher.deferred[base], extensible = True, False
        if required > prefix + 1:
            return  # not closed without its promoted items, which the deferred search adds
        length = required
    if kind in (ALL, CLOSED) or start == end:
        record(findings, constraints, length, length - required, rows)
    if extensible:
        sort_range(chosen, frequent, end)
        tree = tree_of(projection, chosen[start:end], frequent - start, names)
        enter(searcher.walk, tree, length, required)
        searcher.first_column = searcher.next_column = frequent - start + 1
        searcher.end_column = len(tree.names)


@inline
def _needs_a_search(largest_tree: int, rows: int, columns: int, candidates: int, ones: int) -> bool:
    """Whether a tree would be huge and sparse, or so dense that its nodes should be merged."""
    bits = rows * columns
    dense = bits <= 4 * ones and rows >= _WORTH_MERGING and candidates > 12
    return not largest_tree or dense or bits > max(largest_tree, 64 * ones)
