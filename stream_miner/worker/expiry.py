"""The clocks by which idle keys expire.

A routed partition's clock runs only while this worker is caught up. Even so, a key may only seem
idle, because its events are waiting at another worker. So expiry goes by the settled clock: the
latest reading for which all input that existed then has been routed, merged and mined.
"""

import asyncio
import time
from collections.abc import Callable

from aiokafka import TopicPartition

from stream_miner.kafka.clients import running, start_consumer
from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.runtime.group import Group
from stream_miner.worker.chores import Rounds
from stream_miner.worker.context import Context
from stream_miner.worker.mine.state import TICK
from stream_miner.worker.mine_stage import MineStage
from stream_miner.worker.watermarks import watermarks_behind

MineStages = dict[TopicPartition, MineStage]


class IdleClocks:
    def __init__(
        self, context: Context, route: Group, mine: Group, stages: Callable[[], MineStages]
    ) -> None:
        self._context, self._route, self._mine, self._stages = context, route, mine, stages
        self._ticked = time.monotonic()

    def tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        routing_is_current = len(self._route.caught_up()) == len(self._route.partitions)
        current = self._mine.caught_up()
        for where, stage in self._stages().items():
            if routing_is_current and where in current:
                stage.miner.clock += min(self._ticked - before, TICK)

    async def settle(self) -> Rounds:
        while not self._expiring():
            yield
        async with running(start_consumer(self._context.app.kafka)) as consumer:
            while stages := self._expiring():
                clocks = {where: stage.miner.clock for where, stage in stages.items()}
                if await self._await_routing():
                    ends = await high_watermarks(consumer, list(stages))
                    await self._await_mining(stages, ends, clocks)
                yield

    def _expiring(self) -> MineStages:
        return {where: stage for where, stage in self._stages().items() if stage.miner.ttl}

    async def _await_routing(self) -> bool:
        """Until the workers have routed what the input holds now. False if the input is lost."""
        poller = self._context.poller
        ends = (await poller.poll()).ends
        while ends.topic_id is not None and poller.latest.ends.topic_id == ends.topic_id:
            if not watermarks_behind(ends, self._context.route_checkpoints.newest):
                return True
            await asyncio.sleep(TICK / 2)
        return False

    async def _await_mining(
        self,
        stages: MineStages,
        ends: dict[TopicPartition, int],
        clocks: dict[TopicPartition, float],
    ) -> None:
        while ends:
            await asyncio.sleep(TICK / 2)
            current = self._stages()
            for where, end in list(ends.items()):
                if current.get(where) is not stages[where]:
                    del ends[where]
                elif stages[where].merged_to >= end:
                    stages[where].miner.settled = clocks[where]
                    del ends[where]
