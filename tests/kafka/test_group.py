"""A group knows its lag, names what stalls, bounds its backlogs, and hides no failure."""

import asyncio
import logging
import os
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from stream_miner.events.parts import Write
from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.runtime import group as groups
from stream_miner.kafka.runtime import stalls
from stream_miner.kafka.runtime.group import Group
from stream_miner.kafka.runtime.partition import Role
from stream_miner.kafka.runtime.stage import Cut
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.worker import WorkerSettings
from tests.broker.client import until


class Reading:
    """A stage, for every partition at once, that a test can hold up."""

    def __init__(self):
        self.restoring = self.waiting = False
        self.writes, self.records = {}, 0

    async def restore(self, first):
        await until(lambda: not self.restoring)
        return first

    def accepting(self):
        return not self.waiting

    def has_work(self):
        return False

    def due(self, closing):
        return False

    async def cut(self, taken, closing):
        self.records += sum(map(len, taken))
        return Cut(self.writes, lambda: None)

    def close(self):
        pass


@pytest.fixture(autouse=True)
def quick_stalls(monkeypatch, caplog):
    monkeypatch.setattr(stalls, "STALL_SECONDS", 0.5)
    monkeypatch.setattr(stalls, "CHECK_SECONDS", 0.05)
    caplog.set_level(logging.INFO, "stream_miner")


@asynccontextmanager
async def joined(kafka, topic, stage):
    settings, metrics, failures = WorkerSettings(input=topic, output="unused"), WorkerMetrics(), []
    common = kafka.settings(), settings, 2**16, metrics
    group = Group(Role("route", topic, None, topic, lambda *_: stage, *common), failures.append)

    def look(condition):
        assert not failures and not member.done()
        for partition in group.partitions.values():
            partition.wake()
        return condition()

    member = asyncio.create_task(group.run())
    try:
        await until(lambda: look(lambda: group.partitions))
        yield SimpleNamespace(
            group=group,
            until=lambda condition: until(lambda: look(condition)),
            stalled=lambda: metrics.registry.get_sample_value(
                "stream_miner_stalled_partitions", {"stage": "route"}
            ),
        )
    finally:
        member.cancel()
        await asyncio.wait([member])


def test_events_behind_an_open_transaction_are_lag_and_a_stall(kafka, caplog):
    topic, stage = kafka.topic(2), Reading()
    where, producer = TopicPartition(topic, 1), kafka.producer(transactional_id=kafka.name())

    async def scenario():
        async with joined(kafka, topic, stage) as agent:
            await agent.until(lambda: all(each.stage for each in agent.group.partitions.values()))
            producer.begin_transaction()
            producer.produce(topic, b"open", partition=1)
            assert producer.flush(60) == 0
            kafka.produce(topic, [(None, b"behind", 1)] * 9)
            await agent.until(lambda: agent.stalled() == 1 and agent.group.lag(where) == 10)
            await agent.until(lambda: where in agent.group.caught_up())
            producer.commit_transaction(60)
            await agent.until(lambda: agent.stalled() == agent.group.lag(where) == 0)

    asyncio.run(scenario())
    assert stage.records == 10
    assert caplog.text.count(f"partition 1 of {topic} is stalled at offset 0") == 1
    assert "left a transaction open" in caplog.text
    assert f"partition 1 of {topic} is no longer stalled" in caplog.text
    assert f"partition 0 of {topic} is" not in caplog.text


@pytest.mark.parametrize(
    ("state", "cause"),
    [("restoring", "it is being restored"), ("waiting", "it waits for another partition")],
)
def test_a_stall_is_named_with_its_cause(kafka, caplog, state, cause):
    topic, stage = kafka.topic(), Reading()
    kafka.produce(topic, [(None, b"event")] * 3)
    setattr(stage, state, True)

    async def scenario():
        async with joined(kafka, topic, stage) as agent:
            await agent.until(lambda: state == "restoring" or agent.group.caught_up())
            await agent.until(agent.stalled)
            assert agent.group.lag(TopicPartition(topic, 0)) == 3
            setattr(stage, state, False)
            await agent.until(lambda: not agent.stalled())

    asyncio.run(scenario())
    assert f"with 3 more waiting: {cause}" in caplog.text


def test_a_partition_whose_commits_keep_failing_is_stalled(kafka, caplog):
    topic, stage = kafka.topic(), Reading()
    kafka.produce(topic, [(None, b"event")])
    stage.writes = {TopicPartition(kafka.name("missing"), 0): [Write(None, b"value")]}

    async def scenario():
        async with joined(kafka, topic, stage) as agent:
            await agent.until(lambda: "there is no topic missing-" in caplog.text)
            await agent.until(agent.stalled)

    asyncio.run(scenario())


def test_backlogs_share_a_budget(kafka, monkeypatch):
    monkeypatch.setattr(groups, "BACKLOG_BYTES", 2**20)
    topic, stage = kafka.topic(8), Reading()
    events = [(None, os.urandom(1000), number % 8) for number in range(8000)]
    kafka.produce(topic, events, batch_size=10_000)
    stage.waiting = True

    async def scenario():
        async with joined(kafka, topic, stage) as agent:
            partitions = agent.group.partitions.values()
            await agent.until(lambda: all(p.backlog and p.backlog.full for p in partitions))
            assert sum(each.backlog.end for each in partitions) * 1000 < 1.5 * 2**20
            stage.waiting = False
            await agent.until(lambda: stage.records == 8000)

    asyncio.run(scenario())


def test_offsets_that_kafka_does_not_take_are_an_error(kafka, monkeypatch):
    topic = kafka.topic()

    async def scenario():
        async with joined(kafka, topic, Reading()) as agent:
            await agent.until(agent.group.caught_up)
            with monkeypatch.context() as impatient, pytest.raises(Unreachable, match="offsets"):
                impatient.setattr(groups, "_PATIENCE", 0)
                await agent.group.report()
            await agent.group.report()
            assert await agent.group.consumer.committed(TopicPartition(topic, 0)) == 0

    asyncio.run(scenario())
