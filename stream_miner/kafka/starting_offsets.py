"""The offsets that `beginning`, `end` and a span ago stand for."""

import time
from datetime import timedelta

from aiokafka import AIOKafkaConsumer, TopicPartition


async def starting_offsets(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition], start: str | timedelta
) -> dict[TopicPartition, int]:
    """`end` is the last stable offset, so the records of an open transaction will be read."""
    if start == "beginning":
        return dict(await consumer.beginning_offsets(partitions))
    offsets = dict(await consumer.end_offsets(partitions))
    if isinstance(start, timedelta):
        millis = max(0, int((time.time() - start.total_seconds()) * 1000))
        found = await consumer.offsets_for_times(dict.fromkeys(partitions, millis))
        offsets |= {partition: first.offset for partition, first in found.items() if first}
    return offsets
