import asyncio
import gc
import random
import time
from itertools import pairwise
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords

from stream_miner.decoding.records import Event
from stream_miner.kafka.clients import running, start_consumer
from stream_miner.kafka.patches.fetching import Fetched
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.backlog import BUDGET, Backlog
from stream_miner.kafka.runtime.group import Group
from stream_miner.monitoring.metrics import WorkerMetrics
from tests.broker.odd_headers import send_with_header_names


def test_fetched_records_are_those_that_a_committed_reader_gets(kafka):
    topic = kafka.topic()
    first, second = (kafka.producer(transactional_id=kafka.name(), linger_ms=50) for _ in "12")
    for turn in range(6):
        for name, producer in (("first", first), ("second", second)):
            producer.begin_transaction()
            for number in range(3):
                producer.produce(topic, f"{name} {turn}", str(number), headers=[("h", b"v")])
            producer.flush()
        (first.abort_transaction if turn % 2 else first.commit_transaction)()
        (second.commit_transaction if turn % 3 else second.abort_transaction)()
    kafka.produce(topic, [("last", None)])

    async def fetch_from(offset):
        where, records = TopicPartition(topic, 0), []
        async with running(start_consumer(kafka.settings())) as consumer:
            consumer.assign([where])
            consumer.seek(where, offset)
            while not records or records[-1].key != b"last":
                for fetched in (await consumer.getmany(timeout_ms=100)).values():
                    records += fetched.records
            assert await consumer.position(where) == records[-1].offset + 1
        return records

    records = asyncio.run(fetch_from(1))  # which is inside a batch
    assert not hasattr(records[0], "topic")
    assert len(records) == (3 + 4) * 3
    assert [(r.offset, r.timestamp, r.key, r.value, list(r.headers)) for r in records] == [
        (m.offset(), m.timestamp()[1], m.key(), m.value(), m.headers() or [])
        for m in kafka.read(topic)[1:]
    ]


class Placed(Event, frozen=True):
    offset: int = 0


@pytest.mark.parametrize("compression", [1, 3, 1000])
@pytest.mark.parametrize("size", [0, 700, BUDGET // 10, 2 * BUDGET])
def test_a_backlog_is_taken_in_bounded_slices_with_their_positions(size, compression):
    rng, value = random.Random(size), bytes(size)
    count = min(300_000, 10 * BUDGET // (size + 1))
    records = [Placed(None, value, offset=2 * n) for n in range(count)]
    cuts = [0, *sorted(rng.sample(range(1, count), 3)), count]
    backlog, read = Backlog(0), []
    for start, end in pairwise(cuts):
        sent = (end - start) * size // compression
        backlog.add(Fetched(iter([records[start:end]]), sent, end - start, 2 * end))
    backlog.end += 5  # transaction markers
    while backlog:
        taken = backlog.take()
        part = [record for chunk in taken for record in chunk]
        backlog.put_back(taken)
        read += part
        assert len(part) <= 1 or len(part) * max(size, 32) <= 2 * BUDGET
        last = 2 * len(read) if len(read) < count else backlog.end
        assert read[-1].offset < taken.position <= last
    assert read == records and taken.position == backlog.end and not backlog.full


def test_a_fetch_is_freed_without_the_cycle_collector(kafka):
    topic = kafka.topic(1)
    kafka.produce(topic, [("key", [])])

    async def fetches_left():
        async with running(start_consumer(kafka.settings())) as consumer:
            consumer.assign([TopicPartition(topic, 0)])
            await consumer.seek_to_beginning()
            assert await consumer.getmany(timeout_ms=30_000)
            return [each for each in gc.get_objects() if type(each) is PartitionRecords]

    gc.collect()
    gc.disable()  # as in the worker
    try:
        assert asyncio.run(fetches_left()) == []
    finally:
        gc.enable()


@pytest.mark.parametrize("codec", [None, "gzip", "zstd"])
def test_a_header_name_that_is_not_utf8_costs_no_record(kafka, codec):
    topic, sent = kafka.topic(), [b"%d" % number for number in range(1000)]
    odd = {300, 301, 999}
    for _ in range(2):
        send_with_header_names(
            kafka, topic, [(v, b"n\xff" if n in odd else b"n") for n, v in enumerate(sent)], codec
        )

    async def read(start):
        where = TopicPartition(topic, 0)
        batches = read_partitions(kafka.settings(), [where], {where: start})
        return [record async for _, records in batches for record in records]

    names = ["n\ufffd" if number in odd else "n" for number in range(1000)]
    expected = [(value, [(name, b"v")]) for value, name in zip(sent, names, strict=True)] * 2
    for start in (0, 400):
        assert [(r.value, r.headers) for r in asyncio.run(read(start))] == expected[start:]


def test_a_partition_that_is_always_one_fetch_behind_is_caught_up():
    where, backlog, stable = TopicPartition("orders", 0), Backlog(0), 0
    names = {"name": "route", "topic": "orders", "kafka": SimpleNamespace(app="shop")}
    group = Group(SimpleNamespace(**names, metrics=WorkerMetrics()), print)
    group.partitions, group.assigned = {where: SimpleNamespace(backlog=backlog)}, {where}
    group.consumer = SimpleNamespace(
        last_poll_timestamp=lambda _: time.time() * 1000, last_stable_offset=lambda _: stable
    )
    verdicts = []
    for backlog.end, stable in ((90, 100), (190, 200), (290, 300), (295, 400)):  # noqa: B007
        verdicts.append(where in group.caught_up())
    assert verdicts == [False, True, True, False]
