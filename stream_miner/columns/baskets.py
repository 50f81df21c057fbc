"""Baskets in columns: what readers make, segments store and miners take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from stream_miner.columns.dictionary import new_dictionary, number_of
from stream_miner.columns.texts import Texts, chain_offsets, take_runs
from stream_miner.jit.cpython import give_up_gil, regain_gil
from stream_miner.jit.dialect import Bytes, Ints, Longs, Records, kernel_with_gil

NO_TIME = -(2**63)

# What says which basket an event belongs to, and which earlier event it replaces or withdraws.
# A basket's value and an id are each kept as a 128-bit hash of their text, which is zero for none.
LABEL = np.dtype(
    [(name, np.uint64) for name in ("basket_low", "basket_high", "id_low", "id_high")]
    + [("withdraws", np.bool_)],
    align=True,
)

_ONE_KEY = Texts.of([""])


@dataclass(frozen=True, slots=True)
class Baskets:
    """Basket `n` holds the names numbered `items[offsets[n]:offsets[n + 1]]`.

    Names are distinct and already normalised, keys are distinct, and no basket repeats an item.
    Arrays are contiguous and writable: any other kind would compile each kernel again.
    """

    names: Texts
    items: Ints
    offsets: Longs
    keys: Texts
    key_numbers: Ints
    times: Longs  # microseconds since the epoch, or NO_TIME
    labels: Records | None = None  # of LABEL, where the rows are events that make up baskets

    @staticmethod
    def unkeyed(names: Texts, items: Ints, offsets: Longs) -> "Baskets":
        """Baskets without times, all under the key ""."""
        size = len(offsets) - 1
        times = np.full(size, NO_TIME, np.int64)
        return Baskets(names, items, offsets, _ONE_KEY, np.zeros(size, np.int32), times)

    @staticmethod
    def concat(parts: Sequence["Baskets"]) -> "Baskets":
        """One or more parts, in order, under one numbering of names and keys."""
        if len(parts) == 1:
            return parts[0]
        names, items = _merge([(part.names, part.items) for part in parts])
        keys, key_numbers = _merge([(part.keys, part.key_numbers) for part in parts])
        offsets = chain_offsets([part.offsets for part in parts])
        times = np.concatenate([part.times for part in parts])
        return Baskets(names, items, offsets, keys, key_numbers, times, _chain_labels(parts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def with_keys(self, keys: Sequence[str]) -> "Baskets":
        """The same baskets, each under its own key."""
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        key_numbers = np.fromiter(map(numbers.__getitem__, keys), np.int32, len(self))
        return replace(self, keys=Texts.of(numbers), key_numbers=key_numbers)

    def take(self, rows: Ints | Longs) -> "Baskets":
        """These baskets in this order, with only the names and keys that they use."""
        rows = np.ascontiguousarray(rows, np.int32)
        items, offsets = take_runs(self.items, self.offsets, rows)
        key_numbers = self.key_numbers[rows]
        names = self.names.take(renumber(items, self.names.size))
        keys = self.keys.take(renumber(key_numbers, self.keys.size))
        labels = None if self.labels is None else self.labels[rows]
        return Baskets(names, items, offsets, keys, key_numbers, self.times[rows], labels)

    def to_lists(self) -> list[list[str]]:
        names = self.names.to_list()
        items = [names[item] for item in self.items.tolist()]
        return [items[start:end] for start, end in pairwise(self.offsets.tolist())]


@kernel_with_gil
def renumber(numbers: Ints, limit: int) -> Ints:
    """Renumber in place, from zero and in order of first use. Returns the old numbers."""
    thread = give_up_gil(len(numbers))
    new_plus_one = np.zeros(limit, np.int32)
    old = np.empty(min(limit, len(numbers)), np.int32)
    used = 0
    for index, number in enumerate(numbers):
        if not new_plus_one[number]:
            old[used] = number
            used += 1
            new_plus_one[number] = used
        numbers[index] = new_plus_one[number] - 1
    regain_gil(thread)
    return old[:used]


@kernel_with_gil
def look_up(table: Ints, numbers: Ints) -> Ints:
    """As `table[numbers]`, for which NumPy would first widen the numbers to 64 bits."""
    thread, found = give_up_gil(len(numbers)), np.empty(len(numbers), np.int32)
    for index in range(len(numbers)):
        found[np.uint64(index)] = table[np.uint32(numbers[np.uint64(index)])]
    regain_gil(thread)
    return found


def _chain_labels(parts: Sequence[Baskets]) -> Records | None:
    if all(part.labels is None for part in parts):
        return None
    labels = (np.zeros(len(part), LABEL) if part.labels is None else part.labels for part in parts)
    return np.concatenate(list(labels), dtype=LABEL)


def _merge(columns: Sequence[tuple[Texts, Ints]]) -> tuple[Texts, Ints]:
    last = columns[-1][0]
    if all(last.starts_with(texts) for texts, _ in columns[:-1]):
        return last, np.concatenate([numbers for _, numbers in columns])
    utf8, offsets, numbers = distinct(*Texts.concat([texts for texts, _ in columns]))
    starts = np.cumsum([0] + [texts.size for texts, _ in columns])
    parts = [look_up(numbers[at:], used) for (_, used), at in zip(columns, starts, strict=False)]
    return Texts(utf8, offsets), np.concatenate(parts)


@kernel_with_gil
def distinct(utf8: Bytes, offsets: Longs) -> tuple[Bytes, Longs, Ints]:
    """The distinct texts in order of first use, and each text's number among them."""
    thread = give_up_gil(len(offsets))
    dictionary = new_dictionary()
    numbers = np.empty(len(offsets) - 1, np.int32)
    for index in range(len(numbers)):
        numbers[index] = number_of(dictionary, utf8[offsets[index] : offsets[index + 1]])
    regain_gil(thread)
    ends = dictionary.offsets[: dictionary.size + 1]
    return dictionary.utf8[: ends[-1]], ends, numbers
