"""One thread's share of a search: it claims bases one by one, and walks each in a BMC-tree.

A *base* is a frequent item, and stands for the itemsets in which it is the rarest item.
Dense baskets share one tree. Otherwise each base gets its own.
"""

from typing import NamedTuple

from batch.negfin.bmc_tree import BMCTree, build_tree
from batch.negfin.families import ALL, CLOSED, Constraints, Findings, is_full, new_findings, record
from batch.negfin.projection import BaseProjection, new_projection, project, tree_of
from batch.negfin.ranking import Numbers, Occurrences, Ranking
from batch.negfin.walk import DONE, Walk, begin, make_room, new_walk, resume
from stream_miner.jit.blocks import claim
from stream_miner.jit.dialect import Flags, Ints, Longs, kernel, subroutine
from stream_miner.jit.structs import struct

_ITEM_COST = 40  # of reading an item into a tree, in the walk's unit of budget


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
    walk: Walk
    findings: Findings
    projection: BaseProjection


@kernel
def advance(
    job: SearchJob, shared: BMCTree, searcher: Searcher, listing: bool, budget: int
) -> tuple[bool, int, int, int, int]:
    """Search until the budget is spent or the log is full.

    Returns whether no base is left, the itemsets and items found, and how much of the log and of
    `huge` is written. It returns no array: numba would turn a pending Ctrl-C into a SystemError.
    """
    walk, findings = searcher.walk, searcher.findings
    findings.listing = listing
    findings.kept = findings.logged = findings.huge_used = 0
    finished, itemsets, items = False, 0, 0
    while budget > 0 and not is_full(findings):
        if walk.depth != DONE:
            make_room(walk)
            budget = resume(walk, findings, job.constraints, budget)
        else:
            base = claim(job.next_base)
            if base >= job.ranking.end_base:
                finished = True
                break
            findings.base = base
            if shared.words:
                begin(walk, shared, base, job.ranking.counts[base], len(job.ranking.prefix))
            else:
                _begin_in_own_tree(job, searcher, base)
                budget -= _ITEM_COST * searcher.projection.size
        job.itemsets[findings.base] += findings.itemsets
        job.items[findings.base] += findings.items
        itemsets, items = itemsets + findings.itemsets, items + findings.items
        findings.itemsets = findings.items = 0
    return finished, itemsets, items, findings.logged, findings.huge_used


@kernel
def new_searcher(prefix: Ints, ranks: int, log: Ints, huge: Ints) -> Searcher:
    searcher = Searcher()
    searcher.walk = new_walk(ranks)
    searcher.findings = new_findings(prefix, ranks, log, huge)
    searcher.projection = new_projection(ranks)
    return searcher


@kernel
def shared_tree(items: Numbers, offsets: Longs, rows: Numbers, ranking: Ranking) -> BMCTree:
    """The tree of these rows over all frequent items. Without rows, it has no words."""
    return build_tree(items, offsets, rows, ranking.rank_of, ranking.names)


@subroutine
def _begin_in_own_tree(job: SearchJob, searcher: Searcher, base: int) -> None:
    """Start a walk under a base, unless the item counts in its rows already give the answer."""
    constraints, projection, length = job.constraints, searcher.projection, len(job.ranking.prefix)
    ranks = project(projection, job.occurrences, base, constraints.min_count)
    rows = len(projection.rows)
    columns = ones = earlier = 0
    promotes = False
    for index, rank in enumerate(ranks):
        if rank >= base or constraints.kind != ALL:
            count = projection.counts[index]
            if count == rows and rank < base:
                return  # nothing under this base is closed
            ranks[columns] = rank
            columns, ones, earlier = columns + 1, ones + count, earlier + (rank < base)
            promotes |= count == rows and rank != base

    extensible = columns > earlier + 1 and length + 1 < constraints.max_length
    bits = columns * rows
    if extensible and job.largest_tree and bits <= max(job.largest_tree, 64 * ones):
        dense = bits <= 4 * ones and columns - earlier > 12
        tree = tree_of(projection, job.occurrences, ranks[:columns], job.ranking.names, dense)
        begin(searcher.walk, tree, earlier + 1, rows, length)
        return

    findings = searcher.findings
    findings.kept = min(findings.kept, length)
    findings.path[length] = job.ranking.names[base]
    if constraints.kind == ALL or (not promotes if constraints.kind == CLOSED else columns == 1):
        record(findings, constraints, length + 1, 0, rows)
    job.deferred[base] = extensible
