"""Counts the selected group over the course of the window, in slices."""

import numpy as np

from stream_miner.jit.bits import popcount, trailing_zeros
from stream_miner.jit.dialect import Longs, hot, subroutine
from stream_miner.signals.look import Look, old_start

# The old slices come first. Those of each part are equal in time, or in a count window in baskets.
OLD_SLICES, RECENT_SLICES = 56, 16
SLICES = OLD_SLICES + RECENT_SLICES


@subroutine
def timeline_of(look: Look, row: int) -> Longs:
    """How many of a row's baskets are in each slice."""
    if not len(look.slices):
        look.slices = np.full(64 * look.words, SLICES, np.uint8)
        _cut(look, old_start(look), look.old, 0, OLD_SLICES)
        _cut(look, 0, look.recent, OLD_SLICES, RECENT_SLICES)
    counts = np.zeros(SLICES, np.int64)
    _count(look, row, counts)
    return counts


@hot
def _cut(look: Look, start: int, baskets: int, first: int, slices: int) -> None:
    """Share out the baskets from position `start` among the slices from `first`."""
    columns, times, parameters = look.columns, look.cursor.times, look.parameters
    if not parameters.timed:
        scale = slices / max(baskets, 1)
        for place in range(baskets):
            look.slices[np.uint64(start + place)] = first + int((place + 0.5) * scale)
        return
    end = look.cursor.newest - (0 if first else parameters.recent)
    earliest = end - parameters.recent if first else end
    for column in columns[start : start + baskets]:
        earliest = min(earliest, times[np.uint64(column)])
    scale = slices / (end - earliest + 1)
    for position in range(start, start + baskets):
        elapsed = times[np.uint64(columns[np.uint64(position)])] - earliest
        look.slices[np.uint64(position)] = first + min(int(elapsed * scale), slices - 1)


@hot
def _count(look: Look, row: int, counts: Longs) -> None:
    bits, slices = look.bits, look.slices
    for word in range(look.words):
        rest = bits[np.uint64(row * look.words + word)]
        first = slices[np.uint64(64 * word)]
        # A count window's slices are runs of positions, so most words lie within one.
        if not look.parameters.timed and first == slices[np.uint64(64 * word + 63)]:
            counts[first] += popcount(rest)
            continue
        while rest:
            counts[slices[np.uint64(64 * word + trailing_zeros(rest))]] += 1
            rest &= rest - np.uint64(1)


@subroutine
def newest_times(look: Look) -> Longs:
    """The newest time of any basket up to the end of each slice. Call `timeline_of` first."""
    newest, times = np.empty(SLICES, np.int64), look.cursor.times
    newest[:] = -(2**63)
    for start, baskets in ((0, look.recent), (old_start(look), look.old)):
        for position in range(start, start + baskets):
            number = look.slices[position]
            newest[number] = max(newest[number], times[look.columns[position]])
    for number in range(1, SLICES):
        newest[number] = max(newest[number], newest[number - 1])
    return newest
