"""An agent's membership of its consumer group: assignments, fetching, and offsets for monitors."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from stream_miner.kafka.clients import start_consumer, stop
from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.runtime.partition import Partition, Role
from stream_miner.kafka.runtime.transaction import fatal_error

_COMMITS_A_SECOND = 200  # beyond this, the interval is stretched
_FETCH_BYTES = 2**20
_PATIENCE = 5.0  # for calls that wait while there is no coordinator
_STALE_MS = 3000

log = logging.getLogger(__name__)


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, role: Role, fail: Callable[[BaseException], None]) -> None:
        self.role = role
        self.name = f"{role.kafka.app}-{role.name}"
        self.partitions: dict[TopicPartition, Partition] = {}
        self.assignments = 0
        self._fail = fail
        self._consumer: AIOKafkaConsumer = None
        self._assigned: set[TopicPartition] = set()  # empty during a rebalance
        self._tasks: dict[Partition, asyncio.Task[None]] = {}
        self._reported: dict[TopicPartition, int] = {}
        self._stable: dict[TopicPartition, int] = {}
        self._closing = False

    async def run(self) -> None:
        """Fetch until cancelled. An error of the consumer's costs it and all of its state."""
        health = self.role.metrics.health
        while True:
            health.beat(self.role.name)
            health.wait_for(self, f"joining the {self.role.name} group")
            try:
                await self._join()
                while True:
                    health.beat(self.role.name)
                    await self._fetch()
            except Exception as error:
                if fatal := fatal_error(error):
                    raise fatal from error
                log.warning("joining the %s group again, after %r", self.role.name, error)
            finally:
                self._assigned = set()
                self._release(list(self.partitions))
                leaving = [stop(self._consumer)] if self._consumer else []
                await asyncio.gather(*leaving, *self._tasks.values(), return_exceptions=True)
                self._consumer = None
            await asyncio.sleep(1)

    async def _join(self) -> None:
        role = self.role
        session_ms = int(role.settings.session_timeout.total_seconds() * 1000)
        # The assignor keeps the last assignment on its class, so each consumer needs its own.
        assignor = type("Assignor", (StickyPartitionAssignor,), {})
        self._consumer = await start_consumer(
            role.kafka,
            group_id=self.name,
            partition_assignment_strategy=(assignor,),
            auto_offset_reset="none",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            request_timeout_ms=session_ms + 10_000,
            metadata_max_age_ms=session_ms,  # to notice new partitions
            fetch_max_wait_ms=250,
            fetch_max_bytes=2 * _FETCH_BYTES,
            max_partition_fetch_bytes=_FETCH_BYTES,
        )
        self._consumer.subscribe([role.topic], listener=self)

    async def _fetch(self) -> None:
        fetched = {}
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    fetched = await self._consumer.getmany(timeout_ms=500)
        except errors.OffsetOutOfRangeError as error:
            for where in error.args[0].keys() & self.partitions.keys():
                self.partitions[where].fail(error)
        for where, each in fetched.items():
            self.partitions[where].receive(each)
        for where, partition in self.partitions.items():
            if partition.backlog is not None and where in self._assigned:
                partition.backlog.end = await self._consumer.position(where)  # does not wait
        if fetched and not any(self.lag(where, fetched=True) for where in fetched):
            # Caught up. A fetch for every few records would cost more than the records do.
            await asyncio.sleep(self.interval() / 5)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """Work goes on: most partitions come back, and the fence protects those that do not."""
        self._assigned = set()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        role = self.role
        self._assigned = set(assigned)
        self._release(self.partitions.keys() - self._assigned)
        for where in self._assigned:
            self._consumer.seek(where, 0)  # or the consumer would look for the group's offset
            self._consumer.pause(where)
            if where in self.partitions:
                self.steer(self.partitions[where], seek=True)
            elif not self._closing and where.partition < (role.partitions or 2**31):
                self._start(Partition(where, role, self))
        self.assignments += 1
        role.metrics.rebalances[role.name].inc()
        role.metrics.partitions[role.name].set(len(self.partitions))
        role.metrics.health.done(self)
        numbers = sorted(where.partition for where in self.partitions)
        log.info("the %s agent has partitions %s of %s", role.name, numbers, role.topic)

    def _start(self, partition: Partition) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            del self._tasks[partition]
            if self.partitions.get(partition.where) in (None, partition):
                self.role.metrics.health.done(partition.where)
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        self.partitions[partition.where] = partition
        self.role.metrics.health.wait_for(partition.where, "starting a partition")
        self._tasks[partition] = asyncio.create_task(partition.run())
        self._tasks[partition].add_done_callback(ended)

    def _release(self, lost: Iterable[TopicPartition]) -> None:
        for where in lost:
            self._reported.pop(where, None)
            if task := self._tasks.get(self.partitions.pop(where)):
                task.cancel()

    async def close(self, seconds: float) -> None:
        """Give the partitions so long for their last commits."""
        self._closing = True
        self.role.metrics.health.wait_for("stopping")
        for partition, task in self._tasks.items():
            partition.close()
            if partition.stage is None:
                task.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if self._tasks:
                    await asyncio.wait(self._tasks.values())
                await self.report()

    def interval(self) -> float:
        wanted = self.role.settings.commit_interval.total_seconds()
        return max(wanted, len(self.partitions) / _COMMITS_A_SECOND)

    def steer(self, partition: Partition, seek: bool = False) -> None:
        """Fetch for a partition only while it is restored and has room."""
        where, backlog = partition.where, partition.backlog
        if where not in self._assigned or self.partitions.get(where) is not partition:
            return
        if backlog is not None and seek:
            self._consumer.seek(where, backlog.end)
        if backlog is None or backlog.full:
            self._consumer.pause(where)
        else:
            self._consumer.resume(where)

    async def first_offset(self, where: TopicPartition) -> int:
        return int((await self._consumer.beginning_offsets([where]))[where])

    async def high_watermark(self, where: TopicPartition) -> int:
        return (await high_watermarks(self._consumer, [where]))[where]

    async def confirm(self, partition: Partition) -> None:
        """Wait until the coordinator says that a partition is still ours.

        It takes an offset only from a member of the current generation.
        """
        where = partition.where
        while True:
            try:
                async with asyncio.timeout(_PATIENCE):
                    offset = partition.position or await self._consumer.committed(where) or 0
                    if where in self._assigned:
                        await self._consumer.commit({where: offset})
                        return
            except (errors.KafkaError, TimeoutError) as error:
                if fatal := fatal_error(error):
                    raise fatal from error
            await asyncio.sleep(0.2)

    async def report(self) -> None:
        """Tell lag monitors and other workers how far we are. No restore relies on these."""
        moved = {
            where: partition.position
            for where, partition in self.partitions.items()
            if where in self._assigned
            and partition.position is not None
            and partition.position != self._reported.get(where)
        }
        if moved:
            with suppress(errors.KafkaError, TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    await self._consumer.commit(moved)
                self._reported.update(moved)

    def lag(self, where: TopicPartition, fetched: bool = False) -> int:
        """Offsets that can be read, and have not been committed (or not even fetched)."""
        partition = self.partitions[where]
        if where not in self._assigned or partition.backlog is None or partition.position is None:
            return 0
        stable: int = self._consumer.last_stable_offset(where) or 0
        return max(0, stable - (partition.backlog.end if fetched else partition.position))

    def caught_up(self) -> set[TopicPartition]:
        """The partitions that have fetched all that could be read at the call before this one.

        What can be read now would be no measure: a busy partition always has a fetch under way.
        """
        current = set()
        before, self._stable = self._stable, {}
        for where in self._assigned & self.partitions.keys():
            backlog = self.partitions[where].backlog
            polled = self._consumer.last_poll_timestamp(where) or 0
            if backlog is None or backlog.full or time.time() * 1000 - polled > _STALE_MS:
                continue
            stable = self._stable[where] = self._consumer.last_stable_offset(where)
            if backlog.end >= before.get(where, stable):
                current.add(where)
        return current
