"""Reads a topic's newest records, in no consumer group, so that nothing is left behind."""

from aiokafka import TopicPartition

from stream_miner.kafka.clients import running, start_admin, start_consumer
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.kafka.reading import read_assigned
from stream_miner.kafka.topics import require
from stream_miner.settings.kafka import KafkaSettings

_MOST_BYTES = 1 << 28


async def sample_topic(
    settings: KafkaSettings, topic: str, size: int
) -> list[tuple[int, KafkaRecord]]:
    """About `size` committed records with their partitions, in proportion to what each holds."""
    async with running(start_admin(settings)) as admin:
        partitions = [TopicPartition(topic, each) for each in range(await require(admin, topic))]
    records: list[tuple[int, KafkaRecord]] = []
    async with running(start_consumer(settings, fetch_max_wait_ms=50)) as consumer:
        consumer.assign(partitions)
        firsts = await consumer.beginning_offsets(partitions)
        ends = await consumer.end_offsets(partitions)  # before any transaction that is open
        share = min(1, size / max(1, sum(ends.values()) - sum(firsts.values())))
        # Two at least, since the last offset may be a transaction's marker.
        lengths = {each: max(2, round(share * (ends[each] - firsts[each]))) for each in partitions}
        starts = {each: max(firsts[each], ends[each] - lengths[each]) for each in partitions}
        room = _MOST_BYTES
        async for where, batch in read_assigned(consumer, partitions, starts, ends):
            records += [(where.partition, record) for record in batch]
            room -= sum(len(record.value or b"") for record in batch)
            if room < 0:
                break
    return records
