"""A producer that commits whole transactions, and is thrown away after any error."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.protocol.produce import ProduceRequest

from stream_miner.errors import MinerError
from stream_miner.events.parts import Write
from stream_miner.kafka.clients import Unreachable, forbidden, refused, start_producer, stop
from stream_miner.kafka.patches.network import network_of
from stream_miner.kafka.patches.pool import ignore_failure
from stream_miner.kafka.runtime.column_batches import ColumnBatch, write_batches
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.settings.kafka import KafkaSettings

_AnyWrites = Mapping[TopicPartition, Sequence[Write | ColumnBatch]]


def fatal_error(error: Exception) -> Exception | None:
    """What to end the process with, or None if starting afresh may help."""
    if refusal := refused(error):
        return refusal
    if isinstance(error, MinerError):
        return None if isinstance(error, Unreachable) else error
    return forbidden(error) or (None if isinstance(error, errors.KafkaError | OSError) else error)


@dataclass(frozen=True)
class Transactor:
    producer: AIOKafkaProducer
    timeout: float
    batch_bytes: int = 16_384  # before compression; as aiokafka's own

    @staticmethod
    async def start(
        kafka: KafkaSettings, name: str, seconds: float, batch_bytes: int
    ) -> "Transactor":
        """Fences whoever used this name before, and aborts the transaction that it left open."""
        producer = await start_producer(
            kafka,
            transactional_id=name,
            transaction_timeout_ms=int(seconds * 1000),
        )
        return Transactor(producer, seconds, batch_bytes)

    async def commit(self, writes: _AnyWrites) -> None:
        """If this raises, the outcome is unknown."""
        await network_of(self.producer).throttles.wait(ProduceRequest)
        async with asyncio.timeout(self.timeout):  # aiokafka would wait for a dead broker for ever
            await self.begin()
            deliveries = await self.send(writes)
            await self.delivered(deliveries)
            await self.end()

    async def begin(self) -> None:
        await self.producer.begin_transaction()

    async def send(self, writes: _AnyWrites) -> list[asyncio.Future[Any]]:
        # `send_batch` waits while the partition has an unsent batch. So send every partition's
        # first batch, then every second one, and so on.
        batches = [
            (turn, where, batch)
            for where, records in writes.items()
            for turn, batch in enumerate(self._batches(records))
        ]
        deliveries = []
        for _, where, batch in sorted(batches, key=lambda each: each[0]):
            delivery = await self.producer.send_batch(batch, where.topic, partition=where.partition)
            delivery.add_done_callback(ignore_failure)
            deliveries.append(delivery)
        return deliveries

    async def delivered(self, deliveries: list[asyncio.Future[Any]]) -> None:
        """Raise if a batch has failed. aiokafka would commit the transaction without it."""
        for delivery in deliveries:
            await delivery

    async def end(self) -> None:
        await self.producer.commit_transaction()

    async def close(self) -> None:
        await stop(self.producer, 0)

    def _batches(self, records: Sequence[Write | ColumnBatch]) -> Iterator[ColumnBatch]:
        for kind, run in groupby(records, type):
            alike: Iterator[Any] = run
            yield from alike if kind is ColumnBatch else write_batches(alike, self.batch_bytes)


def add(writes: Writes, topic: str, partition: int, records: Sequence[Write | ColumnBatch]) -> None:
    if records:
        writes.setdefault(TopicPartition(topic, partition), []).extend(records)
