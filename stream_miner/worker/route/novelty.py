"""Counts the texts that have not come before, in fixed memory however many there are."""

import numpy as np

from stream_miner.jit.dialect import Words

_BITS = 25  # 4 MiB, of which only the pages that are touched take memory
_MOST_TEXTS = 1 << 21


class Novelty:
    """One bit for each hash. It forgets all once it holds two million, to keep collisions rare."""

    def __init__(self) -> None:
        self._forget()

    def count_new(self, hashes: Words) -> float:
        """About how many of some distinct texts are new. They are known from now on."""
        if self._held > _MOST_TEXTS:
            self._forget()
        places = (hashes >> np.uint64(64 - _BITS)).astype(np.int64)
        cells, masks = places >> 3, (1 << (places & 7)).astype(np.uint8)
        new = np.flatnonzero(self._seen[cells] & masks == 0)
        np.bitwise_or.at(self._seen, cells[new], masks[new])
        free = 1 - self._held / (1 << _BITS)  # the chance that a new text is seen to be new
        self._held += len(new)
        return len(new) / free

    def _forget(self) -> None:
        self._seen = np.zeros(2**_BITS // 8, np.uint8)
        self._held = 0
