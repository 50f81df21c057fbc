"""Finds and scores each item's best partners, in bounded time and memory."""

import logging
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from batch.negfin.search import Progress
from batch.suggestions.catalogue import NumberedBaskets
from batch.suggestions.methods import Method
from batch.suggestions.pairs import PartnerLists, choose_partners, count_pairs, holders_of
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Floats, Ints, Longs

MOST_ROWS = 25_000_000  # about 2 GB while they are ranked

# A basket of n items holds n * n pairs. Searching this many takes some seconds.
_MOST_PAIRS = 1_000_000_000
# The limit grows with the input, so that baskets of up to this size are always searched.
_USUAL_SIZE = 200
_STEPS_AT_ONCE = 20_000_000  # between two chances to stop

log = logging.getLogger(__name__)


class RankedPairs(NamedTuple):
    """Columns with a row for each item and partner, in order of item and then of rank."""

    items: Ints
    ranks: Longs
    partners: Ints
    counts: Longs
    confidences: Floats
    scores: Floats


def best_partners(
    baskets: NumberedBaskets, items: int, most: int, method: Method, progress: Progress
) -> RankedPairs:
    """Up to `most` partners for each of the `items` in a catalogue."""
    item_counts = np.bincount(baskets.items, minlength=items)
    weights, discounts = method.weights(baskets.sizes), method.discounts(item_counts)
    lists = _choose(baskets, weights, discounts, most, lambda share: progress(0.8 * share))

    counts, together = np.zeros(len(lists.partners), np.int64), np.zeros(len(lists.partners))
    steps = baskets.sizes * lists.lengths.max(initial=0)
    for first, end in stretches(steps, lambda share: progress(0.8 + 0.2 * share)):
        count_pairs(baskets, weights, lists, counts, together, first, end)

    filled = np.flatnonzero(counts)  # a list may have had more room than there are partners
    owners = np.repeat(np.arange(items, dtype=np.int32), lists.lengths)
    partners = lists.partners[filled]
    discounted = together[filled] * discounts[partners]
    order = np.lexsort((partners, -discounted, owners))
    ranks = np.arange(1, len(owners) + 1) - (lists.lengths.cumsum() - lists.lengths)[owners]
    counts, owner_counts = counts[filled[order]], item_counts[owners]
    scores = method.scores(discounted[order], owner_counts, ranks)
    return RankedPairs(owners, ranks, partners[order], counts, counts / owner_counts, scores)


def stretches(steps: Longs, progress: Progress) -> Iterator[tuple[int, int]]:
    """Cut tasks into short ranges, given the steps of each. Reports progress after each range."""
    done = np.cumsum(steps + 1)
    cuts = np.flatnonzero(np.diff(done // _STEPS_AT_ONCE)) + 1
    for first, end in pairwise([0, *cuts.tolist(), len(steps)] if len(steps) else []):
        yield first, end
        progress(done[end - 1] / done[-1])


def _choose(
    baskets: NumberedBaskets, weights: Floats, discounts: Floats, most: int, progress: Progress
) -> PartnerLists:
    items = len(discounts)
    holders = holders_of(baskets, _searched(baskets.sizes), items)
    room = np.minimum(holders.pairs, min(most, items - 1))
    if (rows := int(room.sum())) > MOST_ROWS:
        raise InputError(f"up to {rows} suggestions are too many to hold: lower --partners")
    lists = PartnerLists(np.empty(rows, np.int32), room.cumsum() - room, room)
    for first, end in stretches(holders.pairs, progress):
        choose_partners(baskets, weights, holders, discounts, lists, first, end)
    return lists


def _searched(sizes: Longs) -> Longs:
    """The baskets in which partners are looked for: the narrowest first, then the newest."""
    order = np.lexsort((-np.arange(len(sizes)), sizes))
    allowed = _MOST_PAIRS + _USUAL_SIZE * sizes.sum()
    fitting = np.cumsum(sizes[order].astype(np.float64) ** 2) <= allowed
    if not fitting.all():
        log.warning(
            "Baskets with too many pairs to search: %d, of %d items or more. "
            "They are counted, but partners are chosen from the other baskets.",
            np.count_nonzero(~fitting),
            sizes[order[~fitting][0]],
        )
    return np.sort(order[fitting])
