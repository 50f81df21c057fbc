"""negFIN's walk of the set-enumeration tree, in one BMC-tree.

The NegNodeset of an extension is the itemset's nodes that lack the new item, and the extension's
count is the itemset's less theirs. An item whose NegNodeset is empty is promoted, not searched.

The sets shrink with depth in two ways. A level reads only the extents of its candidates, and so
drops the nodes that are in none of their NegNodesets. And once few candidates remain, the nodes
that agree on them are merged in a code table, which gives all the counts below at once.
"""

import numpy as np

from batch.negfin.code_table import MOST_CANDIDATES, fill_table, record_table
from batch.negfin.earlier import is_covered, pass_on_earlier, sift_earlier
from batch.negfin.families import ALL, MAXIMAL, Constraints, Findings, is_full, record
from batch.negfin.levels import DONE, Level, Walk, has_room
from batch.negfin.nodesets import (
    Nodeset,
    column_at,
    count_at,
    narrow,
    neg_nodeset_count,
    widest_extent,
)
from stream_miner.jit.dialect import hot, inline
from stream_miner.jit.sorting import sort_range

_TEST_OVERHEAD = 32  # the fixed cost of counting a NegNodeset, in words read
_FEWEST_IN_A_TABLE = 8  # candidates. Testing fewer costs less than merging the nodes
_MOST_SLACKS = 3  # if a table's NegNodesets add up to more, too few of its cells are frequent
_MOST_OPTIONAL = 20  # items in the path of a table, so that none of its families is huge


@hot
def resume(walk: Walk, findings: Findings, constraints: Constraints, budget: int) -> int:
    """Walk until done, or out of room or budget. Returns what is left of the budget."""
    while walk.depth != DONE:
        level = walk.levels[np.uint64(walk.depth)]
        if level.next == level.stop:
            walk.depth -= 1
        elif (budget > 0) & has_room(walk) & (not is_full(findings)):
            budget -= (level.end - level.start) * (walk.tree.words + _TEST_OVERHEAD)
            budget -= _extend(walk, level, findings, constraints)
        else:
            break
    return budget


@inline
def _extend(walk: Walk, parent: Level, findings: Findings, constraints: Constraints) -> int:
    """Add a level's next extension to the path, and go down to it if it has any of its own.

    Returns what a table took of the budget.
    """
    tree, kind, position = walk.tree, constraints.kind, parent.next
    parent.next += 1
    count, column = count_at(walk.extensions, position), column_at(walk.extensions, position)
    slack = count - constraints.min_count  # how many baskets an extension may lose

    nodeset = (walk.nodesets, (walk.depth + 1) * tree.words)
    words = tree.words  # to tell what is closed takes every node
    if kind == ALL:
        words = widest_extent(tree, walk.extensions, position + 1, parent.end)
    if words:
        narrow(tree, nodeset, (walk.nodesets, walk.depth * tree.words), column, words)
    if kind != ALL and is_covered(walk, parent, nodeset):
        return 0

    child = walk.levels[np.uint64(walk.depth + 1)]
    findings.path[np.uint64(parent.length)] = tree.names[np.uint64(column)]
    findings.kept = min(findings.kept, parent.length)
    child.length, child.required = parent.length + 1, parent.required + 1
    child.start = child.next = child.end = parent.end + position - parent.start
    all_lost = _test_candidates(walk, parent, child, nodeset, count, findings, constraints)
    together = all_lost <= slack  # all the candidates at once are frequent

    if kind != ALL:
        child.required = child.length
    elif together and not findings.listing:  # count them as if promoted
        child.length, child.end = child.length + child.end - child.next, child.next
    candidates = child.end - child.next
    # An earlier item that is frequent with all the candidates at once leaves nothing maximal here.
    if kind == MAXIMAL and not sift_earlier(walk, parent, child, nodeset, slack, slack - all_lost):
        return 0
    if kind != MAXIMAL or not candidates:
        record(findings, constraints, child.length, child.length - child.required, count)
    too_short = child.length + candidates < constraints.min_length
    if not candidates or too_short or child.required >= constraints.max_length:
        return 0

    sort_range(walk.extensions, child.next, child.end)
    walk.depth += 1
    if kind == MAXIMAL:
        child.stop = child.next + 1 if together else child.end
        return 0
    child.stop = child.end
    if kind != ALL:
        pass_on_earlier(walk, parent, child, nodeset, slack)
    if candidates < _FEWEST_IN_A_TABLE:
        return 0
    return _finish_in_table(walk, child, nodeset, count, findings, constraints)


@inline
def _test_candidates(
    walk: Walk,
    parent: Level,
    child: Level,
    nodeset: Nodeset,
    count: int,
    findings: Findings,
    constraints: Constraints,
) -> int:
    """Promote, keep or drop each candidate. Returns the sum of the kept ones' NegNodesets."""
    tree, extensions, path = walk.tree, walk.extensions, findings.path
    length, end, all_lost = child.length, child.end, 0
    for position in range(parent.next, parent.end):
        column = column_at(extensions, position)
        lost, name = neg_nodeset_count(tree, nodeset, column), tree.names[np.uint64(column)]
        # Both are always written, and only the ends move: a processor could not guess a branch.
        path[np.uint64(length)] = ~name if constraints.kind == ALL else name
        extensions[np.uint64(end)] = (count - lost) << 32 | column
        kept = (lost != 0) & (count - lost >= constraints.min_count)
        length, end, all_lost = length + (lost == 0), end + kept, all_lost + kept * lost
    child.length, child.end = length, end
    return all_lost


@hot
def _finish_in_table(
    walk: Walk,
    level: Level,
    nodeset: Nodeset,
    count: int,
    findings: Findings,
    constraints: Constraints,
) -> int:
    """Leave to a table as many of the last candidates as would fill it well. Returns its cost."""
    most = min(MOST_CANDIDATES, level.end - level.next, constraints.max_length - level.required)
    allowed = _MOST_SLACKS * (count - constraints.min_count)
    size = 0
    while size < most:
        allowed -= count - count_at(walk.extensions, level.end - 1 - size)
        if allowed < 0:
            break
        size += 1
    optional = level.length - level.required
    counting = constraints.kind == ALL and not findings.listing  # the walk then skips much itself
    if size < _FEWEST_IN_A_TABLE + 2 * counting or optional > _MOST_OPTIONAL:
        return 0
    first = level.end - size
    span = (first if constraints.kind == ALL else level.start, first, level.end)
    spare = (walk.nodesets, nodeset[1] + walk.tree.words)
    if fill_table(walk.table, walk.tree, nodeset, spare, walk.extensions, span, count):
        record_table(walk.table, walk.tree.names, findings, constraints, level.length, optional)
        level.stop = first
    return (_TEST_OVERHEAD << size) + 64 * walk.tree.words
