"""Mappings that give no useful output, each named with its cure, for `check` and the worker."""

from dataclasses import dataclass

import numpy as np

from stream_miner.columns.baskets import Baskets

ENOUGH = 20  # baskets, below which no share means anything

ALL_FILTERED = "--where is true for no event. Text goes in single quotes: \"type == 'order'\"."


@dataclass(frozen=True)
class Counts:
    """What the mistakes are told from. The counts of two batches add up."""

    baskets: int = 0
    with_items: int = 0  # baskets
    with_pairs: int = 0  # baskets of two items or more
    items: int = 0  # summed over the baskets
    new_keys: float = 0  # that had not come before
    new_items: float = 0

    @staticmethod
    def of(baskets: Baskets, new_keys: float, new_items: float) -> "Counts":
        sizes = np.diff(baskets.offsets)
        with_items, with_pairs = int(np.count_nonzero(sizes)), int(np.count_nonzero(sizes > 1))
        return Counts(len(sizes), with_items, with_pairs, len(baskets.items), new_keys, new_items)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, name) + value for name, value in vars(other).items()))


def unique_keys(counts: Counts) -> str | None:
    if counts.new_keys <= counts.baskets / 2:
        return None
    keys = min(round(counts.new_keys), counts.baskets)
    return (
        f"The key is nearly unique per event ({keys:,} in {counts.baskets:,}), and each key "
        "has its own window. Group by a store or a region with --key, or give --key none."
    )


def empty_baskets(counts: Counts) -> str | None:
    return None if counts.with_items else "Every basket is empty: check the last part of --items."


def single_items(counts: Counts) -> str | None:
    if not counts.with_items or counts.with_pairs > 0.02 * counts.baskets:
        return None
    return (
        "Baskets hold one item, as when each event is one order line. An event must hold the "
        "whole order: group the lines upstream, or in a table with --basket. If one string "
        "lists the items, give --item-separator."
    )


def nothing_frequent(counts: Counts) -> str | None:
    if counts.new_items <= 0.98 * counts.items:
        return None
    return (
        "Hardly any item comes twice, so nothing can be frequent: the items look like ids. "
        "Point --items to the product, not to the order or its line, and leave ids out of --fields."
    )
