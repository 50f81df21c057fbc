"""Membership of a consumer group, for the worker's agents and for the batch worker."""

import asyncio
import logging
from collections.abc import Iterable
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from stream_miner.kafka.clients import start_consumer, stop
from stream_miner.kafka.runtime.transaction import fatal_error
from stream_miner.monitoring.health import Health
from stream_miner.settings.kafka import KafkaSettings

_CONFIRM_SECONDS = 5.0

log = logging.getLogger(__name__)


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Shares out a topic's partitions. Each is paused when it is assigned.

    The group does not stop a partition's last owner from writing. The new owner does, by starting a
    `Transactor` with the same transactional id.
    """

    def __init__(self, kafka: KafkaSettings, role: str, topic: str, health: Health) -> None:
        self.name = f"{kafka.app}-{role}"
        self.assigned: set[TopicPartition] = set()  # empty during a rebalance
        self.assignments = 0  # how many rebalances have ended
        self.consumer: AIOKafkaConsumer = None
        self._kafka, self._role_name, self._topic, self._health = kafka, role, topic, health

    async def run(self) -> None:
        """Poll until cancelled. After an error, give up the partitions and join again."""
        while True:
            self._health.beat(self._role_name)
            self._health.wait_for(self, f"joining the {self._role_name} group")
            try:
                options = self.consumer_options()
                self.consumer = await start_consumer(self._kafka, group_id=self.name, **options)
                self.consumer.subscribe([self._topic], listener=self)
                while True:
                    self._health.beat(self._role_name)
                    await self.poll()
            except Exception as error:
                if fatal := fatal_error(error):
                    raise fatal from error
                log.warning("joining the %s group again, after %r", self._role_name, error)
            finally:
                self.assigned = set()
                leaving = [stop(self.consumer)] if self.consumer else []
                await asyncio.gather(*self.release_all(), *leaving, return_exceptions=True)
                self.consumer = None
            await asyncio.sleep(1)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """Work may go on: most partitions come back, and the fence protects those that do not."""
        self.assigned = set()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.assigned = set(assigned)
        for where in self.assigned:
            self.consumer.seek(where, 0)  # or the consumer would look for the group's offset
            self.consumer.pause(where)
        self.take_assignment()
        self.assignments += 1
        self._health.done(self)

    async def confirm(self, where: TopicPartition, position: int | None) -> None:
        """Wait until the coordinator confirms that a partition is still ours.

        The test is to commit an offset, which only a member of the current generation can do.
        """
        while True:
            try:
                async with asyncio.timeout(_CONFIRM_SECONDS):
                    offset = position or await self.consumer.committed(where) or 0
                    if where in self.assigned:
                        await self.consumer.commit({where: offset})
                        return
            except (errors.KafkaError, TimeoutError) as error:
                if fatal := fatal_error(error):
                    raise fatal from error
            await asyncio.sleep(0.2)

    def consumer_options(self) -> dict[str, Any]:
        """aiokafka's keywords for the next consumer."""
        return {}

    async def poll(self) -> None:
        await self.consumer.getmany(timeout_ms=1000)

    def take_assignment(self) -> None:
        """Called at the end of each rebalance, with `assigned` set."""

    def release_all(self) -> list[asyncio.Task[None]]:
        """Called on leaving the group. Returns the tasks to await before joining again."""
        return []
