"""Many records to send, without a Python object for each."""

from collections.abc import Sequence
from typing import NamedTuple

from stream_miner.columns.json_text import put
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Bytes, Ints, Longs, inline

Runs = tuple[Bytes, Longs]  # a `Texts` as a plain tuple, which is how kernels take it


class WriteColumns(NamedTuple):
    """An empty value stands for a tombstone. Neither column has spare room at its end."""

    keys: Texts
    values: Texts

    @staticmethod
    def concat(parts: Sequence["WriteColumns"]) -> "WriteColumns":
        if len(parts) == 1:
            return parts[0]
        return WriteColumns(*map(Texts.concat, zip(*parts, strict=True)))

    @property
    def nbytes(self) -> int:
        return len(self.keys.utf8) + len(self.values.utf8)

    def take(self, numbers: Ints) -> "WriteColumns":
        return WriteColumns(self.keys.take(numbers), self.values.take(numbers))


@inline
def put_run(text: Bytes, at: int, runs: Runs, number: int) -> int:
    """Write one text of a column, and return the position after it."""
    utf8, offsets = runs
    return put(text, at, utf8[offsets[number] : offsets[number + 1]])
