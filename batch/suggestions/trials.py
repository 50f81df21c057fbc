"""The compiled trial of a hold-out test: hide an item, and look for it among the suggestions."""

import numpy as np

from batch.suggestions.catalogue import NumberedBaskets
from batch.suggestions.pairs import PartnerLists, outranks
from stream_miner.jit.dialect import Floats, Ints, hot, kernel

SHOWN = 10


@kernel
def count_hits(
    trials: NumberedBaskets, lists: PartnerLists, scores: Floats, first: int, end: int
) -> tuple[int, int]:
    """How often a trial's first item is suggested by its second, and by all of its others."""
    sums, met = np.zeros(len(lists.lengths), np.float64), np.empty(len(lists.lengths), np.int32)
    from_one_item = from_cart = 0
    for trial in range(first, end):
        basket = trials.items[trials.offsets[trial] : trials.offsets[trial + 1]]
        from_one_item += _is_shown(basket[0], basket[1:2], lists, scores, sums, met)
        from_cart += _is_shown(basket[0], basket[1:], lists, scores, sums, met)
    return from_one_item, from_cart


@hot
def _is_shown(
    hidden: int, cart: Ints, lists: PartnerLists, scores: Floats, sums: Floats, met: Ints
) -> int:
    """1 or 0. `sums` is all zeros before and after."""
    found = 0
    for item in cart:
        for pair in range(lists.starts[item], lists.starts[item] + lists.lengths[item]):
            partner = lists.partners[pair]
            if sums[partner] == 0:
                met[found] = partner
                found += 1
            sums[partner] += scores[pair]
    for item in cart:
        sums[item] = 0
    ahead = 0 if sums[hidden] else SHOWN
    for other in met[:found]:
        ahead += int(outranks(other, hidden, sums))
    for other in met[:found]:
        sums[other] = 0
    return int(ahead < SHOWN)
