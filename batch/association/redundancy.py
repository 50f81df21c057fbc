"""Finds the rules that do no better than a shorter one.

A rule is *redundant* if a part of its antecedent predicts the same consequent with at least the
same confidence. That shorter rule then has at least its count and its lift too.
"""

import numpy as np

from batch.association.splits import ItemsetIndex, row_with_sum
from stream_miner.jit.bits import ZERO, trailing_zeros
from stream_miner.jit.dialect import Flags, Ints, hot, inline, kernel


@kernel
def redundant(index: ItemsetIndex, wholes: Ints, antecedents: Ints) -> Flags:
    """Which rules are redundant. Each is given by the rows of its itemset and its antecedent."""
    found = np.empty(len(wholes), np.bool_)
    for rule in range(len(wholes)):
        found[rule] = _is_redundant(index, wholes[rule], antecedents[rule])
    return found


@hot
def _is_redundant(index: ItemsetIndex, whole: int, antecedent: int) -> bool:
    items = index.items[index.offsets[antecedent] : index.offsets[antecedent + 1]]
    if len(items) == 1:
        return False
    # Most redundant rules can spare a single item, so try that first.
    for item in items:
        if _does_as_well_without(index, whole, antecedent, index.keys[item]):
            return True
    # Then every choice of items to leave out, in Gray code: each step adds or removes one.
    left_out, keys = 0, ZERO
    everything = (1 << len(items)) - 1
    for step in range(1, everything + 1):
        position = trailing_zeros(np.uint64(step))
        left_out ^= 1 << position
        key = index.keys[items[position]]
        keys = keys + key if left_out >> position & 1 else keys - key
        if left_out != everything and _does_as_well_without(index, whole, antecedent, keys):
            return True
    return False


@inline
def _does_as_well_without(
    index: ItemsetIndex, whole: int, antecedent: int, keys: np.uint64
) -> bool:
    """Whether the rule is as confident without the items whose keys have this sum."""
    counts = index.counts
    shorter_whole = row_with_sum(index, index.sums[whole] - keys)
    shorter_antecedent = row_with_sum(index, index.sums[antecedent] - keys)
    return bool(
        counts[shorter_whole] * counts[antecedent] >= counts[whole] * counts[shorter_antecedent]
    )
