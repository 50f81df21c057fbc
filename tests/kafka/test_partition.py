"""A restore compares the stored position with where the log ends by then."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.kafka.patches.fetching import Fetched
from stream_miner.kafka.runtime.backlog import BUDGET, Backlog
from stream_miner.kafka.runtime.partition import Partition
from stream_miner.monitoring.metrics import WorkerMetrics


def restored_position(stored, end_before, end_after):
    ends = [end_before]

    async def high_watermark(_):
        return ends[-1]

    async def restore(_):
        ends.append(end_after)
        return stored

    owner = AsyncMock(high_watermark=high_watermark, steer=Mock())
    role = SimpleNamespace(name="route", metrics=WorkerMetrics())
    partition = Partition(TopicPartition("orders", 0), role, owner)
    asyncio.run(partition.restore(SimpleNamespace(restore=restore)))
    return partition.position


def test_a_log_that_grew_during_the_restore_is_no_error():
    assert restored_position(150, end_before=100, end_after=200) == 150


def test_a_position_past_the_end_of_the_log_is_one():
    with pytest.raises(MinerError, match="made anew"):
        restored_position(150, end_before=100, end_after=100)


@pytest.mark.parametrize(("behind", "commits"), [(0, True), (2000, True), (50_000, False)])
def test_a_partition_that_is_catching_up_waits_for_a_full_backlog(monkeypatch, behind, commits):
    monkeypatch.setattr("stream_miner.kafka.runtime.partition._FILL_PATIENCE", 3600)
    owner = Mock(interval=lambda: 0.01, unfetched=lambda _: behind)
    partition = Partition(TopicPartition("orders", 0), SimpleNamespace(phase=0), owner)
    partition.position, partition.backlog = 0, Backlog(0)
    partition.receive(Fetched(iter(()), 100, 1, 1))
    stage = Mock(accepting=lambda: True, has_work=lambda: False)

    async def wait_for_turns():
        turn = asyncio.create_task(partition._turn(stage, time.time() - 1))
        await asyncio.sleep(0)
        assert turn.done() == commits
        partition.receive(Fetched(iter(()), BUDGET, 1, 2))
        assert await turn

    asyncio.run(wait_for_turns())
