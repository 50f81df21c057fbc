"""Numbers the names of items, for readers that have found the distinct values themselves."""

import numpy as np

from stream_miner.arrays.jit import Ints
from stream_miner.arrays.packing import NO_ITEM
from stream_miner.arrays.texts import Texts


def number_names(names: list[str]) -> tuple[Texts, Ints]:
    """The distinct names, and the number of each given one. A blank is NO_ITEM."""
    distinct = dict.fromkeys(names)
    distinct.pop("", None)
    numbers = {"": NO_ITEM} | {name: number for number, name in enumerate(distinct)}
    return Texts.of(distinct), np.fromiter(map(numbers.__getitem__, names), np.int32, len(names))
