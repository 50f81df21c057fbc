"""Keeps the newest whole snapshot of each key in one partition of the snapshots topic."""

from hashlib import blake2b
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_miner.events.parts import Joiner
from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.reading import read_into
from stream_miner.settings.kafka import KafkaSettings


class EncodedSnapshot(NamedTuple):
    value: bytes
    fingerprint: bytes


class SnapshotReader:
    def __init__(self, kafka: KafkaSettings, number: int) -> None:
        self.whole: dict[str, EncodedSnapshot] = {}
        self.torn: set[str] = set()  # keys whose newest parts do not make a snapshot
        self._kafka = kafka
        self._partition = TopicPartition(kafka.snapshots, number)
        self._starts: dict[TopicPartition, int] = {}
        self._joiner = Joiner()

    async def catch_up(self, consumer: AIOKafkaConsumer) -> None:
        # Compaction may remove a record under a long read. What replaced it lies beyond that
        # read's end, and without it the key would look torn or dropped.
        if await self._read(consumer):
            await self._read(consumer)

    async def _read(self, consumer: AIOKafkaConsumer) -> bool:
        # This end lies before any open transaction, so one of a dead worker holds nothing up.
        ends = await consumer.end_offsets([self._partition])
        unread = ends[self._partition] - self._starts.get(self._partition, 0)
        if unread < 0:
            raise Unreachable(f"{self._partition.topic} has been emptied or replaced")
        if not unread:
            return False
        touched = await read_into(self._joiner, self._kafka, self._partition, self._starts, ends)
        self._starts = ends
        for key in touched:
            self._assemble(key)
        return True

    def _assemble(self, key: str) -> None:
        self.torn.discard(key)
        if key not in self._joiner:
            self.whole.pop(key, None)
        elif (value := self._joiner.whole(key)) is None:
            self.torn.add(key)
        else:
            self.whole[key] = EncodedSnapshot(value, blake2b(value, digest_size=16).digest())
