"""Records that have been fetched for a partition, and wait for a transaction."""

from collections import deque
from operator import attrgetter

from aiokafka import ConsumerRecord

BUDGET = 4 * 2**20  # of one transaction's input, in bytes of memory
_RECORD_OVERHEAD = 200
_CHUNK = 2048

_value = attrgetter("value")


class Backlog:
    def __init__(self, position: int) -> None:
        self.end = position  # the next offset to fetch, which may lie past transaction markers
        self._chunks: deque[tuple[list[ConsumerRecord], int]] = deque()
        self._weight = 0

    def __bool__(self) -> bool:
        return bool(self._chunks)

    @property
    def full(self) -> bool:
        return self._weight >= BUDGET

    def extend(self, records: list[ConsumerRecord]) -> None:
        for start in range(0, len(records), _CHUNK):
            self._add(records[start : start + _CHUNK])
        self.end = records[-1].offset + 1

    def _add(self, chunk: list[ConsumerRecord]) -> None:
        weight = sum(map(len, filter(None, map(_value, chunk)))) + _RECORD_OVERHEAD * len(chunk)
        if weight > BUDGET and len(chunk) > 1:
            self._add(chunk[: len(chunk) // 2])
            self._add(chunk[len(chunk) // 2 :])
        else:
            self._chunks.append((chunk, weight))
            self._weight += weight

    def take(self) -> tuple[list[ConsumerRecord], int]:
        """One transaction's worth, and the position after it."""
        records: list[ConsumerRecord] = []
        taken = 0
        while self._chunks and taken < BUDGET:
            chunk, weight = self._chunks.popleft()
            records += chunk
            taken += weight
        self._weight -= taken
        return records, self._chunks[0][0][0].offset if self._chunks else self.end
