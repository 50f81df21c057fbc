"""Expands a log of families into the arrays of a result, where each base has a place of its own."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from batch.negfin.families import LOG_HEADER, Constraints
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.jit.dialect import Ints, Longs, inline, kernel

_STRIDE = 4  # items are copied in whole strides, which the processor predicts better
_WORTH_THREADS = 200_000  # items


@dataclass
class JobFindings:
    """What one job found, without its baskets: for each thread, its logs in order."""

    itemsets: Longs  # by base
    items: Longs
    longest_path: int
    logs: list[list[Ints]] = field(default_factory=list)


class Listing(NamedTuple):
    items: Ints
    offsets: Longs
    counts: Longs
    next_row: Longs  # by base
    next_item: Longs
    end_item: Longs


class Family(NamedTuple):
    """Room for one thread to take a path apart."""

    member: Ints  # the required items, and then the chosen ones
    options: Ints
    required: Ints  # by length: how many of the path's first items are required
    chosen: Ints  # by position in the member: which option stands there


def list_itemsets(
    jobs: list[JobFindings], baskets: Baskets, constraints: Constraints, threads: int
) -> Itemsets:
    """Give each base its place, so that the order does not depend on the threads."""
    items = np.empty(sum(int(job.items.sum()) for job in jobs), np.int32)
    counts = np.empty(sum(int(job.itemsets.sum()) for job in jobs), np.int64)
    offsets = np.zeros(len(counts) + 1, np.int64)
    tasks = []
    row = item = 0
    for job in jobs:
        rows, ends = row + np.cumsum(job.itemsets), item + np.cumsum(job.items)
        listing = Listing(items, offsets, counts, rows - job.itemsets, ends - job.items, ends)
        tasks += [(logs, job.longest_path, listing) for logs in job.logs]
        row, item = rows[-1], ends[-1]

    def write(logs: list[Ints], longest_path: int, listing: Listing) -> None:
        family = Family(*np.zeros((len(Family._fields), longest_path + _STRIDE), np.int32))
        for log in logs:
            _expand(log, constraints, family, listing)

    if threads > 1 and len(items) > _WORTH_THREADS:
        with ThreadPoolExecutor(threads, "negfin") as pool:
            list(pool.map(lambda task: write(*task), tasks))
    else:
        for task in tasks:
            write(*task)
    return Itemsets(baskets.names, items, offsets, counts, len(baskets))


@kernel
def _expand(log: Ints, constraints: Constraints, family: Family, listing: Listing) -> None:
    """List the members of each family in a log. A base's logs must come in order."""
    read = 0
    while read < len(log):
        base = log[read]
        row, end = listing.next_row[base], listing.next_item[base]
        limit = listing.end_item[base]
        while read < len(log) and log[np.uint64(read)] == base:
            kept, length = log[np.uint64(read + 1)], log[np.uint64(read + 2)]
            count, read = log[np.uint64(read + 3)], read + LOG_HEADER
            required = int(np.int64(family.required[np.uint64(kept)]))
            while kept < length:
                item = log[np.uint64(read)]
                family.member[np.uint64(required)] = item
                family.options[np.uint64(kept - required)] = ~item
                required, kept, read = required + (item >= 0), kept + 1, read + 1
                family.required[np.uint64(kept)] = required
            place, shape = (row, end, limit), (required, length - required)
            row, end = _list_members(listing, place, family, shape, count, constraints)
        listing.next_row[base], listing.next_item[base] = row, end


@inline
def _list_members(
    listing: Listing,
    place: tuple[int, int, int],
    family: Family,
    shape: tuple[int, int],
    count: int,
    constraints: Constraints,
) -> tuple[int, int]:
    """Go through the choices of optional items depth first, but only those of a wanted length."""
    (row, end, limit), (required, optional) = place, shape
    length, option = required, 0
    while True:
        if length >= constraints.min_length:
            _copy_member(listing.items, end, limit, family.member, length)
            listing.counts[np.uint64(row)] = count
            row, end = row + 1, end + length
            listing.offsets[np.uint64(row)] = end
        while (
            option == optional
            or length == constraints.max_length
            or length + optional - option < constraints.min_length
        ):
            if length == required:
                return row, end
            length -= 1
            option = family.chosen[np.uint64(length)] + 1
        family.member[np.uint64(length)] = family.options[np.uint64(option)]
        family.chosen[np.uint64(length)] = option
        length, option = length + 1, option + 1


@inline
def _copy_member(items: Ints, at: int, limit: int, member: Ints, length: int) -> None:
    """A stride may run over into the next itemset's place, but never into another base's."""
    copied = 0
    while copied < length and at + copied + _STRIDE <= limit:
        for index in range(_STRIDE):
            items[np.uint64(at + copied + index)] = member[np.uint64(copied + index)]
        copied += _STRIDE
    while copied < length:
        items[np.uint64(at + copied)] = member[np.uint64(copied)]
        copied += 1
