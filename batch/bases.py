"""One thread's share of a search: it claims bases one by one, and walks each in a BMC-tree.

Dense transactions share one tree. Otherwise each base gets its own, over only the rows that hold it
and the items that are frequent there, so that codes stay short however many items there are.
"""

from typing import NamedTuple

import numpy as np

from batch.bmc_tree import BMCTree, plant
from batch.families import ALL, CLOSED, Findings, Goal, is_full, new_findings, record
from batch.instructions import claim
from batch.negfin import DONE, Walk, begin, go_on, make_room, new_walk
from batch.ranking import Holders, Numbers, Ranking
from stream_miner.arrays.jit import Flags, Ints, Longs, copy, hot, kernel, subroutine
from stream_miner.arrays.sorting import sort_range
from stream_miner.arrays.structs import struct

_ITEM_COST = 40  # of reading an item into a tree, in the walk's unit of budget


class Job(NamedTuple):
    """What the threads of one search share. They write to different bases' elements."""

    goal: Goal
    ranking: Ranking
    holders: Holders  # of all transactions; without rows if they share a tree
    largest_tree: int  # in bits. A base whose tree is larger, and is sparse, is put off
    next_base: Longs
    itemsets: Longs  # found so far, by base
    items: Longs
    put_off: Flags  # bases whose longer itemsets are left to a search of their own


@struct
class Searcher:
    walk: Walk
    findings: Findings
    tally: Numbers  # by rank, for the base at hand
    met: Numbers  # the ranks in the tally
    column_of: Numbers


@kernel
def advance(
    job: Job, shared: BMCTree, searcher: Searcher, listing: bool, budget: int
) -> tuple[bool, int, int, Ints, Ints]:
    """Search for a while. Returns: no base is left, itemsets, items, the log, vast families."""
    walk, findings = searcher.walk, searcher.findings
    findings.listing = listing
    findings.kept = findings.logged = findings.vast_size = 0
    finished, itemsets, items = False, 0, 0
    while budget > 0 and not is_full(findings):
        if walk.depth != DONE:
            make_room(walk)
            budget = go_on(walk, findings, job.goal, budget)
        else:
            base = claim(job.next_base)
            if base >= job.ranking.end_base:
                finished = True
                break
            findings.base = base
            if shared.words:
                begin(walk, shared, base, job.ranking.counts[base], len(job.ranking.prefix))
            else:
                budget -= _ITEM_COST * _begin_in_own_tree(job, searcher, base)
        job.itemsets[findings.base] += findings.itemsets
        job.items[findings.base] += findings.items
        itemsets, items = itemsets + findings.itemsets, items + findings.items
        findings.itemsets = findings.items = 0
    log, vast = findings.log[: findings.logged], findings.vast[: findings.vast_size]
    return finished, itemsets, items, log, vast


@kernel
def new_searcher(prefix: Ints, ranks: int) -> Searcher:
    searcher = Searcher()
    searcher.walk = new_walk(ranks)
    searcher.findings = new_findings(len(prefix) + ranks)
    copy(searcher.findings.path, prefix, len(prefix))
    searcher.tally = np.zeros(ranks, np.uint32)
    searcher.met = np.zeros(ranks + 1, np.uint32)
    searcher.column_of = np.zeros(ranks, np.uint32)
    return searcher


@kernel
def shared_tree(items: Numbers, offsets: Longs, rows: Numbers, ranking: Ranking) -> BMCTree:
    """The tree of these rows over all frequent items. Without rows, it has no words."""
    return plant(items, offsets, rows, ranking.rank_of, ranking.names)


@subroutine
def _begin_in_own_tree(job: Job, searcher: Searcher, base: int) -> int:
    """Start a walk under a base, unless the counts settle the matter. Returns the items read."""
    goal, holders, prefix_length = job.goal, job.holders, len(job.ranking.prefix)
    rows = holders.rows[holders.row_offsets[base] : holders.row_offsets[base + 1]]
    tally, met = searcher.tally, searcher.met
    distinct, read = _count_in_rows(holders, rows, tally, met)

    frequent = ones = earlier = 0
    constant = covered = False
    for rank in met[:distinct]:
        count, tally[rank] = tally[rank], 0
        if count >= goal.min_count and (rank >= base or goal.kind != ALL):
            met[frequent] = rank
            frequent += 1
            ones += count
            earlier += rank < base
            constant |= count == len(rows) and rank != base
            covered |= count == len(rows) and rank < base
    if covered:
        return read

    bits = frequent * len(rows)
    has_candidates = frequent > earlier + 1
    put_off = job.largest_tree == 0 or bits > max(job.largest_tree, 64 * ones)
    if put_off or not has_candidates or prefix_length + 1 == goal.max_length:
        findings = searcher.findings
        findings.kept = min(findings.kept, prefix_length)
        findings.path[prefix_length] = job.ranking.names[base]
        if goal.kind == ALL or (not constant if goal.kind == CLOSED else frequent == 1):
            record(findings, goal, prefix_length + 1, base - base, len(rows))
        job.put_off[base] = has_candidates and prefix_length + 1 < goal.max_length
        return read

    sort_range(met, np.int64(0), frequent)
    names = np.zeros(frequent + 1, np.int32)
    for index in range(frequent):
        searcher.column_of[met[index]] = index + 1
        names[index + 1] = job.ranking.names[met[index]]
    tree = plant(holders.ranks, holders.offsets, rows, searcher.column_of, names)
    for index in range(frequent):
        searcher.column_of[met[index]] = 0
    begin(searcher.walk, tree, earlier + 1, len(rows), prefix_length)
    return 2 * read


@hot
def _count_in_rows(
    holders: Holders, rows: Numbers, tally: Numbers, met: Numbers
) -> tuple[int, int]:
    """Add up the ranks in some rows. Returns how many distinct ones were met, and how many in all."""
    ranks, offsets = holders.ranks, holders.offsets
    distinct = read = 0
    for row in rows:
        read += offsets[row + 1] - offsets[row]
        for index in range(offsets[row], offsets[row + 1]):
            rank = met[np.uint64(distinct)] = ranks[np.uint64(index)]
            distinct += tally[rank] == 0
            tally[rank] += 1
    return distinct, read
