"""The log of what steps have changed, as it grows in compiled code."""

from typing import Annotated

import numpy as np

from stream_miner.jit.dialect import Ints, Longs, Records, Words, grown, hot, inline, subroutine
from stream_miner.jit.structs import struct

# A count of 0 means that the itemset is not in the table.
CHANGE = np.dtype([(name, np.int32) for name in ("step", "itemset", "previous", "count")])

# What a message says of a step. Its changes are [added:updated], [updated:removed], [removed:end].
# `outgrown` is for the log: a basket of events is too large to count.
REPORT = np.dtype(
    [(name, np.int64) for name in ("key", "seq", "surplus", "time", "size", "min_count", "total")]
    + [(name, np.int64) for name in ("added", "updated", "removed", "end")]
    + [(name, np.bool_) for name in ("limited", "reset", "sends", "outgrown")],
    align=True,
)


@struct
class ChangeLog:
    items: Ints  # itemset n holds items[offsets[n]:offsets[n + 1]]
    offsets: Longs
    hashes: Words  # of each itemset: the sum of its names' hashes
    itemsets: int

    found: Annotated[Records, CHANGE]  # by the last search, in no order
    findings: int

    changes: Annotated[Records, CHANGE]  # by step, then kind
    changed: int
    reports: Annotated[Records, REPORT]
    reported: int
    name_bytes: int  # roughly, summed over the changes


@subroutine
def new_log() -> ChangeLog:
    log = ChangeLog()
    log.items = np.empty(256, np.int32)
    log.offsets = np.zeros(65, np.int64)
    log.hashes = np.empty(64, np.uint64)
    log.found = np.empty(64, CHANGE)
    log.changes = np.empty(0, CHANGE)
    log.reports = np.empty(0, REPORT)
    return log


@subroutine
def next_log(full: ChangeLog) -> ChangeLog:
    """An empty log, with room for a little more than this one holds."""
    log, itemsets = ChangeLog(), _roomy(full.itemsets)
    log.items = np.empty(_roomy(full.offsets[full.itemsets]), np.int32)
    log.offsets, log.hashes = np.empty(itemsets + 1, np.int64), np.empty(itemsets, np.uint64)
    log.offsets[0] = 0
    log.found = full.found
    log.changes = np.empty(_roomy(full.changed), CHANGE)
    log.reports = np.empty(_roomy(full.reported), REPORT)
    return log


@inline
def _roomy(size: int) -> int:
    return size + size // 2 + 1


@subroutine
def make_room(log: ChangeLog, items: int, findings: int) -> None:
    """For one more itemset of so many items, and so many findings about it."""
    if log.itemsets == len(log.hashes):
        log.hashes = grown(log.hashes, 2 * log.itemsets)
        log.offsets = grown(log.offsets, 2 * log.itemsets + 1)
    if log.offsets[log.itemsets] + items > len(log.items):
        log.items = grown(log.items, log.offsets[log.itemsets] + items)
    if log.findings + findings > len(log.found):
        log.found = grown(log.found, log.findings + findings)


@hot
def compact(log: ChangeLog, first_finding: int, first_itemset: int, min_count: int) -> None:
    """Drop the findings that change nothing or are below `min_count`, and their itemsets.

    This is for listings, in which each finding has an itemset of its own, in the same order.
    """
    found, items, offsets, hashes = log.found, log.items, log.offsets, log.hashes
    findings, itemsets, end = first_finding, first_itemset, offsets[first_itemset]
    for change in found[first_finding : log.findings]:
        if change.previous != change.count and not 0 < change.count < min_count:
            old = change.itemset
            if old != itemsets:
                for position in range(offsets[old], offsets[old + 1]):
                    items[np.uint64(end)] = items[np.uint64(position)]
                    end += 1
                offsets[itemsets + 1], hashes[itemsets] = end, hashes[old]
                change.itemset = itemsets
                found[findings] = change
            findings, itemsets, end = findings + 1, itemsets + 1, offsets[itemsets + 1]
    log.findings, log.itemsets = findings, itemsets
