"""The lines of a file as records that a scanner can read, as it reads a topic's."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from stream_miner.columns.spans import PADDING, Spans
from stream_miner.decoding.packed_records import PackedRecords, RecordColumns
from stream_miner.decoding.records import NO_TIMESTAMP, Event


class LineRecords(PackedRecords):
    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[Event]:
        return map(Event, repeat(None), self._lines)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._lines[index]
        return LineRecords(chosen) if isinstance(index, slice) else Event(None, chosen)

    def columns(self) -> RecordColumns:
        data = np.frombuffer(bytearray(b"\n").join([*self._lines, bytes(PADDING)]), np.uint8)
        lengths = np.fromiter(map(len, self._lines), np.int32, len(self))
        ends = np.cumsum(lengths + 1, dtype=np.int32) - 1
        no_keys, timestamps = Spans(data, ends, ends), np.full(len(self), NO_TIMESTAMP)
        return RecordColumns(no_keys, Spans(data, ends - lengths, ends), timestamps, b"")
