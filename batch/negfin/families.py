"""The itemsets that a search finds: counted and logged as they are found.

A *family* is a path of items with a count. When all itemsets are wanted, a promoted item is
optional and is written as `~item`: the family then has a member for each choice among them.
Otherwise the path is the only member.

The log holds, for each family, its base, how many items it shares with the previous path, its
length, its count, and its other items. It is expanded once the result's size is known.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from stream_miner.jit.dialect import Ints, copy, hot, inline, subroutine
from stream_miner.jit.structs import struct

ALL, CLOSED, MAXIMAL = range(3)
ANY_LENGTH = 2**31

LOG_HEADER = 4
MOST_FAMILIES_A_STEP = 1 << 14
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
def new_findings(prefix: Ints, ranks: int, huge: Ints) -> Findings:
    findings = Findings()
    findings.path = np.empty(len(prefix) + ranks + 1, np.int32)
    copy(findings.path, prefix, len(prefix))
    findings.huge = huge
    return findings


@inline
def is_full(findings: Findings) -> bool:
    """Whether the next step of a search might not fit."""
    step = len(findings.path) + (LOG_HEADER + 2) * MOST_FAMILIES_A_STEP
    log_full = findings.logged + step > len(findings.log)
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
        log[np.uint64(end)], log[np.uint64(end + 1)] = findings.base, kept
        log[np.uint64(end + 2)], log[np.uint64(end + 3)] = length, count
        end += LOG_HEADER
        while kept < length:  # mostly once, so a `for` loop's vector code would be a waste
            log[np.uint64(end)] = path[np.uint64(kept)]
            end, kept = end + 1, kept + 1
        findings.logged, findings.kept = end, length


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
