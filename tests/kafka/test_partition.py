"""A restore compares the stored position with where the log ends by then."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from aiokafka import TopicPartition

from stream_miner.errors import MinerError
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
