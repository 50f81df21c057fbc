"""Reading gives every committed record up to the end of the log, and nothing else."""

import asyncio

import confluent_kafka
import pytest
from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.reading import read_partitions
from tests.broker.client import QUICK_COMPACTION, wait_for
from tests.broker.compaction import abandon_transaction, has_empty_control_batch


async def values(kafka, topic, partitions=1, **options):
    wanted = [TopicPartition(topic, number) for number in range(partitions)]
    batches = read_partitions(kafka.settings(), wanted, **options)
    return [record.value async for _, records in batches for record in records]


def in_open_transaction(producer, topic, value):
    producer.begin_transaction()
    producer.produce(topic, value, b"key", 0)
    assert producer.flush(60) == 0


def test_aborted_records_closing_markers_and_empty_partitions_are_passed(kafka):
    topic, producer = kafka.topic(2), kafka.producer(transactional_id=kafka.name())
    for value in (b"kept", b"aborted", b"kept too", b"aborted"):
        in_open_transaction(producer, topic, value)
        (producer.abort_transaction if value == b"aborted" else producer.commit_transaction)(60)
    assert asyncio.run(values(kafka, topic, 2)) == [b"kept", b"kept too"]


def test_an_open_transaction_is_waited_for(kafka):
    topic, producer = kafka.topic(), kafka.producer(transactional_id=kafka.name())
    in_open_transaction(producer, topic, b"slow")
    kafka.produce(topic, [(None, b"behind it")])
    with pytest.raises(Unreachable, match="still open"):
        asyncio.run(values(kafka, topic, patience=0.5))
    producer.commit_transaction(60)
    assert asyncio.run(values(kafka, topic)) == [b"slow", b"behind it"]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_a_range_inside_a_compressed_batch(kafka, codec):
    topic, sent = kafka.topic(), [b"%d" % number * 100 for number in range(10)]
    kafka.produce(topic, [(None, value) for value in sent], compression_type=codec, linger_ms=100)
    partition = TopicPartition(topic, 0)
    read = values(kafka, topic, starts={partition: 3}, ends={partition: 7})
    assert asyncio.run(read) == sent[3:7]


def test_records_deleted_before_they_were_read_are_an_error(kafka):
    topic = kafka.topic()
    kafka.produce(topic, [(None, b"a"), (None, b"b"), (None, b"c")])
    for deleted in kafka.admin.delete_records(
        [confluent_kafka.TopicPartition(topic, 0, 2)]
    ).values():
        deleted.result()
    assert asyncio.run(values(kafka, topic)) == [b"c"]
    with pytest.raises(MinerError, match="everything before 2 has been deleted"):
        asyncio.run(values(kafka, topic, starts={TopicPartition(topic, 0): 1}))


def test_a_control_batch_that_compaction_emptied_is_passed(kafka):
    topic = kafka.topic(1, QUICK_COMPACTION)
    kafka.produce(topic, [(b"before", b"before")])
    abandon_transaction(kafka, topic, 0, b"zombie")

    def cleaned():
        kafka.produce(topic, [(b"after", b"after")])
        return has_empty_control_batch(kafka, topic, 0)

    wait_for(cleaned, "the cleaner", pause=0.5)
    assert set(asyncio.run(values(kafka, topic))) == {b"before", b"after"}
