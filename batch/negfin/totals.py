"""Totals over the closed itemsets at one count, read from the search's logs without listing them.

A log gives each itemset as a change to the one before, so running sums along the path give its size
and its hash. Memory does not grow with the number of itemsets or their length.
"""

from collections.abc import Callable
from functools import lru_cache
from threading import Lock
from typing import NamedTuple, SupportsInt

import numpy as np

from batch.negfin.families import ANY_LENGTH, CLOSED, LOG_HEADER, Constraints
from batch.negfin.search import NegFinSearch, Progress
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import digest_term
from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Flags, Ints, Longs, Words, kernel
from stream_miner.settings.mining import SearchSettings


class Totals(NamedTuple):
    closed: int = 0  # itemsets, before --min-length and --containing
    closed_bytes: int = 0  # of their item names
    reported: int = 0  # itemsets that pass those filters
    reported_items: int = 0
    reported_bytes: int = 0
    hash_sum: int = 0

    @property
    def digest(self) -> int:
        """What `Itemsets.digest` gives for the reported itemsets."""
        return self.hash_sum % 2**64


class _ItemFacts(NamedTuple):
    sizes: Longs
    hashes: Words
    wanted: Flags


def closed_totals(
    baskets: Baskets,
    min_count: int,
    settings: SearchSettings,
    fits: Callable[[Totals], bool],
    progress: Progress | None = None,
) -> Totals | None:
    """The totals, or None as soon as a part of them no longer `fits`."""
    names, lock, totals = baskets.names, Lock(), Totals()
    wanted = np.ones(names.size, np.bool_)
    if settings.containing:
        wanted = names.among(item_names(settings.containing))
    facts = _ItemFacts(np.diff(names.offsets), names.hashes(), wanted)

    def add(log: Ints, longest_path: int) -> bool:
        nonlocal totals
        more: tuple[SupportsInt, ...] = _sum_log(log, longest_path, facts, settings.min_length)
        with lock:
            totals = Totals(*(old + int(new) for old, new in zip(totals, more, strict=True)))
            return not fits(totals)

    constraints = Constraints(CLOSED, min_count, 1, settings.max_length or ANY_LENGTH)
    NegFinSearch(baskets, constraints, unfiltered(settings.threads), progress).scan(add)
    return totals if fits(totals) else None


@lru_cache(1)  # checking settings costs as much as searching a small window
def unfiltered(threads: int | None) -> SearchSettings:
    return SearchSettings(threads=threads)


@kernel
def _sum_log(
    log: Ints, longest_path: int, facts: _ItemFacts, min_length: int
) -> tuple[int, int, int, int, int, np.uint64]:
    """The fields of `Totals`, for one log."""
    # Element `n` of each is a sum over the first `n` items of the path.
    sizes = np.zeros(longest_path + 1, np.int64)
    hashes = np.zeros(longest_path + 1, np.uint64)
    wanted = np.zeros(longest_path + 1, np.int64)
    closed = closed_bytes = reported = reported_items = reported_bytes = read = 0
    hash_sum = ZERO
    while read < len(log):
        kept, length, count = log[read + 1], log[read + 2], log[read + 3]
        read += LOG_HEADER
        for index in range(kept, length):
            item = log[read]
            read += 1
            sizes[index + 1] = sizes[index] + facts.sizes[item]
            hashes[index + 1] = hashes[index] + facts.hashes[item]
            wanted[index + 1] = wanted[index] + facts.wanted[item]
        closed += 1
        closed_bytes += sizes[length]
        if length >= min_length and wanted[length]:
            reported += 1
            reported_items += length
            reported_bytes += sizes[length]
            hash_sum += digest_term(hashes[length], count)
    return closed, closed_bytes, reported, reported_items, reported_bytes, hash_sum
