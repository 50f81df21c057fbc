"""Many strings in two arrays, so that compiled code can read them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.bits import ONE, ZERO, mix, word_at
from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs, Words, copy, inline, kernel_with_gil

T = TypeVar("T", bound=np.generic)


class Texts(NamedTuple):
    """Text `n` is `utf8[offsets[n]:offsets[n + 1]]`, as in Arrow. Both arrays are writable."""

    utf8: Bytes
    offsets: Longs

    @staticmethod
    def of(strings: Iterable[str]) -> "Texts":
        encoded = list(map(str.encode, strings))
        offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
        return Texts(np.frombuffer(bytearray().join(encoded), np.uint8), offsets)

    @staticmethod
    def concat(parts: Sequence["Texts"]) -> "Texts":
        utf8 = np.concatenate([part.utf8[: part.offsets[-1]] for part in parts])
        return Texts(utf8, chain_offsets([part.offsets for part in parts]))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def __reduce__(self) -> tuple[type["Texts"], tuple[Bytes, Longs]]:
        """Spare room after the last text holds whatever was in memory, so a pickle omits it."""
        return Texts, (self.utf8[: self.offsets[-1]], self.offsets)

    def at(self, number: int) -> str:
        return self.utf8[self.offsets[number] : self.offsets[number + 1]].tobytes().decode()

    def to_list(self) -> list[str]:
        utf8 = self.utf8[: self.offsets[-1]].tobytes()
        return [utf8[start:end].decode() for start, end in pairwise(self.offsets.tolist())]

    def starts_with(self, other: "Texts") -> bool:
        ends, size = self.offsets[: len(other.offsets)], other.offsets[-1]
        return np.array_equal(ends, other.offsets) and np.array_equal(
            self.utf8[:size], other.utf8[:size]
        )

    def take(self, numbers: Ints) -> "Texts":
        return Texts(*take_runs(self.utf8, self.offsets, numbers))

    def hashes(self) -> Words:
        return _hashes(self.utf8, self.offsets)

    def among(self, strings: Collection[str]) -> Flags:
        """Which of the texts are one of a few strings."""
        found = np.isin(self.hashes(), Texts.of(strings).hashes())
        for number in np.flatnonzero(found).tolist():
            found[number] = self.at(number) in strings
        return found


def chain_offsets(offsets: Sequence[Longs]) -> Longs:
    """The offsets of several arrays of runs, once those arrays are joined."""
    starts = np.cumsum([0] + [part[-1] for part in offsets])
    ends = [part[1:] + start for part, start in zip(offsets, starts, strict=False)]
    return np.concatenate([starts[:1], *ends])


@kernel_with_gil
def take_runs(values: NDArray[T], offsets: Longs, numbers: Ints) -> tuple[NDArray[T], Longs]:
    """Gather the runs `values[offsets[n]:offsets[n + 1]]`."""
    thread = give_up_gil(len(numbers))
    ends = np.zeros(len(numbers) + 1, np.int64)
    for index, number in enumerate(numbers):
        ends[index + 1] = ends[index] + offsets[number + 1] - offsets[number]
    taken = np.empty(ends[-1], values.dtype)
    for index, number in enumerate(numbers):
        copy(taken[ends[index] :], values[offsets[number] :], ends[index + 1] - ends[index])
    regain_gil(thread)
    return taken, ends


@inline
def text_hash(text: Bytes) -> np.uint64:
    """Texts of under 8 bytes never share a hash. Stored digests depend on this function."""
    state, whole = ZERO, len(text) & ~7
    for start in range(0, whole, 8):
        state = mix(state ^ word_at(text, start)) + np.uint64(len(text))
    # The tail is the bytes after the last whole word, the first of them highest, under a set bit.
    tail, above = ZERO, ONE << np.uint64(8 * (len(text) - whole))
    if whole:  # a fixed count of bytes is one load, where a loop's end is hard to predict
        for index in range(8):
            tail = tail << np.uint64(8) | np.uint64(text[np.uint64(len(text) - 8 + index)])
    else:
        for byte in text:
            tail = tail << np.uint64(8) | np.uint64(byte)
    return mix(state ^ (tail & (above - ONE) | above))


@kernel_with_gil
def _hashes(utf8: Bytes, offsets: Longs) -> Words:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for number in range(len(hashes)):
        hashes[number] = text_hash(utf8[offsets[number] : offsets[number + 1]])
    return hashes
