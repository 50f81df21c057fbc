"""What the walk asks of a Nodeset, which is a bit vector given by an array and a start.

An *extension* is an item that may be added to an itemset, with the count that they have together.
It is one number, `count << 32 | column`, and so sorts by count.
"""

import numpy as np

from batch.negfin.bmc_tree import BMCTree
from stream_miner.jit.blocks import intersect, weigh_lacking
from stream_miner.jit.dialect import Longs, Words, inline

Nodeset = tuple[Words, int]

_COLUMN = 2**32 - 1


@inline
def column_at(extensions: Longs, position: int) -> int:
    return int(extensions[np.uint64(position)] & _COLUMN)


@inline
def count_at(extensions: Longs, position: int) -> int:
    return int(extensions[np.uint64(position)] >> 32)


@inline
def narrow(tree: BMCTree, target: Nodeset, nodeset: Nodeset, column: int, words: int) -> None:
    """Write the first words of the Nodeset that is left when an item is added."""
    intersect(target, nodeset, (tree.columns, column * tree.words), words)


@inline
def neg_nodeset_count(tree: BMCTree, nodeset: Nodeset, column: int) -> int:
    """How many baskets of a Nodeset lack an item."""
    holders = (tree.columns, column * tree.words)
    return weigh_lacking(nodeset, holders, (tree.shifts, 0), tree.extents[np.uint64(column)])


@inline
def neg_nodeset_is_empty(tree: BMCTree, nodeset: Nodeset, column: int, words: int) -> bool:
    """Whether all the nodes in a Nodeset's first words have an item.

    This reads backwards, since the last nodes that lack an item have all the more frequent ones,
    and so are the likeliest to be in the Nodeset.
    """
    (nodes, at), holders = nodeset, column * tree.words
    word = min(words, tree.extents[np.uint64(column)]) - 1
    while word >= 0 and not nodes[np.uint64(at + word)] & ~tree.columns[np.uint64(holders + word)]:
        word -= 1
    return bool(word < 0)


@inline
def widest_extent(tree: BMCTree, extensions: Longs, start: int, end: int) -> int:
    """How many words hold the NegNodesets of some extensions. Later nodes can be dropped."""
    words = 0
    for position in range(start, end):
        words = max(words, tree.extents[np.uint64(column_at(extensions, position))])
    return words
