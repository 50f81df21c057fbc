"""What the search finds, counted at once and listed later.

A *family* is a path of items with a count. When all itemsets are wanted, a promoted item is
optional and is written as its complement: the family then has a member for each choice among them.
Otherwise the path is the only member.

The log holds, for each family, its base, how much of the path before it is kept, its length, its
count, and the rest of its path. Once the sizes are known, it is expanded straight into the result.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from stream_miner.jit.dialect import Ints, Longs, copy, hot, inline, kernel, subroutine
from stream_miner.jit.structs import struct

ALL, CLOSED, MAXIMAL = range(3)

_HEADER = 4
_VAST = 2**31  # itemsets in one family: too many to list, and their sum could overflow


class Goal(NamedTuple):
    kind: int
    min_count: int
    min_length: int
    max_length: int


@struct
class Findings:
    listing: bool
    base: int
    path: Ints
    kept: int  # how much of the path is as the log last had it
    itemsets: int  # found under this base, and not yet handed over
    items: int
    log: Ints
    logged: int
    vast: Ints  # pairs of required and optional items, for Python's integers to count
    vast_size: int


@subroutine
def new_findings(prefix: Ints, ranks: int, log: Ints, vast: Ints) -> Findings:
    findings = Findings()
    findings.path = np.empty(len(prefix) + ranks + 1, np.int32)
    copy(findings.path, prefix, len(prefix))
    findings.log, findings.vast = log, vast
    return findings


@inline
def is_full(findings: Findings) -> bool:
    log_full = findings.logged + _HEADER + len(findings.path) > len(findings.log)
    return log_full | (findings.vast_size == len(findings.vast))


@inline
def record(findings: Findings, goal: Goal, length: int, optional: int, count: int) -> None:
    """Count the family of the path's first `length` items, and log it if it is to be listed."""
    required = length - optional
    if required >= goal.min_length and length <= goal.max_length and optional <= 30:
        itemsets = 1 << optional
        items = itemsets * (required + length) >> 1
    else:
        itemsets, items = _size_within_limits(goal, required, optional)
    if itemsets >= _VAST:
        findings.vast[findings.vast_size] = required
        findings.vast[findings.vast_size + 1] = optional
        findings.vast_size += 2
        return
    findings.itemsets += itemsets
    findings.items += items
    if findings.listing and itemsets:
        log, path, end, kept = findings.log, findings.path, findings.logged, findings.kept
        for index, value in enumerate((findings.base, kept, length, count)):
            log[np.uint64(end + index)] = value
        findings.logged = _append(log, end + _HEADER, path, kept, length)
        findings.kept = length


@inline
def _append(target: Ints, end: int, source: Ints, start: int, stop: int) -> int:
    for index in range(start, stop):
        target[np.uint64(end)] = source[np.uint64(index)]
        end += 1
    return end


@hot
def _size_within_limits(goal: Goal, required: int, optional: int) -> tuple[int, int]:
    """A family's itemsets and their items. The count stops once it is vast."""
    itemsets = items = 0
    most = min(optional, goal.max_length - required)
    for chosen in range(max(0, goal.min_length - required), most + 1):
        choices = 1
        for step in range(min(chosen, optional - chosen)):
            choices = choices * (optional - step) // (step + 1)
            if choices >= _VAST:
                return _VAST, 0
        itemsets += choices
        items += choices * (required + chosen)
    return itemsets, items


def vast_size(goal: Goal, required: int, optional: int) -> int:
    """The exact number of itemsets in a vast family."""
    too_short = range(goal.min_length - required)
    allowed = range(len(too_short), goal.max_length - required + 1)
    if allowed.stop > optional:
        return (1 << optional) - sum(comb(optional, chosen) for chosen in too_short)
    return sum(comb(optional, chosen) for chosen in allowed)


class Listing(NamedTuple):
    items: Ints
    offsets: Longs
    counts: Longs
    next_row: Longs  # by base
    next_item: Longs


@kernel
def expand(log: Ints, goal: Goal, longest_path: int, listing: Listing) -> None:
    """List the members of each family in a log. A base's logs must come in order."""
    path = np.empty(longest_path, np.int32)
    scratch = np.empty(3 * longest_path + 3, np.int32)
    _expand(log, goal, path, scratch, listing)


@hot
def _expand(log: Ints, goal: Goal, path: Ints, scratch: Ints, listing: Listing) -> None:
    read = 0
    while read < len(log):
        base = log[read]
        row, end = listing.next_row[base], listing.next_item[base]
        while read < len(log) and log[read] == base:
            kept, length, count = log[read + 1], log[read + 2], log[read + 3]
            start, read = read + _HEADER, read + _HEADER + length - kept
            _append(path, kept, log, start, read)
            if goal.kind == ALL:
                row, end = _list_members(listing, row, end, path[:length], count, goal, scratch)
            else:
                row, end = _list(listing, row, end, path[:length], count)
        listing.next_row[base], listing.next_item[base] = row, end


@inline
def _list(listing: Listing, row: int, end: int, items: Ints, count: int) -> tuple[int, int]:
    copy(listing.items[end:], items, len(items))
    listing.offsets[np.uint64(row + 1)] = end + len(items)
    listing.counts[np.uint64(row)] = count
    return row + 1, end + len(items)


@inline
def _list_members(
    listing: Listing, row: int, end: int, path: Ints, count: int, goal: Goal, scratch: Ints
) -> tuple[int, int]:
    """Go through the choices of optional items depth first, but only those of a wanted length."""
    member, options, chosen = scratch, scratch[len(path) + 1 :], scratch[2 * len(path) + 2 :]
    required = optional = 0
    for item in path:
        member[required], options[optional] = item, ~item
        required += item >= 0
        optional += item < 0

    length, option = required, 0
    while True:
        if length >= goal.min_length:
            row, end = _list(listing, row, end, member[:length], count)
        while (
            option == optional
            or length == goal.max_length
            or length + optional - option < goal.min_length
        ):
            if length == required:
                return row, end
            length -= 1
            option = chosen[length] + 1
        member[length], chosen[length] = options[option], option
        length += 1
        option += 1
