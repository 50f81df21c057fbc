"""Mappings that give no useful output, each named with its cure, for `check` and the worker."""

from dataclasses import dataclass

import numpy as np

from stream_miner.columns.baskets import Baskets

ENOUGH = 20  # baskets, below which no share means anything

ALL_FILTERED = "--where is true for no event. Text goes in single quotes: \"type == 'order'\"."


@dataclass(frozen=True)
class Counts:
    """The counts that show a mistake. Those of two batches add up."""

    baskets: int = 0
    with_items: int = 0  # baskets
    with_pairs: int = 0  # baskets of two items or more
    items: int = 0  # summed over the baskets
    new_keys: float = 0  # that had not come before
    new_items: float = 0
    continuing: float = 0  # of `baskets`: events that add to a basket which has begun before
    grouped: int = 0  # of `baskets`: events that are only a part of one

    @staticmethod
    def of(baskets: Baskets, new_keys: float, new_items: float) -> "Counts":
        sizes = np.diff(baskets.offsets)
        with_items, with_pairs = int(np.count_nonzero(sizes)), int(np.count_nonzero(sizes > 1))
        return Counts(len(sizes), with_items, with_pairs, len(baskets.items), new_keys, new_items)

    @property
    def begun(self) -> int:
        return round(self.baskets - self.continuing)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, name) + value for name, value in vars(other).items()))


def unique_keys(counts: Counts, unit: str = "event") -> str | None:
    if counts.new_keys <= max(counts.begun, ENOUGH) / 2:
        return None
    keys, unit = min(round(counts.new_keys), counts.begun), "basket" if counts.grouped else unit
    return (
        f"The key is nearly unique per {unit} ({keys:,} in {counts.begun:,}), and each key "
        "has its own window. Group by a store or a region with --key, or give --key none."
    )


def empty_baskets(counts: Counts) -> str | None:
    return None if counts.with_items else "Every basket is empty: check the last part of --items."


def single_items(counts: Counts) -> str | None:
    if counts.grouped or not counts.with_items or counts.with_pairs > 0.02 * counts.baskets:
        return None
    return (
        "Baskets hold one item, as when each event is one order line. Group events by a field with "
        "--basket, or by time with --basket-gap or --basket-every. If one string lists the items, "
        "give --item-separator."
    )


def lone_events(counts: Counts) -> str | None:
    """For the counts of whole baskets that were made of events."""
    if not single_items(counts):
        return None
    return (
        "Hardly any events come together in a basket. Events must share their key as well as "
        "--basket: give --key none or a store, or a longer --basket-gap or --basket-every."
    )


def keyless_withdrawals(rows: Baskets) -> str | None:
    """As when Debezium's deletes hold only the primary key, and --key reads another column."""
    if rows.labels is None or not (withdraws := rows.labels["withdraws"]).any() or withdraws.all():
        return None
    has_no_key = (np.diff(rows.keys.offsets) == 0)[rows.key_numbers]
    if not has_no_key.any() or (has_no_key & ~withdraws).any():
        return None
    return (
        "--key finds nothing in some deletes, so they withdraw nothing from the windows of other "
        "keys. A delete must hold its key, as Debezium's do with REPLICA IDENTITY FULL."
    )


def nothing_frequent(counts: Counts) -> str | None:
    if counts.new_items <= 0.98 * counts.items:
        return None
    return (
        "Hardly any item comes twice, so nothing can be frequent: the items look like ids. "
        "Point --items to the product, not to the order or its line, and leave ids out of --fields."
    )
