"""Sorting for compiled code, where numpy's sort is slow to compile and allocates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.arrays.jit import inline


@inline
def sort_range(values: NDArray[Any], start: int, end: int) -> None:
    """Shell's sort, which on the usual handful of values is plain insertion."""
    gap = 1
    while 9 * gap < end - start:
        gap = 3 * gap + 1
    while gap:
        for index in range(start + gap, end):
            value, place = values[np.uint64(index)], index
            while place - gap >= start and values[np.uint64(place - gap)] > value:
                values[np.uint64(place)] = values[np.uint64(place - gap)]
                place -= gap
            values[np.uint64(place)] = value
        gap //= 3
