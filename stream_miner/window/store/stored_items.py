"""The items of a window's baskets, which are most of its memory.

An item's number takes 16 bits. Once one is too large for that, the array is made *wide*, and each
number takes two elements: its low half, then its high half.
"""

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.dialect import Ints, inline

Halves = NDArray[np.uint16]
StoredItems = tuple[Halves, int]  # the array, and 1 if it is wide or else 0

LARGEST_NARROW = 2**16 - 1


@inline
def item_at(items: StoredItems, position: int) -> int:
    halves, wide = items
    if not wide:
        return int(np.int64(halves[np.uint64(position)]))
    low, high = halves[np.uint64(2 * position)], halves[np.uint64(2 * position + 1)]
    return int(np.int64(low) | np.int64(high) << 16)


@inline
def put_item(items: StoredItems, position: int, item: int) -> None:
    halves, wide = items
    if wide:
        halves[np.uint64(2 * position)], halves[np.uint64(2 * position + 1)] = item, item >> 16
    else:
        halves[np.uint64(position)] = item


@inline
def put_items(items: StoredItems, start: int, source: Ints) -> None:
    for index in range(len(source)):
        put_item(items, start + index, source[index])


@inline
def read_items(items: StoredItems, start: int, end: int, target: Ints) -> None:
    for index in range(end - start):
        target[index] = item_at(items, start + index)
