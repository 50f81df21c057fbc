"""The compiled passes over pairs of items. None holds more than one item's pairs at a time."""

from typing import NamedTuple

import numpy as np

from batch.suggestions.catalogue import NumberedBaskets
from stream_miner.jit.dialect import Flags, Floats, Ints, Longs, hot, inline, kernel


class Holders(NamedTuple):
    """Item `n` is in the baskets `baskets[offsets[n]:offsets[n + 1]]`."""

    baskets: Ints
    offsets: Longs
    pairs: Longs  # by item: the other items of those baskets, with repeats


class PartnerLists(NamedTuple):
    """Item `n` has the partners `partners[starts[n]:starts[n] + lengths[n]]`."""

    partners: Ints
    starts: Longs
    lengths: Longs


@kernel
def holders_of(baskets: NumberedBaskets, searched: Longs, items: int) -> Holders:
    """Index the `searched` baskets by item."""
    offsets, pairs = np.zeros(items + 2, np.int64), np.zeros(items, np.int64)
    for basket in searched:
        held = baskets.items[baskets.offsets[basket] : baskets.offsets[basket + 1]]
        for item in held:
            offsets[item + 2] += 1
            pairs[item] += len(held) - 1
    for item in range(items):
        offsets[item + 2] += offsets[item + 1]
    holders = np.empty(offsets[-1], np.int32)
    for basket in searched:
        for item in baskets.items[baskets.offsets[basket] : baskets.offsets[basket + 1]]:
            holders[offsets[item + 1]] = basket
            offsets[item + 1] += 1
    return Holders(holders, offsets[:-1], pairs)


@kernel
def choose_partners(
    baskets: NumberedBaskets,
    weights: Floats,
    holders: Holders,
    discounts: Floats,
    lists: PartnerLists,
    first: int,
    end: int,
) -> None:
    """Fill the lists of some items, in no order. A list's length comes in as the room it has."""
    together, met = np.zeros(len(discounts), np.float64), np.empty(len(discounts) + 1, np.int32)
    for item in range(first, end):
        holding = holders.baskets[holders.offsets[item] : holders.offsets[item + 1]]
        others = met[: _add_weights(baskets, weights, holding, together, met)]
        for other in others:
            together[other] *= discounts[other]
        best = lists.partners[lists.starts[item] : lists.starts[item] + lists.lengths[item]]
        lists.lengths[item] = _keep_best(best, others, together, item)
        for other in others:
            together[other] = 0


@hot
def _add_weights(
    baskets: NumberedBaskets, weights: Floats, holding: Ints, together: Floats, met: Ints
) -> int:
    """Add each basket's weight to its items. Lists those in `met`, and returns their number."""
    found = 0
    for basket in holding:
        weight = weights[basket]
        for at in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            other = np.uint64(baskets.items[np.uint64(at)])
            met[np.uint64(found)] = other
            found += int(together[other] == 0)
            together[other] += weight
    return found


@hot
def _keep_best(best: Ints, candidates: Ints, values: Floats, excluded: int) -> int:
    """Fill `best` with the candidates of the highest values. Returns how many it holds.

    Once full, it is a heap with the worst at its root.
    """
    kept = 0
    for candidate in candidates:
        if candidate == excluded:
            continue
        if kept < len(best):
            best[kept] = candidate
            kept += 1
            if kept == len(best):
                for node in range(kept // 2, -1, -1):
                    _sift_down(best, node, values)
        elif outranks(candidate, best[0], values):
            best[0] = candidate
            _sift_down(best, 0, values)
    return kept


@inline
def outranks(item: int, other: int, values: Floats) -> bool:
    """Of two with one value, the first by name does."""
    own, others = values[np.uint64(item)], values[np.uint64(other)]
    return bool(own > others or (own == others and item < other))


@hot
def _sift_down(heap: Ints, node: int, values: Floats) -> None:
    while 2 * node + 1 < len(heap):
        child = 2 * node + 1
        if child + 1 < len(heap) and outranks(heap[child], heap[child + 1], values):
            child += 1
        if outranks(heap[child], heap[node], values):
            return
        heap[node], heap[child] = heap[child], heap[node]
        node = child


@kernel
def count_pairs(
    baskets: NumberedBaskets,
    weights: Floats,
    lists: PartnerLists,
    counts: Longs,
    together: Floats,
    first: int,
    end: int,
) -> None:
    """Add some baskets to the count and the weight of each listed pair that they hold."""
    in_basket: Flags = np.zeros(len(lists.lengths), np.bool_)
    for basket in range(first, end):
        held = baskets.items[baskets.offsets[basket] : baskets.offsets[basket + 1]]
        weight = weights[basket]
        for item in held:
            in_basket[item] = True
        for item in held:
            for pair in range(lists.starts[item], lists.starts[item] + lists.lengths[item]):
                holds = int(in_basket[np.uint64(lists.partners[np.uint64(pair)])])
                counts[np.uint64(pair)] += holds
                together[np.uint64(pair)] += holds * weight
        for item in held:
            in_basket[item] = False
