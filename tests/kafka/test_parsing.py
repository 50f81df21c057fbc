"""Batches in old message formats are read, and one that inflates enormously is never held."""

import asyncio
import os
import struct
import zlib

import cramjam
import pytest
from aiokafka import TopicPartition
from aiokafka.record import MemoryRecords

from stream_miner.errors import MinerError
from stream_miner.kafka.patches import inflation
from stream_miner.kafka.patches.parsing import parse
from stream_miner.kafka.reading import read_partitions


def old_message(version, offset, value, codec=0):
    """Kafka 4 cannot write these."""
    timestamp = struct.pack(">q", 1000) if version else b""
    body = bytes([version, codec]) + timestamp + struct.pack(">ii", -1, len(value)) + value
    return struct.pack(">qiI", offset, len(body) + 4, zlib.crc32(body)) + body


def parsed(data, start):
    reply, batches = MemoryRecords(data), []
    while reply.has_next():
        batches.append((reply.next_batch(), None))
    parts = parse(TopicPartition("orders", 0), batches, start)
    return [(each.offset, each.timestamp, each.value) for part in parts for each in part]


@pytest.mark.parametrize(("version", "timestamp"), [(0, -1), (1, 1000)])
def test_old_message_formats_are_read(version, timestamp):
    inner = b"".join(old_message(version, n if version else 5 + n, b"%d" % n) for n in range(3))
    data = old_message(version, 7, bytes(cramjam.gzip.compress(inner)), codec=1)
    data += old_message(version, 8, b"plain")
    assert parsed(data, 6) == [(6, timestamp, b"1"), (7, timestamp, b"2"), (8, timestamp, b"plain")]


def test_lz4_in_format_0_is_refused_by_name():
    with pytest.raises(MinerError, match="orders has lz4 batches in message format 0"):
        parsed(old_message(0, 0, bytes(cramjam.lz4.compress(old_message(0, 0, b""))), codec=3), 0)


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_batch_that_inflates_past_the_limit_is_one_record(kafka, codec, monkeypatch, caplog):
    monkeypatch.setattr(inflation, "MOST_BYTES", 2**21)
    topic, within = kafka.topic(), os.urandom(50_000) + bytes(2**20)
    for value in (within, bytes(2**22), b"after"):
        kafka.produce(topic, [(None, value)], compression_type=codec, message_max_bytes=2**23)

    async def read():
        batches = read_partitions(kafka.settings(), [TopicPartition(topic, 0)])
        return [record async for _, records in batches for record in records]

    before, whole_batch, after = asyncio.run(read())
    assert (before.value, whole_batch.offset, after.value) == (within, 1, b"after")
    assert len(whole_batch.value) < 2**16
    assert [each.value for each in MemoryRecords(whole_batch.value).next_batch()] == [bytes(2**22)]
    assert f"offsets 1 to 1 of partition 0 of {topic} are one batch" in caplog.text


@pytest.mark.parametrize("size", [10, 300, 70_000, 3_000_000])
def test_an_ordinary_zstd_batch_is_not_decompressed_twice(size):
    frame = memoryview(cramjam.zstd.compress(os.urandom(size // 2) + bytes(size // 2)))
    assert inflation._has_few_blocks(frame)
    assert not inflation._has_few_blocks(memoryview(bytes(frame) * 2))
