"""The one writer of a partition of the results topic, and what that partition holds."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition

from batch.worker import results
from stream_miner.events import parts
from stream_miner.kafka.clients import start_producer, stop
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.topics import Topic
from stream_miner.settings.kafka import KafkaSettings

_COMMIT_SECONDS = 50  # within the producer's transaction timeout of a minute
_LARGEST_REQUEST = 1_000_000
_OVERHEAD = 512  # of a record and its batch, headers included


class Published(NamedTuple):
    parts: int
    source: str = ""
    mismatch: bool = False


class Publisher:
    """After any error, close it and open another: what it knows may no longer hold."""

    def __init__(self, topic: Topic, number: int, producer: AIOKafkaProducer) -> None:
        self.published: dict[str, Published] = {}
        self._partition = TopicPartition(topic.name, number)
        self._max_bytes = min(topic.max_bytes, _LARGEST_REQUEST)
        self._producer = producer

    @staticmethod
    async def open(kafka: KafkaSettings, topic: Topic, number: int) -> "Publisher":
        """Fence the partition's last writer, then read what it left."""
        producer = await start_producer(
            kafka,
            transactional_id=f"{kafka.app}-batch-{number}",
            max_batch_size=min(topic.max_bytes, 2**18),
        )
        publisher = Publisher(topic, number, producer)
        try:
            await publisher._restore(kafka)
        except BaseException:
            await publisher.close()
            raise
        return publisher

    async def _restore(self, kafka: KafkaSettings) -> None:
        joiner = parts.Joiner()
        async for _, records in read_partitions(kafka, [self._partition]):
            for record in records:
                joiner.add(record)
        for name in joiner.names():
            value = joiner.whole(name)
            summary = results.summary(value) if value else ()
            self.published[name] = Published(joiner.parts(name), *summary)

    async def commit(self, made: Sequence[results.Result], dropped: Sequence[str] = ()) -> None:
        writes: list[parts.Write] = []
        for name in dropped:
            writes += parts.tombstones(name, self.published[name].parts)
        written = {}
        for result in made:
            room = self._max_bytes - _OVERHEAD - len(result.name.encode())
            previous = self.published.get(result.name, Published(0)).parts
            writes += parts.split(result.name, result.value, result.position, room, previous)
            count = parts.count_parts(len(result.value), room)
            written[result.name] = Published(count, result.source, result.mismatch)
        await self._send(writes)
        self.published.update(written)
        for name in dropped:
            del self.published[name]

    async def _send(self, writes: Sequence[parts.Write]) -> None:
        topic, number = self._partition
        async with asyncio.timeout(_COMMIT_SECONDS):
            await self._producer.begin_transaction()
            deliveries = [
                await self._producer.send(topic, value, key, number, headers=list(headers))
                for key, value, headers in writes
            ]
            # A commit succeeds even after a failed delivery, so each is checked first.
            await asyncio.gather(*deliveries)
            await self._producer.commit_transaction()

    async def close(self) -> None:
        await stop(self._producer, 0)
