"""The kernel finds in a batch what aiokafka's parser finds."""

import asyncio
import random

import pytest
from aiokafka import TopicPartition

from stream_miner.decoding.records import Event
from stream_miner.kafka.clients import running, start_consumer
from stream_miner.kafka.record_batches import HEADER_BYTES, RecordBatches, has_right_checksum


def as_columns(records):
    keys, values, timestamps, _ = records.columns()
    return list(zip(keys.to_list(), values.to_list(), timestamps.tolist(), strict=True))


def as_records(records):
    return [(each.key or b"", each.value or b"", each.timestamp) for each in records]


@pytest.mark.parametrize("stamped_by", ["CreateTime", "LogAppendTime"])
def test_columns_hold_what_was_sent_with_any_codec(kafka, stamped_by):
    topic = kafka.topic(1, config={"message.timestamp.type": stamped_by})
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        producer = kafka.producer(compression_type=codec, linger_ms=1000)
        for number in range(200):
            value, headers = bytes(number) if number % 7 else None, [("trace", b"v")] * (number % 3)
            key, time = b"%d" % number if number % 5 else None, 10**12 + (-9) ** (number % 8)
            producer.produce(topic, value, key, timestamp=time, headers=headers)
        producer.flush()

    async def fetch():
        batches = []
        async with running(start_consumer(kafka.settings())) as consumer:
            consumer.assign([TopicPartition(topic, 0)])
            await consumer.seek_to_beginning()
            while not batches or RecordBatches(batches).end < 1000:
                for fetched in (await consumer.getmany(timeout_ms=100)).values():
                    batches += [batch for part in fetched.parts for batch in part.batches]
        return RecordBatches(batches)

    records = asyncio.run(fetch())
    sent = [(m.key() or b"", m.value() or b"", m.timestamp()[1]) for m in kafka.read(topic)]
    assert as_columns(records) == as_records(records) == sent
    assert [records[index].offset for index in (999, 0, 200, -1)] == [999, 0, 200, 999]
    assert records.columns().headers.count(b"trace") == 5 * 199


def test_the_checksum_covers_all_that_follows_it():
    (whole,) = RecordBatches.of([Event(b"key", b"value", 0)]).batches
    assert has_right_checksum(memoryview(whole))
    for place in range(17, len(whole)):
        damaged = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        assert not has_right_checksum(memoryview(damaged))


def test_damaged_records_give_no_columns_or_ones_within_the_batch():
    rng = random.Random(0)
    events = [Event(b"key", bytes(size), size, [("name", b"value")]) for size in (0, 5, 200)]
    (whole,), refused = RecordBatches.of(events).batches, 0
    for _ in range(3000):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(HEADER_BYTES - 1, HEADER_BYTES + 70)] = rng.randrange(256)
        if (columns := RecordBatches([bytes(damaged)]).columns()) is None:
            refused += 1
            continue
        for _, starts, ends in columns[:2]:
            assert ((starts >= HEADER_BYTES) & (starts <= ends) & (ends < len(whole))).all()
    assert 500 < refused < 2900
