"""The one writer of a partition of the results topic, and of its keys' suggestions."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from aiokafka import TopicPartition

from batch.worker import results
from batch.worker.suggestions_writer import SuggestionsWriter
from stream_miner.events import parts
from stream_miner.events.suggestion_records import SuggestionsStamp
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
    suggestions: SuggestionsStamp | None = None


class Publisher:
    """After any error, close it and open another: what it knows may no longer hold."""

    def __init__(self, topic: Topic, number: int, transactor: Transactor) -> None:
        self.published: dict[str, PublishedResult] = {}
        self._partition = TopicPartition(topic.name, number)
        self._max_bytes = min(topic.max_bytes, _LARGEST_REQUEST)
        self._transactor = transactor
        self._suggestions: SuggestionsWriter | None = None

    @staticmethod
    async def open(
        kafka: KafkaSettings, topic: Topic, number: int, suggestions_topic: Topic | None
    ) -> "Publisher":
        """Fence the partition's last writer, then read what it left."""
        name = f"{kafka.app}-batch-{number}"
        batch_bytes = min(topic.max_bytes, (suggestions_topic or topic).max_bytes, 2**18)
        transactor = await Transactor.start(kafka, name, _COMMIT_SECONDS, batch_bytes)
        publisher = Publisher(topic, number, transactor)
        try:
            await publisher._restore(kafka)
            if suggestions_topic:
                owned = number, topic.partitions
                writer = SuggestionsWriter(kafka, suggestions_topic.name, owned, transactor)
                await publisher._restore_suggestions(writer)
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

    async def _restore_suggestions(self, writer: SuggestionsWriter) -> None:
        """A result whose rows are not all in the topic loses its source, and so is made again."""
        await writer.restore()
        self._suggestions = writer
        for name, result in self.published.items():
            is_of_key = name != results.ALL_KEYS
            if is_of_key and not writer.holds(results.key_of(name), result.suggestions):
                self.published[name] = result._replace(source="")

    async def keep_suggestions(self, keys: Collection[str]) -> None:
        """Delete all other keys' suggestions.

        Call it before deleting their results, through which `forget` finds the suggestions.
        """
        if self._suggestions:
            await self._suggestions.require_same_topic()
            await self._suggestions.keep_only(keys)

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
        if self._suggestions:
            await self._suggestions.publish(each.suggestions for each in made if each.suggestions)

    async def close(self) -> None:
        await self._transactor.close()
