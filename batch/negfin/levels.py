"""Where a walk of the set-enumeration tree stands. It keeps its own stack, so that it can pause.

Each level stands for an itemset, the path, and lists its frequent extensions, rarest first. Those
after the one at hand are its *candidates*. Those before it were searched *earlier*.
"""

from typing import Annotated, Any

import numpy as np

from batch.negfin.bmc_tree import BMCTree
from batch.negfin.code_table import CodeTable, new_code_table
from stream_miner.jit.bits import ALL
from stream_miner.jit.blocks import new_blocks
from stream_miner.jit.dialect import Longs, Records, Words, copy, grown, inline, subroutine
from stream_miner.jit.structs import struct

DONE = -1

LEVEL = np.dtype(
    [
        ("start", np.int64),  # of its extensions
        ("end", np.int64),
        ("next", np.int64),  # the extension to try next
        ("stop", np.int64),  # the first that is not to be tried
        ("length", np.int64),  # of its path
        ("required", np.int64),  # items of the path that are not optional
    ]
)
Level = Any  # one record of LEVEL


@struct
class Walk:
    tree: BMCTree
    depth: int  # or DONE
    levels: Annotated[Records, LEVEL]
    extensions: Longs
    nodesets: Words  # of each level's path, one after another
    table: CodeTable


@subroutine
def new_walk(most_columns: int) -> Walk:
    walk = Walk()
    walk.depth = DONE
    walk.levels = np.empty(most_columns + 1, LEVEL)
    walk.extensions = np.empty(2 * most_columns, np.int64)
    walk.table = new_code_table()
    return walk


@subroutine
def enter(walk: Walk, tree: BMCTree, length: int, required: int) -> None:
    """Move to a tree, all of whose baskets hold the path's first `length` items."""
    walk.tree, walk.depth = tree, 0
    top = walk.levels[0]
    top.start = top.end = 0
    top.length, top.required = length, required
    make_room(walk)
    for word in range(tree.words):
        walk.nodesets[word] = ALL
    walk.depth = DONE


@inline
def begin(walk: Walk, position: int, end: int) -> None:
    """Start a walk under one extension, once the caller has written the first level's."""
    top = walk.levels[0]
    top.next, top.stop, top.end = position, position + 1, end
    walk.depth = 0


@inline
def has_room(walk: Walk) -> bool:
    """Whether the walk can go one level deeper, and has a spare Nodeset after that."""
    nodesets = (walk.depth + 3) * walk.tree.words <= len(walk.nodesets)
    return bool(nodesets & (2 * walk.levels[np.uint64(walk.depth)].end <= len(walk.extensions)))


@subroutine
def make_room(walk: Walk) -> None:
    if 2 * walk.levels[walk.depth].end > len(walk.extensions):
        walk.extensions = grown(walk.extensions, 0)
    if (walk.depth + 3) * walk.tree.words > len(walk.nodesets):
        nodesets = new_blocks((2 * walk.depth + 8) * walk.tree.words)
        copy(nodesets, walk.nodesets, len(walk.nodesets))
        walk.nodesets = nodesets
