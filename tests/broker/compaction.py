"""Provokes what compaction can leave behind, and looks at the batches as they are stored."""

import asyncio

from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.memory_records import MemoryRecords


def abandon_transaction(kafka, topic, partition, key):
    """Fence a producer in mid-transaction. The cleaner then empties its abort marker."""
    identity = kafka.name("zombie")
    zombie = kafka.producer(transactional_id=identity)
    zombie.begin_transaction()
    zombie.produce(topic, b"never committed", key, partition)
    assert zombie.flush(60) == 0
    kafka.producer(transactional_id=identity)


def has_empty_control_batch(kafka, topic, partition):
    return asyncio.run(_has_empty_control_batch(kafka.address, topic, partition))


async def _has_empty_control_batch(address, topic, partition):
    client = AIOKafkaClient(bootstrap_servers=address)
    try:
        await client.bootstrap()
        await client.add_topic(topic)
        leader, offset = client.cluster.leader_for_partition(TopicPartition(topic, partition)), 0
        while True:
            request = FetchRequest(0, 0, 2**24, 0, [(topic, [(partition, offset, 2**24)])])
            reply = await client.send(leader, request)
            records = MemoryRecords(reply.topics[0][1][0][-1])
            if not records.has_next():
                return False
            while records.has_next():
                batch = records.next_batch()
                if batch.is_control_batch and next(batch, None) is None:
                    return True
                offset = batch.next_offset
    finally:
        await client.close()
