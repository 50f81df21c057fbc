"""Reads an output topic, committed, through outages, lost records and added partitions."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from datetime import timedelta
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import OffsetOutOfRangeError

from stream_miner.errors import InputError
from stream_miner.kafka.clients import Unreachable, running, start_admin, start_consumer
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.topics import partitions_in, require
from stream_miner.settings.kafka import KafkaSettings

CHECK_SECONDS = 5.0
_REPLY_SECONDS = 15.0
_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Poll(NamedTuple):
    records: list[tuple[int, KafkaRecord]]  # with their partitions
    skipped: tuple[int, ...] = ()  # partitions in which records were lost before being read


class Reader:
    """Joins no group and commits nothing, so any number can read side by side."""

    def __init__(
        self, kafka: KafkaSettings, topic: str, start: str | timedelta, *, patient: bool
    ) -> None:
        """A patient reader waits for a topic that does not exist yet."""
        self.lag = self.bad_messages = 0
        self.trouble: str | None = None
        self._kafka, self._topic, self._start, self._patient = kafka, topic, start, patient
        self._positions: dict[TopicPartition, int] = {}
        self._first_ends: dict[TopicPartition, int] = {}
        self._connected = False

    @property
    def caught_up(self) -> bool:
        """Whether it has read all that the topic held when it started."""
        return bool(self._positions) and not self._first_ends

    async def polls(self) -> AsyncGenerator[Poll, None]:
        """Yields for ever, also when there is nothing new. Only the first connection may fail."""
        while True:
            try:
                async with (
                    running(start_admin(self._kafka)) as admin,
                    running(start_consumer(self._kafka, auto_offset_reset="none")) as consumer,
                ):
                    self._connected = True
                    check_at = 0.0
                    while True:
                        if time.monotonic() >= check_at or not self._positions:
                            async with asyncio.timeout(_REPLY_SECONDS):
                                await self._assign(admin, consumer)
                            check_at = time.monotonic() + CHECK_SECONDS
                        yield await self._poll(consumer)
            except (Unreachable, TimeoutError) as error:
                if not self._connected:
                    raise
                self._report(str(error) or "Kafka does not answer")
            yield Poll([])
            await asyncio.sleep(_RETRY_SECONDS)

    def pass_over(self, partition: int, record: KafkaRecord, error: InputError) -> None:
        """Count a record that is no change message."""
        self.bad_messages += 1
        if self.bad_messages.bit_count() == 1:  # ever more rarely: it may be the wrong topic
            place = f"offset {record.offset} of partition {partition}"
            log.warning("passed over %s (%d so far): %r", place, self.bad_messages, str(error))

    async def _assign(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer) -> None:
        if not self._patient:
            await require(admin, self._topic, "check --output, or start the worker first")
        partitions = await partitions_in(admin, self._topic)
        if partitions and set(partitions) != consumer.assignment():
            consumer.assign(partitions)
            positions = await consumer.beginning_offsets(partitions)
            if not self._positions:
                positions |= await self._starts(consumer, partitions)
                self._first_ends = await high_watermarks(consumer, partitions)
            self._positions = {
                each: self._positions.get(each, positions[each]) for each in positions
            }
            for partition, position in self._positions.items():
                consumer.seek(partition, position)
        self._report(None if partitions else f"there is no topic {self._topic} yet")

    async def _starts(
        self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
    ) -> dict[TopicPartition, int]:
        if self._start == "beginning":
            return {}
        starts = dict(await consumer.end_offsets(partitions))
        if isinstance(self._start, timedelta):
            millis = max(0, int((time.time() - self._start.total_seconds()) * 1000))
            found = await consumer.offsets_for_times(dict.fromkeys(partitions, millis))
            starts |= {partition: first.offset for partition, first in found.items() if first}
        return starts

    async def _poll(self, consumer: AIOKafkaConsumer) -> Poll:
        if not consumer.assignment():
            await asyncio.sleep(_RETRY_SECONDS)
            return Poll([])
        try:
            batches = await consumer.getmany(timeout_ms=100)
        except OffsetOutOfRangeError as error:
            lost = list(error.args[0])
            for partition, first in (await consumer.beginning_offsets(lost)).items():
                log.warning("partition %d lost records that were not read yet", partition.partition)
                consumer.seek(partition, first)
                self._positions[partition] = first
            return Poll([], tuple(partition.partition for partition in lost))
        # Transaction markers move a position and yield no record.
        self._positions = {each: await consumer.position(each) for each in self._positions}
        self._first_ends = {
            each: end
            for each, end in self._first_ends.items()
            if self._positions.get(each, end) < end
        }
        self.lag = sum(
            max(0, (consumer.highwater(each) or self._first_ends.get(each, 0)) - position)
            for each, position in self._positions.items()
        )
        return Poll(
            [(where.partition, each) for where, got in batches.items() for each in got.records]
        )

    def _report(self, trouble: str | None) -> None:
        if trouble and trouble != self.trouble:
            log.warning("%s; trying again", trouble)
        self.trouble = trouble
