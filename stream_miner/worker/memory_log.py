"""The routed log of a single partition, for agents that run without a broker."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stream_miner.events.parts import Headers, Write
from stream_miner.worker.mine.partition import SegmentBatch
from stream_miner.worker.watermarks import InputEnds

_NO_OTHER_INPUT = InputEnds("", ())


class _MemoryRecord(NamedTuple):
    offset: int
    timestamp: int
    value: bytes | None
    headers: Headers


@dataclass(frozen=True)
class _MemoryLog:
    records: list[_MemoryRecord]
    position: int

    def __iter__(self) -> Iterator[list[_MemoryRecord]]:
        yield self.records


def as_segment_batch(segments: list[tuple[int, Write]], position: int) -> SegmentBatch:
    """What the mine agent would read, had the route agent's segments been written at `position`."""
    now, placed = time.time_ns() // 10**6, enumerate(segments, position)
    records = [_MemoryRecord(offset, now, w.value, w.headers) for offset, (_, w) in placed]
    return SegmentBatch(0, _MemoryLog(records, position + len(records)), _NO_OTHER_INPUT, {})
