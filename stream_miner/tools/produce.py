"""Writes baskets to a topic as events, in order for each key, at a rate if asked."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
from aiokafka import AIOKafkaProducer

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.events.input_events import event_values
from stream_miner.events.partitioning import partitions_of
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Unreachable, running, start_admin, start_producer
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.topic_tools import ProduceSettings

_SLICE = 20_000
_SLICES_A_SECOND = 50  # under a rate
_BATCH_BYTES = 1 << 18
_BATCH_OVERHEAD = 128
_PATIENCE_SECONDS = 60

# Events are the user's own, so any topic will do for them.
_INPUT = topics.Kind({}, "", {})


async def load(
    chunks: Iterable[Baskets],
    kafka: KafkaSettings,
    settings: ProduceSettings,
    on_delivered: Callable[[int], None],
) -> None:
    """`chunks` may block, as standard input does: nothing is in flight while it is asked."""
    async with running(start_admin(kafka)) as admin:
        shape = settings.topic_partitions, kafka.replication_factor
        topic = await topics.ensure(admin, str(settings.topic), _INPUT, *shape)
    batch_bytes = min(_BATCH_BYTES, topic.max_bytes - _BATCH_OVERHEAD)
    size = min(_SLICE, int(settings.rate / _SLICES_A_SECOND) + 1) if settings.rate else _SLICE
    async with running(start_producer(kafka, max_batch_size=batch_bytes)) as producer:
        due = time.monotonic()
        for part in _slices(chunks, size):
            if settings.rate:
                await asyncio.sleep(due - time.monotonic())
                # After a pause in the input, do not catch up in a burst.
                due = max(due, time.monotonic() - 0.1) + len(part) / settings.rate
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await _send(producer, topic, part)
            except TimeoutError:
                raise Unreachable(f"Kafka took no events for {_PATIENCE_SECONDS} s") from None
            on_delivered(len(part))


def _slices(chunks: Iterable[Baskets], size: int) -> Iterator[Baskets]:
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            yield chunk.take(np.arange(start, min(start + size, len(chunk))))


async def _send(producer: AIOKafkaProducer, topic: topics.Topic, part: Baskets) -> None:
    # The key "" is sent as it is: with no key at all, its events would be spread and reordered.
    keys = [key.encode() for key in part.keys.to_list()]
    homes = partitions_of(part.keys, topic.partitions).tolist()
    events = [
        (homes[number], keys[number], value)
        for number, value in zip(part.key_numbers.tolist(), event_values(part), strict=True)
    ]
    largest = max(len(key) + len(value) for _, key, value in events)
    if largest > topic.max_bytes - _BATCH_OVERHEAD:
        raise InputError(
            f"an event of {largest} bytes is too large for the topic {topic.name}: "
            "raise its max.message.bytes, or give --max-basket-size"
        )
    deliveries = []
    for partition, group in groupby(sorted(events, key=itemgetter(0)), itemgetter(0)):
        batch = producer.create_batch()
        for _, key, value in group:
            while batch.append(key=key, value=value, timestamp=None) is None:
                deliveries.append(await producer.send_batch(batch, topic.name, partition=partition))
                batch = producer.create_batch()
        deliveries.append(await producer.send_batch(batch, topic.name, partition=partition))
    await asyncio.gather(*deliveries)
