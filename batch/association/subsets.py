"""The itemsets behind the rules about one item, without mining all the others.

The item is usually rare, so few frequent itemsets hold it, and only those are mined. Their other
subsets are the same itemsets without the item, which are counted directly in a BMC-tree.
"""

from dataclasses import replace

import numpy as np

from batch.negfin.bmc_tree import ROOT, BMCTree, build_tree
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
    tree = build_tree(baskets.items.view(np.uint32), baskets.offsets, ranking)

    lengths = np.diff(holding.offsets) - 1
    items = holding.items[holding.items != item]
    offsets = np.concatenate([[0], np.cumsum(lengths[lengths > 0])])
    columns, lacking = ranking.rank_of[items], np.empty(len(offsets) - 1, np.int64)
    step = max(1, _WORDS_AT_ONCE // (len(baskets) // 8 + 1))
    for start in range(0, len(lacking), step):
        _count(tree, columns, offsets[start : start + step + 1], lacking[start : start + step])
    return replace(
        holding,
        items=np.concatenate([holding.items, items]),
        offsets=np.concatenate([holding.offsets, offsets[1:] + len(holding.items)]),
        counts=np.concatenate([holding.counts, len(baskets) - lacking]),
    )


@kernel
def _count(tree: BMCTree, columns: Numbers, offsets: Longs, lacking: Longs) -> None:
    """Count the baskets that lack some item of each itemset."""
    words, zero = tree.words, int(np.int64(0))
    nodeset, root = (new_blocks(words), zero), (tree.columns, ROOT * words)
    for row in range(len(lacking)):
        so_far = root
        for column in columns[offsets[row] : offsets[row + 1]]:
            intersect(nodeset, so_far, (tree.columns, column * words), words)
            so_far = nodeset
        lacking[row] = weigh_lacking(root, so_far, (tree.shifts, zero), words)
