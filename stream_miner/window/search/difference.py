"""Turns two listings of a table, an old one and a new one, into the changes between them."""

import numpy as np

from stream_miner.columns.dictionary import Dictionary
from stream_miner.jit.dialect import Flags, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, add_entry, entry_at, new_slots, slot_finder
from stream_miner.window.search.change_log import ChangeLog, compact


@subroutine
def subtract(
    log: ChangeLog, names: Dictionary, first_itemset: int, old_end: int, min_count: int
) -> None:
    """The findings before `old_end` are the old listing, and the rest are the new one.

    New findings below `min_count` are left over from a rising count, and are dropped.
    """
    found, slots = log.found, new_slots(old_end)
    for old in range(old_end):
        add_entry(slots, log.hashes[found[old].itemset], old)
        found[old].previous, found[old].count = found[old].count, 0

    marks = np.empty(names.size, np.bool_)
    for new in found[old_end : log.findings]:
        if new.count >= min_count:
            slot = _find_old(slots, log.hashes[new.itemset], (log, new.itemset, marks))
            old = entry_at(slots, slot)
            if old != ABSENT:
                found[old].count, new.count = new.count, 0

    compact(log, 0, first_itemset, min_count)
    name_bytes, offsets = 0, names.offsets
    for item in log.items[log.offsets[first_itemset] : log.offsets[log.itemsets]]:
        name_bytes += offsets[np.uint64(item + 1)] - offsets[np.uint64(item)]
    log.name_bytes += name_bytes


@inline
def _has_same_items(finding: int, sought: tuple[ChangeLog, int, Flags]) -> bool:
    log, second, marks = sought
    first = log.found[finding].itemset
    if log.hashes[first] != log.hashes[second]:
        return False
    left = log.items[log.offsets[first] : log.offsets[first + 1]]
    right = log.items[log.offsets[second] : log.offsets[second + 1]]
    for item in right:
        marks[np.uint64(item)] = False
    for item in left:
        marks[np.uint64(item)] = True
    same = len(left) == len(right)
    for item in right:
        same &= marks[np.uint64(item)]
    return same


_find_old = slot_finder(_has_same_items)
