"""Puts a search's findings in order, and reports each step as its message will."""

import numpy as np

from stream_miner.columns.itemsets import digest_term
from stream_miner.jit.dialect import Flags, Longs, grown, hot, inline, subroutine
from stream_miner.window.search.change_log import ChangeLog
from stream_miner.window.store.state import KeyWindow, Parameters, seq_of

_ADDED, _UPDATED, _REMOVED = range(3)


@subroutine
def file_findings(log: ChangeLog, window: KeyWindow, parameters: Parameters, steps: int) -> Longs:
    """Move the findings of the first steps to the log's changes, and into the window's digest.

    Step `s` has the changes between bounds `3 * s - 3` and `3 * s`: added, updated, removed.
    """
    if log.changed + log.findings > len(log.changes):
        log.changes = grown(log.changes, log.changed + log.findings)
    if log.reported + steps > len(log.reports):
        log.reports = grown(log.reports, log.reported + steps)
    bounds = np.zeros(3 * steps + 2, np.int64)
    _sort(log, window, parameters, steps, bounds)
    return bounds


@hot
def _sort(
    log: ChangeLog, window: KeyWindow, parameters: Parameters, steps: int, bounds: Longs
) -> None:
    found, changes, hashes, digest = (
        log.found[: log.findings],
        log.changes,
        log.hashes,
        window.digest,
    )
    for change in found:
        if change.step <= steps:
            kind = _kind(change.previous, change.count)
            bounds[np.uint64(3 * change.step + kind - 1)] += parameters.updates | (kind != _UPDATED)
    bounds[0] = bounds[1] = log.changed
    for position in range(2, len(bounds)):
        bounds[position] += bounds[position - 1]
    # Each bound is now the start of the next group, and moves to that group's end as it fills.
    for change in found:
        if change.step <= steps:
            kind, hashed = _kind(change.previous, change.count), hashes[np.uint64(change.itemset)]
            if kind != _ADDED:
                digest -= digest_term(hashed, change.previous)
            if kind != _REMOVED:
                digest += digest_term(hashed, change.count)
            if parameters.updates or kind != _UPDATED:
                group = np.uint64(3 * change.step + kind - 2)
                changes[np.uint64(bounds[group])] = change
                bounds[group] += 1
    log.changed, log.findings, window.digest = bounds[-1], 0, digest


@inline
def _kind(previous: int, count: int) -> int:
    return int(previous > 0) + int(count == 0)


@hot
def report(
    log: ChangeLog,
    window: KeyWindow,
    parameters: Parameters,
    bounds: Longs,
    before: tuple[int, int, bool],
) -> None:
    """Report the step just taken, given its four bounds, and the size, count and limit before."""
    entry = log.reports[log.reported]
    log.reported += 1
    entry.added, entry.updated, entry.removed, entry.end = (
        bounds[0],
        bounds[1],
        bounds[2],
        bounds[3],
    )
    window.total += (entry.updated - entry.added) - (entry.end - entry.removed)
    entry.seq, entry.time, entry.size = seq_of(window), window.time, window.size
    entry.min_count, entry.limited, entry.total = window.min_count, window.limited, window.total

    size, min_count, limited = before
    rescaled = window.total > 0 and (size != window.size or min_count != window.min_count)
    noted = bool(parameters.updates) and (rescaled or limited != window.limited)
    entry.sends = entry.end > entry.added or noted
    entry.reset = entry.sends and not window.announced
    window.announced |= entry.sends


@subroutine
def subtract(log: ChangeLog, old_end: int, min_count: int, items: int) -> None:
    """Turn two listings in the findings, old then new, into the changes from one to the other.

    New findings below `min_count` are left over from a rising threshold, and are dropped.
    """
    found, size = log.found, 2
    while size < 2 * old_end:
        size *= 2
    slots = np.zeros(size, np.int32)  # open addressing: an old finding's position plus one
    for old in range(old_end):
        slot = np.int64(log.hashes[found[old].itemset] & np.uint64(size - 1))
        while slots[slot]:
            slot = (slot + 1) & (size - 1)
        slots[slot] = old + 1
        found[old].previous, found[old].count = found[old].count, 0

    marks = np.empty(items, np.bool_)
    for new in found[old_end : log.findings]:
        new.count *= new.count >= min_count
        slot = np.int64(log.hashes[new.itemset] & np.uint64(size - 1))
        while slots[slot] and new.count:
            match = found[slots[slot] - 1]
            if _same_items(log, match.itemset, new.itemset, marks):
                match.count, new.count = new.count, 0
            slot = (slot + 1) & (size - 1)

    kept = 0
    for change in found[: log.findings]:
        if change.previous != change.count:
            found[kept] = change
            kept += 1
    log.findings = kept


@inline
def _same_items(log: ChangeLog, first: int, second: int, marks: Flags) -> bool:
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
