"""The itemsets behind the rules about one item, without mining all the others.

The item is usually rare, so few frequent itemsets hold it, and only those are mined. Their other
subsets are the same itemsets without the item, which are counted directly in a BMC-tree.
"""

from dataclasses import replace

import numpy as np

from batch.negfin.bases import shared_tree
from batch.negfin.bmc_tree import BMCTree
from batch.negfin.ranking import Numbers, count_items, rank_items
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.jit.blocks import intersect, new_blocks, weigh_lacking
from stream_miner.jit.dialect import Longs, kernel

_WORDS_AT_ONCE = 100_000_000  # between chances for Ctrl-C


def with_subsets(
    baskets: Baskets, holding: Itemsets, item: int, most_bytes: int
) -> Itemsets | None:
    """Add to all frequent itemsets `holding` an item the same without it. None if too large."""
    names = np.arange(baskets.names.size, dtype=np.int32)
    uses = count_items(holding.items.view(np.uint32), len(names))
    ranking = rank_items(uses, 1, names[:0], names, uses > 0, bases_early=True)
    if len(ranking.names) * len(baskets) // 4 > most_bytes:
        return None
    rows = np.arange(len(baskets), dtype=np.uint32)
    tree = shared_tree(baskets.items.view(np.uint32), baskets.offsets, rows, ranking)

    lengths = np.diff(holding.offsets) - 1
    items = holding.items[holding.items != item]
    offsets = np.concatenate([[0], np.cumsum(lengths[lengths > 0])])
    columns, counts = ranking.rank_of[items], np.empty(len(offsets) - 1, np.int64)
    step = max(1, _WORDS_AT_ONCE // (len(baskets) // 8 + 1))
    for start in range(0, len(counts), step):
        _count(tree, columns, offsets[start : start + step + 1], counts[start : start + step])
    return replace(
        holding,
        items=np.concatenate([holding.items, items]),
        offsets=np.concatenate([holding.offsets, offsets[1:] + len(holding.items)]),
        counts=np.concatenate([holding.counts, counts]),
    )


@kernel
def _count(tree: BMCTree, columns: Numbers, offsets: Longs, counts: Longs) -> None:
    words, zero = tree.words, np.int64(0)
    nodeset, blank = (new_blocks(words), zero), (tree.columns, zero)
    for row in range(len(counts)):
        so_far = (tree.columns, columns[offsets[row]] * words)
        for column in columns[offsets[row] + 1 : offsets[row + 1]]:
            intersect(nodeset, so_far, (tree.columns, column * words), words)
            so_far = nodeset
        counts[row] = weigh_lacking(so_far, blank, (tree.shifts, zero), words)
