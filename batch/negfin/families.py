"""The itemsets that a search finds: counted as they are found, and listed afterwards.

A *family* is a path of items with a count. When all itemsets are wanted, a promoted item is
optional and is written as `~item`: the family then has a member for each choice among them.
Otherwise the path is the only member.

The log holds, for each family, its base, how many items it shares with the previous path, its
length, its count, and its other items. It is expanded once the result's size is known.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from stream_miner.jit.dialect import Ints, Longs, copy, hot, inline, kernel, subroutine
from stream_miner.jit.structs import struct

ALL, CLOSED, MAXIMAL = range(3)
ANY_LENGTH = 2**31

LOG_HEADER = 4
_HUGE = 2**31  # itemsets in one family: too many to list, and their sum could overflow


class Constraints(NamedTuple):
    kind: int
    min_count: int
    min_length: int
    max_length: int


@struct
class Findings:
    listing: bool
    base: int
    path: Ints
    kept: int  # how many leading items the path shares with the last one logged
    itemsets: int  # found under this base, and not yet handed over
    items: int
    log: Ints
    logged: int
    huge: Ints  # (required, optional) item counts of huge families, which Python adds up
    huge_used: int


@subroutine
def new_findings(prefix: Ints, ranks: int, log: Ints, huge: Ints) -> Findings:
    findings = Findings()
    findings.path = np.empty(len(prefix) + ranks + 1, np.int32)
    copy(findings.path, prefix, len(prefix))
    findings.log, findings.huge = log, huge
    return findings


@inline
def is_full(findings: Findings) -> bool:
    log_full = findings.logged + LOG_HEADER + len(findings.path) > len(findings.log)
    return log_full | (findings.huge_used == len(findings.huge))


@inline
def record(
    findings: Findings, constraints: Constraints, length: int, optional: int, count: int
) -> None:
    """Count the family of the path's first `length` items, and log it if it is to be listed."""
    required = length - optional
    if required >= constraints.min_length and length <= constraints.max_length and optional <= 30:
        itemsets = 1 << optional
        items = itemsets * (required + length) >> 1
    else:
        itemsets, items = _size_within_limits(constraints, required, optional)
    if itemsets >= _HUGE:
        findings.huge[findings.huge_used] = required
        findings.huge[findings.huge_used + 1] = optional
        findings.huge_used += 2
        return
    findings.itemsets += itemsets
    findings.items += items
    if findings.listing and itemsets:
        log, path, end, kept = findings.log, findings.path, findings.logged, findings.kept
        for index, value in enumerate((findings.base, kept, length, count)):
            log[np.uint64(end + index)] = value
        findings.logged = _append(log, end + LOG_HEADER, path, kept, length)
        findings.kept = length


@inline
def _append(target: Ints, end: int, source: Ints, start: int, stop: int) -> int:
    for index in range(start, stop):
        target[np.uint64(end)] = source[np.uint64(index)]
        end += 1
    return end


@hot
def _size_within_limits(constraints: Constraints, required: int, optional: int) -> tuple[int, int]:
    """A family's itemsets and their items. The count stops once it is huge."""
    itemsets = items = 0
    most = min(optional, constraints.max_length - required)
    for chosen in range(max(0, constraints.min_length - required), most + 1):
        choices = 1
        for step in range(min(chosen, optional - chosen)):
            choices = choices * (optional - step) // (step + 1)
            if choices >= _HUGE:
                return _HUGE, 0
        itemsets += choices
        items += choices * (required + chosen)
    return itemsets, items


def huge_family_size(constraints: Constraints, required: int, optional: int) -> int:
    """The exact number of itemsets in a huge family."""
    too_short = range(constraints.min_length - required)
    allowed = range(len(too_short), constraints.max_length - required + 1)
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
def expand(log: Ints, constraints: Constraints, longest_path: int, listing: Listing) -> None:
    """List the members of each family in a log. A base's logs must come in order."""
    path = np.empty(longest_path, np.int32)
    scratch = np.empty(3 * longest_path + 3, np.int32)
    _expand(log, constraints, path, scratch, listing)


@hot
def _expand(
    log: Ints, constraints: Constraints, path: Ints, scratch: Ints, listing: Listing
) -> None:
    read = 0
    while read < len(log):
        base = log[read]
        row, end = listing.next_row[base], listing.next_item[base]
        while read < len(log) and log[read] == base:
            kept, length, count = log[read + 1], log[read + 2], log[read + 3]
            start, read = read + LOG_HEADER, read + LOG_HEADER + length - kept
            _append(path, kept, log, start, read)
            if constraints.kind == ALL:
                row, end = _list_members(
                    listing, row, end, path[:length], count, constraints, scratch
                )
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
    listing: Listing,
    row: int,
    end: int,
    path: Ints,
    count: int,
    constraints: Constraints,
    scratch: Ints,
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
        if length >= constraints.min_length:
            row, end = _list(listing, row, end, member[:length], count)
        while (
            option == optional
            or length == constraints.max_length
            or length + optional - option < constraints.min_length
        ):
            if length == required:
                return row, end
            length -= 1
            option = chosen[length] + 1
        member[length], chosen[length] = options[option], option
        length += 1
        option += 1
