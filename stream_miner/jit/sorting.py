"""Sorting for compiled code, where numpy's sort is slow to compile and allocates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.dialect import inline, specialised

Sorter = Callable[[NDArray[Any], int, int, Any], None]


def sorter(precedes: Callable[[Any, Any, Any], bool]) -> Sorter:
    """Compile Shell's sort for an order. On the usual handful of values it is plain insertion."""

    def sort(values: NDArray[Any], start: int, end: int, context: Any) -> None:
        gap = 1
        while 9 * gap < end - start:
            gap = 3 * gap + 1
        while gap:
            for index in range(start + gap, end):
                value, at = values[np.uint64(index)], index
                while at - gap >= start and precedes(value, values[np.uint64(at - gap)], context):
                    values[np.uint64(at)] = values[np.uint64(at - gap)]
                    at -= gap
                values[np.uint64(at)] = value
            gap //= 3

    return specialised(sort, precedes)


@inline
def _is_less(first: int, second: int, _: None) -> bool:
    return first < second


_sort_ascending = sorter(_is_less)


@inline
def sort_range(values: NDArray[Any], start: int, end: int) -> None:
    _sort_ascending(values, start, end, None)
