import asyncio
import gc
import time
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import FetchResult, PartitionRecords
from aiokafka.record import MemoryRecords
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from stream_miner.errors import InputError
from stream_miner.events.mapping import Event
from stream_miner.kafka.backlog import BUDGET, Backlog
from stream_miner.kafka.bare import bare
from stream_miner.kafka.clients import running, start_consumer
from stream_miner.kafka.group import Group


def test_bare_records_are_those_that_a_committed_reader_gets(kafka):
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
        async with running(start_consumer(kafka.settings(), key_deserializer=bare)) as consumer:
            consumer.assign([where])
            consumer.seek(where, offset)
            while not records or records[-1].key != b"last":
                records += (await consumer.getmany(timeout_ms=100)).get(where, [])
            assert await consumer.position(where) == records[-1].offset + 1
        return records

    records = asyncio.run(fetch_from(1))  # which is inside a batch
    assert not hasattr(records[0], "topic")
    assert len(records) == (3 + 4) * 3
    assert [(r.offset, r.timestamp, r.key, r.value, list(r.headers)) for r in records] == [
        (m.offset(), m.timestamp()[1], m.key(), m.value(), m.headers() or [])
        for m in kafka.read(topic)[1:]
    ]


class Fetched(Event, frozen=True):
    offset: int = 0


def test_a_backlog_is_taken_in_bounded_slices_with_their_positions():
    value = bytes(BUDGET // 10)
    records = [Fetched(None, value, offset=2 * n) for n in range(100)]
    backlog, taken = Backlog(0), []
    backlog.extend(records)
    assert backlog.full
    while backlog:
        part, position = backlog.take()
        taken += part
        assert 0 < len(part) <= 20
        assert position == (2 * len(taken) if backlog else 199)
    assert taken == records and not backlog.full


def test_a_fetch_is_freed_without_the_cycle_collector(kafka):
    topic = kafka.topic(1)
    kafka.produce(topic, [("key", [])])

    async def fetches_left():
        async with running(start_consumer(kafka.settings(), key_deserializer=bare)) as consumer:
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


def test_a_header_name_that_is_not_utf8_is_reported_with_its_place():
    class BadName(str):  # no client here will send one, so the fetched bytes are built by hand
        def encode(self, *_):
            return b"\xff"

    builder, where = _DefaultRecordBatchBuilderPy(2, 0, 0, -1, -1, -1, 1000), TopicPartition("t", 0)
    builder.append(0, 0, None, b"[]", [(BadName(), b"")])
    fetch = PartitionRecords(
        where, MemoryRecords(bytes(builder.build())), [], 0, bare, None, True, 1
    )
    result = FetchResult(where, assignment=None, partition_records=fetch, backoff=0)
    result.check_assignment = lambda _: True
    with pytest.raises(InputError, match=r"not UTF-8.* offsets 0 to 0 of partition 0"):
        result.getall()


def test_a_partition_that_is_always_one_fetch_behind_is_caught_up():
    where, backlog, stable = TopicPartition("orders", 0), Backlog(0), 0
    group = Group(SimpleNamespace(name="route", kafka=SimpleNamespace(app="shop")), print)
    group.partitions, group._assigned = {where: SimpleNamespace(backlog=backlog)}, {where}
    group._consumer = SimpleNamespace(
        last_poll_timestamp=lambda _: time.time() * 1000, last_stable_offset=lambda _: stable
    )
    verdicts = []
    for backlog.end, stable in ((90, 100), (190, 200), (290, 300), (295, 400)):  # noqa: B007
        verdicts.append(where in group.caught_up())
    assert verdicts == [False, True, True, False]
