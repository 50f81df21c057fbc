"""The one writer of a partition of the results topic, and what that partition holds."""

from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import TopicPartition

from batch.worker import results
from stream_miner.events import parts
from stream_miner.kafka.reading import read_compacted
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.kafka.topics import Topic
from stream_miner.settings.kafka import KafkaSettings

_COMMIT_SECONDS = 60
_LARGEST_REQUEST = 1_000_000
_OVERHEAD = 512  # of a record and its batch, headers included


class PublishedResult(NamedTuple):
    parts: int
    source: str = ""
    mismatch: bool = False


class Publisher:
    """After any error, close it and open another: what it knows may no longer hold."""

    def __init__(self, topic: Topic, number: int, transactor: Transactor) -> None:
        self.published: dict[str, PublishedResult] = {}
        self._partition = TopicPartition(topic.name, number)
        self._max_bytes = min(topic.max_bytes, _LARGEST_REQUEST)
        self._transactor = transactor

    @staticmethod
    async def open(kafka: KafkaSettings, topic: Topic, number: int) -> "Publisher":
        """Fence the partition's last writer, then read what it left."""
        name, batch_bytes = f"{kafka.app}-batch-{number}", min(topic.max_bytes, 2**18)
        transactor = await Transactor.start(kafka, name, _COMMIT_SECONDS, batch_bytes)
        publisher = Publisher(topic, number, transactor)
        try:
            await publisher._restore(kafka)
        except BaseException:
            await publisher.close()
            raise
        return publisher

    async def _restore(self, kafka: KafkaSettings) -> None:
        joiner = await read_compacted(kafka, self._partition)
        for name in joiner.names():
            value = joiner.whole(name)
            summary = results.summary(value) if value else ()
            self.published[name] = PublishedResult(joiner.parts(name), *summary)

    async def commit(self, made: Sequence[results.Result], dropped: Sequence[str] = ()) -> None:
        writes: list[parts.Write] = []
        for name in dropped:
            writes += parts.tombstones(name, self.published[name].parts)
        written = {}
        for result in made:
            room = self._max_bytes - _OVERHEAD - len(result.name.encode())
            previous = self.published.get(result.name, PublishedResult(0)).parts
            stored = parts.replace(result.name, result.value, result.position, room, previous)
            writes += stored.writes
            written[result.name] = PublishedResult(stored.parts, result.source, result.mismatch)
        await self._transactor.commit({self._partition: writes})
        self.published.update(written)
        for name in dropped:
            del self.published[name]

    async def close(self) -> None:
        await self._transactor.close()
