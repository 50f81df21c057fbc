"""Notices partitions that have records waiting and do not advance, and says why."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from stream_miner.kafka.patches.network import network_of
from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.runtime.partition import Partition

STALL_SECONDS = 60.0
CHECK_SECONDS = 5.0
_REPLY_SECONDS = 5.0

log = logging.getLogger(__name__)


class _Wait(NamedTuple):
    position: int
    since: float


class Stalls:
    """Asks the brokers where the logs end, since a paused partition has no fetches to tell it."""

    def __init__(self) -> None:
        self.stalled: set[TopicPartition] = set()
        self._ends: dict[TopicPartition, int] = {}  # high watermarks
        self._readable: dict[TopicPartition, int] = {}  # last stable offsets
        self._presumed: dict[TopicPartition, int] = {}  # the group's offsets, until a restore ends
        self._waits: dict[TopicPartition, _Wait] = {}
        self._quota: str | None = None

    def note_end(self, where: TopicPartition, end: int) -> None:
        self._ends[where] = max(end, self._ends.get(where, 0))

    def lag(self, partition: Partition) -> int:
        position = self._position(partition)
        return 0 if position is None else max(0, self._ends.get(partition.where, 0) - position)

    def forget(self, where: TopicPartition) -> None:
        self.stalled.discard(where)
        for known in (self._ends, self._readable, self._presumed, self._waits):
            known.pop(where, None)

    async def measure(self, consumer: AIOKafkaConsumer, partitions: list[Partition]) -> None:
        """Where a broker does not answer, the last known offsets are kept."""
        self._quota = network_of(consumer).throttles.recent()
        places = [partition.where for partition in partitions]
        with suppress(errors.KafkaError, TimeoutError):
            async with asyncio.timeout(_REPLY_SECONDS):
                self._ends |= await high_watermarks(consumer, places)
                self._readable |= await consumer.end_offsets(list(self._waits))
                unknown = [each.where for each in partitions if self._position(each) is None]
                for where, first in (await consumer.beginning_offsets(unknown)).items():
                    self._presumed[where] = max(first, await consumer.committed(where) or 0)

    def judge(self, partition: Partition) -> None:
        where, position, now = partition.where, self._position(partition), time.monotonic()
        wait, lag = self._waits.get(where), self.lag(partition)
        if wait and wait.position == position and lag:
            if now - wait.since >= STALL_SECONDS and where not in self.stalled:
                self.stalled.add(where)
                message = "%s is stalled at offset %d, with %d more waiting: %s"
                log.warning(message, partition.name, position, lag, self._cause(partition))
            return
        if where in self.stalled:
            self.stalled.remove(where)
            log.info("%s is no longer stalled", partition.name)
        if lag and position is not None:
            self._waits[where] = _Wait(position, now)
        else:
            self._waits.pop(where, None)

    def _position(self, partition: Partition) -> int | None:
        known = partition.position
        return self._presumed.get(partition.where) if known is None else known

    def _cause(self, partition: Partition) -> str:
        readable = self._readable.get(partition.where)
        if partition.stage and readable is not None and readable == partition.position:
            return "a producer has left a transaction open there, and nothing after it can be read"
        return f"{partition.activity}, and {self._quota}" if self._quota else partition.activity
