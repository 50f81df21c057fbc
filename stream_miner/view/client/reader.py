"""Reads an output topic, committed, through outages, lost records and the loss of the topic."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from datetime import timedelta

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import OffsetOutOfRangeError

from stream_miner.errors import InputError
from stream_miner.kafka.clients import Unreachable, running, start_admin, start_consumer
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.kafka.topics import Description, describe
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.view.client.positions import ReadPositions

CHECK_SECONDS = 1.0  # between looks at the topic's id and partitions
LIVE_SECONDS = 5.0  # a reader that is further behind is not live
_REPLY_SECONDS = 15.0
_RETRY_SECONDS = 1.0
_TURN_SECONDS = 0.001  # other tasks get their turn after so much work on records

Take = Callable[[int, KafkaRecord], None]
Forget = Callable[[int], None]

log = logging.getLogger(__name__)


def seconds_of(record: KafkaRecord) -> float | None:
    """Its timestamp, but never in the future. Kafka's oldest message format has none."""
    return min(record.timestamp / 1000, time.time()) if record.timestamp > 0 else None


class OutputReader:
    """Joins no group and commits nothing, so any number can read side by side."""

    def __init__(
        self, kafka: KafkaSettings, topic: str, start: str | timedelta, *, patient: bool
    ) -> None:
        """A missing topic is an error only for an impatient reader that has not yet caught up."""
        self.bad_messages = 0
        self.missing = False  # whether the topic does not exist just now
        self.trouble: str | None = None
        self.topic = topic
        self._kafka, self._patient = kafka, patient
        self._positions = ReadPositions(start)
        self._reading: Description | None = None  # the topic that the positions belong to
        self._connected = False

    @property
    def caught_up(self) -> bool:
        """Whether it has read all that the topic held when it last connected."""
        return self._positions.caught_up

    @property
    def lag(self) -> int:
        return self._positions.lag

    @property
    def why_not_ready(self) -> str | None:
        return self.trouble or (None if self.caught_up else "catching up")

    @property
    def why_not_live(self) -> str | None:
        """Stricter than readiness, which should not come and go with a few seconds of lag."""
        delay = time.time() - self._positions.current_at
        if self.why_not_ready or delay < LIVE_SECONDS:
            return self.why_not_ready
        return f"{delay:.0f} s behind Kafka, which is silent or sends more than can be read"

    async def read(self, take: Take, forget: Forget = lambda _: None) -> AsyncGenerator[None, None]:
        """Give each record, with its partition, to `take`, which may refuse it with InputError.

        `forget` is called with a partition when records were lost, or its topic was deleted.
        Yields for ever, also when there is nothing new. Only the first connection may fail.
        """
        while True:
            try:
                async with running(start_admin(self._kafka)) as admin:
                    self._connected = True
                    while True:
                        await self._check(admin, forget)
                        if self._reading:
                            async with aclosing(self._consume(admin, take, forget)) as turns:
                                async for _ in turns:
                                    yield
                        yield
                        await asyncio.sleep(_RETRY_SECONDS if self.missing else 0)
            except (Unreachable, TimeoutError) as error:
                if not self._connected:
                    raise
                self._report(str(error) or "Kafka does not answer")
            yield
            await asyncio.sleep(_RETRY_SECONDS)

    async def catch_up(self, turns: AsyncGenerator[object, None]) -> None:
        """Run a loop over `read` until it has caught up, and close it."""
        async with aclosing(turns):
            async for _ in turns:
                if self.caught_up:
                    return

    async def _consume(
        self, admin: AIOKafkaAdminClient, take: Take, forget: Forget
    ) -> AsyncGenerator[None, None]:
        """Read until the topic changes. Then close the consumer, or it would keep asking for it."""
        assert self._reading
        partitions = [TopicPartition(self.topic, each) for each in range(self._reading.partitions)]
        async with running(start_consumer(self._kafka, auto_offset_reset="none")) as consumer:
            async with asyncio.timeout(_REPLY_SECONDS):
                await self._positions.assign(consumer, partitions)
            self._report(None)
            check_at = 0.0
            while True:
                try:
                    batches, lost = await consumer.getmany(timeout_ms=100), []
                except OffsetOutOfRangeError as error:
                    batches, lost = {}, list(error.args[0])
                suspect = lost or not consumer.partitions_for_topic(self.topic)
                if suspect or time.monotonic() >= check_at:
                    if await self._check(admin, forget):
                        return
                    check_at = time.monotonic() + CHECK_SECONDS
                if lost:
                    await self._skip_lost_records(consumer, lost, forget)
                for partition, batch in batches.items():
                    await self._deliver(partition.partition, batch.records, take)
                await self._positions.advance(consumer)
                self._patient |= self.caught_up
                yield

    async def _check(self, admin: AIOKafkaAdminClient, forget: Forget) -> bool:
        """Look at the topic, and return whether it has changed since the last look."""
        async with asyncio.timeout(_REPLY_SECONDS):
            before, now = self._reading, await describe(admin, self.topic)
        if now is None and not self._patient:
            raise InputError(
                f"there is no topic {self.topic}: check --output, or start the worker first"
            )
        if now is None or (before and now.id != before.id):
            for partition in self._positions.offsets:
                forget(partition.partition)
            self._positions = ReadPositions("beginning")
            if before:
                log.warning("the topic %s was deleted, so what it held is given up", self.topic)
        elif before and now.partitions <= before.partitions:  # one broker may be behind another
            return False
        if now is None:
            self._report(f"there is no topic {self.topic}")
        elif self.missing or (before and now.id != before.id):
            log.info("reading the new topic %s from its start", self.topic)
        self._reading, self.missing = now, now is None
        return True

    async def _skip_lost_records(
        self, consumer: AIOKafkaConsumer, lost: list[TopicPartition], forget: Forget
    ) -> None:
        for partition in lost:
            log.warning("partition %d lost records that were not read yet", partition.partition)
            forget(partition.partition)
        await self._positions.restart(consumer, lost)

    async def _deliver(self, partition: int, records: list[KafkaRecord], take: Take) -> None:
        turn_ends = 0.0
        for record in records:
            if time.monotonic() >= turn_ends:
                await asyncio.sleep(0)
                turn_ends = time.monotonic() + _TURN_SECONDS
            try:
                take(partition, record)
            except InputError as error:
                self.bad_messages += 1
                if self.bad_messages.bit_count() == 1:  # ever more rarely: it may be a wrong topic
                    place = f"offset {record.offset} of partition {partition}"
                    log.warning(
                        "passed over %s (%d so far): %r", place, self.bad_messages, str(error)
                    )

    def _report(self, trouble: str | None) -> None:
        if trouble and trouble != self.trouble:
            log.warning("%s; trying again", trouble)
        self.trouble = trouble
