"""Reads back which records of a compacted partition have no tombstone."""

from collections.abc import Callable
from contextlib import aclosing

from aiokafka import TopicPartition

from stream_miner.kafka.reading import read_partitions
from stream_miner.settings.kafka import KafkaSettings


async def live_keys(
    kafka: KafkaSettings, where: TopicPartition, wanted: Callable[[bytes], bool] | None = None
) -> set[bytes]:
    live: set[bytes] = set()
    async with aclosing(read_partitions(kafka, [where])) as batches:
        async for _, records in batches:
            for record in records:
                if record.key is None:
                    continue
                if record.value is None:
                    live.discard(record.key)
                elif wanted is None or wanted(record.key):
                    live.add(record.key)
    return live
