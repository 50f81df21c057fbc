"""Reads an app's topics from outside: in no group, and never past a transaction that is open."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Generic, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError
from stream_miner.events import progress
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import CONFIG_NAME, AppConfig, MineProgress, R
from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin, start_consumer
from stream_miner.kafka.reading import Batches, Offsets, read_assigned
from stream_miner.settings.kafka import KafkaSettings

_PATIENCE_SECONDS = 30.0
_FIRST_REACH = 64  # offsets


class Checkpoint(NamedTuple, Generic[R]):
    record: R
    timestamp: int  # in milliseconds


class ProgressRecords:
    """The newest value of each name in the progress topic."""

    def __init__(self) -> None:
        self._values: dict[str, tuple[bytes, int]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str, kind: type[R]) -> Checkpoint[R] | None:
        if name not in self._values:
            return None
        value, timestamp = self._values[name]
        return Checkpoint(progress.decode(value, kind), timestamp)

    async def add(self, batches: Batches) -> None:
        newest = {record.key: record async for _, records in batches for record in records}
        joiner = Joiner()
        timestamps = {joiner.add(record): record.timestamp for record in newest.values()}
        for name, timestamp in timestamps.items():
            if (value := joiner.whole(name)) is not None:
                self._values[name] = value, timestamp


@dataclass(frozen=True)
class StoredApp:
    kafka: KafkaSettings
    admin: AIOKafkaAdminClient
    consumer: AIOKafkaConsumer
    config: AppConfig
    settings_records: ProgressRecords  # those of partition 0, when the app was opened

    async def require(self, topic: str) -> None:
        """A consumer would wait long for the offsets of a topic that is missing or denied."""
        await topics.require(self.admin, topic, "it has been deleted")

    async def read(
        self, partitions: list[TopicPartition], starts: Offsets | None = None
    ) -> Batches:
        """Read one topic, from the oldest record if a start is gone. Reads must not overlap."""
        await self.require(partitions[0].topic)
        async with aclosing(_read_stable(self.consumer, partitions, starts)) as batches:
            async for batch in batches:
                yield batch

    async def checkpoints(self, wanted: Iterable[tuple[str, int]]) -> ProgressRecords:
        """The records of these kinds and partitions, such as ("mine", 3), where there are any.

        Every commit adds a record, so this reads back from the end only as far as it must.
        """
        places = {
            f"{kind}/{number}": TopicPartition(
                self.kafka.progress, self.config.checkpoint_partition(number)
            )
            for kind, number in wanted
        }
        found, reach, unread = ProgressRecords(), _FIRST_REACH, set(places.values())
        while partitions := list(unread & {places[name] for name in places if name not in found}):
            firsts = await self.consumer.beginning_offsets(partitions)
            ends = await self.consumer.end_offsets(partitions)
            starts = {where: ends[where] - reach for where in partitions}
            await found.add(self.read(partitions, starts))
            unread = {where for where in partitions if starts[where] > firsts[where]}
            reach *= 16
        return found

    async def mine_progress(self, number: int) -> MineProgress | None:
        """The checkpoint of one partition of the routed log, if it has one."""
        stored = (await self.checkpoints([("mine", number)])).get(f"mine/{number}", MineProgress)
        return stored.record if stored else None


@asynccontextmanager
async def open_app(kafka: KafkaSettings, advice: str = "check --app") -> AsyncIterator[StoredApp]:
    async with (
        running(start_admin(kafka)) as admin,
        running(start_consumer(kafka, fetch_max_wait_ms=50)) as consumer,
    ):
        records = ProgressRecords()
        if await topics.describe(admin, kafka.progress):
            await records.add(_read_stable(consumer, [TopicPartition(kafka.progress, 0)]))
        stored = records.get(CONFIG_NAME, AppConfig)
        if stored is None:
            raise InputError(f"no worker has started the app {kafka.app}: {advice}")
        yield StoredApp(kafka, admin, consumer, stored.record, records)


async def output_of(kafka: KafkaSettings) -> str:
    async with open_app(kafka, "check --app, or name the topic with --output TOPIC") as app:
        return app.config.output


async def _read_stable(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition], starts: Offsets | None = None
) -> Batches:
    consumer.assign(partitions)
    ends = await consumer.end_offsets(partitions)
    if starts:
        firsts = await consumer.beginning_offsets(partitions)
        starts = {where: max(start, firsts[where]) for where, start in starts.items()}
    reading = read_assigned(consumer, partitions, starts, ends, _PATIENCE_SECONDS)
    async with aclosing(reading) as batches:
        async for batch in batches:
            yield batch
