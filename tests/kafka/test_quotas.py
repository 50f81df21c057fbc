"""A quota is kept to, and is named in the log and as the cause of a stall."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest
from aiokafka import TopicPartition

from stream_miner.events.parts import Write
from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.transaction import Transactor
from tests.broker.managed import set_quota
from tests.kafka.test_group import Reading, joined, quick_stalls  # noqa: F401


@asynccontextmanager
async def limited(settings, name, value):
    await set_quota(settings, name, value)
    try:
        await asyncio.sleep(0.5)  # the broker applies it a moment after it has answered
        yield
    finally:
        await set_quota(settings, name, None)


def test_a_restore_that_a_quota_holds_up_names_it(kafka, caplog):
    topic, settings = kafka.topic(), kafka.settings()
    kafka.produce(topic, [(None, os.urandom(500_000))])

    async def scenario():
        async with limited(settings, "consumer_byte_rate", 1000):
            await anext(read_partitions(settings, [TopicPartition(topic, 0)], patience=2))

    with pytest.raises(Unreachable, match=r"to its end: a quota .* delays Fetch requests"):
        asyncio.run(scenario())
    assert caplog.text.count("so restores and commits take longer") == 1


def test_a_commit_waits_out_a_quota_before_its_transaction_begins(kafka, requests):
    topic, settings = kafka.topic(), kafka.settings()
    writes = {TopicPartition(topic, 0): [Write(None, os.urandom(100_000)) for _ in range(3)]}

    async def scenario():
        async with limited(settings, "producer_byte_rate", 100):
            transactor = await Transactor.start(settings, topic, 60, 110_000)
            await transactor.commit(writes)  # all three batches, though the first is over the quota
            before = len(requests)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(transactor.commit(writes), 1)
            assert len(requests) == before
            await transactor.close()

    asyncio.run(scenario())
    assert len(kafka.read(topic)) == 3


def test_a_stall_names_the_quota(kafka, caplog, monkeypatch):
    topic, settings, stage = kafka.topic(), kafka.settings(), Reading()
    monkeypatch.setattr(kafka, "settings", lambda: settings)
    stage.writes = {TopicPartition(kafka.topic(), 0): [Write(None, os.urandom(50_000))]}

    async def scenario():
        async with (
            limited(settings, "producer_byte_rate", 10),
            joined(kafka, topic, stage) as agent,
        ):
            kafka.produce(topic, [(None, b"within the quota")])
            await agent.until(lambda: stage.records)
            kafka.produce(topic, [(None, b"past it")])
            await agent.until(lambda: "has not confirmed its commit, and a quota" in caplog.text)

    asyncio.run(scenario())
