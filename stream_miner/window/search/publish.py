"""Puts a search's findings in order, and reports each step as its message will."""

import numpy as np

from stream_miner.columns.itemsets import digest_term
from stream_miner.jit.dialect import Longs, grown, hot, inline, subroutine
from stream_miner.window.search.change_log import ChangeLog
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.state import Summary

_ADDED, _UPDATED, _REMOVED = range(3)


@subroutine
def file_findings(log: ChangeLog, summary: Summary, parameters: Parameters, steps: int) -> Longs:
    """Move the findings of the first steps to the log's changes, and into the key's digest.

    Step `s` has the changes between bounds `3 * s - 3` and `3 * s`: added, updated, removed.
    """
    if log.changed + log.findings > len(log.changes):
        log.changes = grown(log.changes, log.changed + log.findings)
    if log.reported + steps > len(log.reports):
        log.reports = grown(log.reports, log.reported + steps)
    bounds = np.zeros(3 * steps + 2, np.int64)
    _sort(log, summary, parameters, steps, bounds)
    return bounds


@hot
def _sort(
    log: ChangeLog, summary: Summary, parameters: Parameters, steps: int, bounds: Longs
) -> None:
    """A counting sort by step and kind, which updates the digest on its way."""
    found, changes, hashes = log.found[: log.findings], log.changes, log.hashes
    digest = summary.digest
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
    log.changed, log.findings, summary.digest = bounds[-1], 0, digest


@inline
def _kind(previous: int, count: int) -> int:
    return int(previous > 0) + int(count == 0)


@hot
def report(
    log: ChangeLog,
    summary: Summary,
    parameters: Parameters,
    bounds: Longs,
    before: tuple[int, int, bool],
) -> None:
    """Report the step just taken, given its four bounds, and the size, count and limit before."""
    entry = log.reports[log.reported]
    log.reported += 1
    entry.added, entry.updated = bounds[0], bounds[1]
    entry.removed, entry.end = bounds[2], bounds[3]
    summary.total += (entry.updated - entry.added) - (entry.end - entry.removed)
    entry.seq, entry.surplus = summary.seq, summary.surplus
    entry.time, entry.size = summary.time, summary.size
    entry.min_count, entry.limited, entry.total = summary.min_count, summary.limited, summary.total

    size, min_count, limited = before
    rescaled = summary.total > 0 and (size != summary.size or min_count != summary.min_count)
    noted = bool(parameters.updates) and (rescaled or limited != summary.limited)
    entry.sends = entry.end > entry.added or noted
    entry.reset, entry.outgrown = entry.sends and not summary.announced, False
    summary.announced |= entry.sends
