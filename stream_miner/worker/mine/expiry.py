"""The clocks by which idle keys expire.

A partition's clock runs while this worker is caught up. A key may still only seem idle, because
its events wait at another worker. So a reading of the clock counts once it is settled: when all
input that existed at that time has been routed, and the partition has mined it.
"""

import asyncio
import time
from collections.abc import Callable

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.kafka.clients import running, start_admin, start_consumer
from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.runtime.group import Group
from stream_miner.kafka.topics import partitions_in
from stream_miner.worker.mine.miner import TICK, Miner

Miners = dict[TopicPartition, Miner]


class IdleClocks:
    def __init__(self, route: Group, mine: Group, miners: Callable[[], Miners]) -> None:
        self._route, self._mine, self._miners = route, mine, miners
        self._ticked = time.monotonic()

    def tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        routing_is_current = len(self._route.caught_up()) == len(self._route.partitions)
        current = self._mine.caught_up()
        for where, miner in self._miners().items():
            if routing_is_current and where in current:
                miner.clock += min(self._ticked - before, TICK)

    async def settle(self) -> None:
        """Settle the clocks again and again, for as long as keys can expire."""
        if not self._expiring():
            return
        kafka = self._route.role.kafka
        async with running(start_admin(kafka)) as admin, running(start_consumer(kafka)) as consumer:
            while miners := self._expiring():
                clocks = {where: miner.clock for where, miner in miners.items()}
                await self._await_routing(admin, consumer)
                ends = await high_watermarks(consumer, list(miners))
                await self._await_mining(miners, ends, clocks)

    def _expiring(self) -> Miners:
        return {where: miner for where, miner in self._miners().items() if miner.ttl}

    async def _await_routing(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer) -> None:
        """Until the workers, between them, have routed what the input holds now."""
        inputs = await partitions_in(admin, self._route.role.topic)
        ends = await high_watermarks(consumer, inputs)
        while True:
            stored = await admin.list_consumer_group_offsets(self._route.name)
            routed = {where: each.offset for where, each in stored.items()}
            if all(routed.get(where, 0) >= end for where, end in ends.items()):
                return
            await asyncio.sleep(TICK / 2)

    async def _await_mining(
        self, miners: Miners, ends: dict[TopicPartition, int], clocks: dict[TopicPartition, float]
    ) -> None:
        while ends:
            await asyncio.sleep(TICK / 2)
            held = self._miners()
            for where, end in list(ends.items()):
                if held.get(where) is not miners[where]:
                    del ends[where]
                elif (self._mine.partitions[where].position or 0) >= end:
                    miners[where].settled = clocks[where]
                    del ends[where]
