"""The extensions that were searched earlier, which tell closed and maximal itemsets apart.

If one has an empty NegNodeset, nothing below is closed. If one is frequent, the itemset at hand is
not maximal. A level passes them on to the next, just before that one's candidates.
"""

import numpy as np

from batch.negfin.levels import Level, Walk
from batch.negfin.nodesets import Nodeset, column_at, neg_nodeset_count, neg_nodeset_is_empty
from stream_miner.jit.dialect import hot, inline


@inline
def is_covered(walk: Walk, parent: Level, nodeset: Nodeset) -> bool:
    """Whether every node has one of the earlier items."""
    (nodes, at), words = nodeset, walk.tree.words
    while not nodes[np.uint64(at + words - 1)]:  # a frequent itemset has some node
        words -= 1
    position = parent.next - 2
    while position >= parent.start:
        if neg_nodeset_is_empty(walk.tree, nodeset, column_at(walk.extensions, position), words):
            return True
        position -= 1
    return False


@hot
def sift_earlier(
    walk: Walk, parent: Level, child: Level, nodeset: Nodeset, slack: int, spare: int
) -> bool:
    """Pass on the earlier items that lose at most `slack`. False if one loses at most `spare`."""
    extensions, start, position = walk.extensions, child.start, parent.next - 2
    while position >= parent.start:
        column = column_at(extensions, position)
        lost = neg_nodeset_count(walk.tree, nodeset, column)
        if lost <= spare:
            return False
        extensions[np.uint64(start - 1)] = column
        start, position = start - (lost <= slack), position - 1
    child.start = start
    return True


@inline
def pass_on_earlier(walk: Walk, parent: Level, child: Level, nodeset: Nodeset, slack: int) -> None:
    """For closed itemsets, sifting pays only if much is left to search, or if tests are cheap."""
    extensions, candidates = walk.extensions, child.end - child.next
    if 8 * candidates * candidates >= walk.tree.words:
        sift_earlier(walk, parent, child, nodeset, slack, 0)
        return
    child.start = parent.end
    for index in range(child.next - child.start):
        extensions[np.uint64(parent.end + index)] = extensions[np.uint64(parent.start + index)]
