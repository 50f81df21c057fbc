"""An agent's consumer group: a task for each assigned partition, fetching, and their offsets."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.patches.fetching import high_watermarks, limit_fetches
from stream_miner.kafka.patches.network import network_of
from stream_miner.kafka.runtime import stalls
from stream_miner.kafka.runtime.backlog import BUDGET
from stream_miner.kafka.runtime.membership import Membership
from stream_miner.kafka.runtime.partition import Partition, Role

BACKLOG_BYTES = 128 * 2**20  # divided among the partitions
_COMMITS_A_SECOND = 200  # beyond this, the interval is stretched
_FENCES_AT_ONCE = 16
_FETCH_BYTES = 2**21
_PATIENCE = 5.0  # seconds for a poll or a commit of offsets, which hang without a coordinator
_STALE_MS = 3000  # a partition that has not been fetched for this long is not caught up

log = logging.getLogger(__name__)


class Group(Membership):
    def __init__(self, role: Role, fail: Callable[[BaseException], None]) -> None:
        super().__init__(role.kafka, role.name, role.topic, role.metrics.health)
        self.role = role
        self.partitions: dict[TopicPartition, Partition] = {}
        self.fencing = asyncio.Semaphore(_FENCES_AT_ONCE)
        self._fail = fail
        self._tasks: dict[Partition, asyncio.Task[None]] = {}
        self._reported: dict[TopicPartition, int] = {}
        self._stable: dict[TopicPartition, int] = {}
        self._stalls = stalls.Stalls()
        self._backlog_limit = BUDGET
        self._closing = False
        role.metrics.stalled[role.name].set_function(lambda: len(self._stalls.stalled))

    async def run(self) -> None:
        watching = asyncio.create_task(self._watch())
        watching.add_done_callback(self._fail_with)
        try:
            await super().run()
        finally:
            watching.cancel()

    def consumer_options(self) -> dict[str, Any]:
        session_ms = int(self.role.settings.session_timeout.total_seconds() * 1000)
        # The assignor keeps the last assignment on its class, so each consumer needs its own.
        assignor = type("Assignor", (StickyPartitionAssignor,), {})
        return {
            "partition_assignment_strategy": (assignor,),
            "auto_offset_reset": "none",
            "session_timeout_ms": session_ms,
            "heartbeat_interval_ms": session_ms // 10,
            "request_timeout_ms": session_ms + 10_000,
            "metadata_max_age_ms": session_ms,  # to notice new partitions
            "fetch_max_wait_ms": 250,
            "fetch_max_bytes": 2 * _FETCH_BYTES,
        }

    async def poll(self) -> None:
        fetched = {}
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    fetched = await self.consumer.getmany(timeout_ms=500)
        except errors.OffsetOutOfRangeError as error:
            for where in error.args[0].keys() & self.partitions.keys():
                self.partitions[where].fail(error)
        for where, each in fetched.items():
            self.partitions[where].receive(each)
        for where, partition in self.partitions.items():
            if partition.backlog is not None and where in self.assigned:
                partition.backlog.end = await self.consumer.position(where)  # does not wait
        if fetched and not any(map(self.unfetched, fetched)):
            # Caught up. A fetch for every few records would cost more than the records do.
            await asyncio.sleep(self.interval() / 5)

    def unfetched(self, where: TopicPartition) -> int:
        """How many readable offsets of a partition have not been fetched yet."""
        backlog = self.partitions[where].backlog
        if backlog is None or where not in self.assigned:
            return 0
        return max(0, (self.consumer.last_stable_offset(where) or 0) - backlog.end)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(stalls.CHECK_SECONDS)
            if self.partitions:
                await self._stalls.measure(self.consumer, list(self.partitions.values()))
            elif self.consumer:
                network_of(self.consumer).force_metadata_update()  # the topic may be back
            for partition in self.partitions.values():
                self._stalls.judge(partition)

    def take_assignment(self) -> None:
        role = self.role
        self._release(self.partitions.keys() - self.assigned)
        self._backlog_limit = min(BUDGET, BACKLOG_BYTES // max(1, len(self.assigned)))
        limit_fetches(self.consumer, min(_FETCH_BYTES, self._backlog_limit // 2))
        for where in self.assigned:
            if where in self.partitions:
                self.steer(self.partitions[where], seek=True)
            elif not self._closing and where.partition < (role.partitions or 2**31):
                self._start(Partition(where, role, self))
        role.metrics.rebalances[role.name].inc()
        role.metrics.partitions[role.name].set(len(self.partitions))
        numbers = sorted(where.partition for where in self.partitions)
        log.info("the %s agent has partitions %s of %s", role.name, numbers, role.topic)

    def _start(self, partition: Partition) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            del self._tasks[partition]
            if self.partitions.get(partition.where) in (None, partition):
                self.role.metrics.health.done(partition.where)
            self._fail_with(task)

        self.partitions[partition.where] = partition
        self.role.metrics.health.wait_for(partition.where, "starting a partition")
        self._tasks[partition] = asyncio.create_task(partition.run())
        self._tasks[partition].add_done_callback(ended)

    def _fail_with(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def release_all(self) -> list[asyncio.Task[None]]:
        self._release(list(self.partitions))
        return list(self._tasks.values())

    def _release(self, lost: Iterable[TopicPartition]) -> None:
        for where in lost:
            self._reported.pop(where, None)
            self._stalls.forget(where)
            if task := self._tasks.get(self.partitions.pop(where)):
                task.cancel()

    async def close(self, seconds: float) -> None:
        """Give the partitions at most `seconds` for their last commits."""
        self._closing = True
        self.role.metrics.health.wait_for("stopping")
        for partition, task in self._tasks.items():
            partition.close()
            if partition.stage is None:
                task.cancel()
        with suppress(TimeoutError, Unreachable, errors.KafkaError):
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
        if where not in self.assigned or self.partitions.get(where) is not partition:
            return
        if backlog is not None and seek:
            backlog.limit = self._backlog_limit
            self.consumer.seek(where, backlog.end)
        if backlog is None or backlog.full:
            self.consumer.pause(where)
        else:
            self.consumer.resume(where)

    async def first_offset(self, where: TopicPartition) -> int:
        return int((await self.consumer.beginning_offsets([where]))[where])

    async def high_watermark(self, where: TopicPartition) -> int:
        return (await high_watermarks(self.consumer, [where]))[where]

    async def report(self) -> None:
        """Commit the group's offsets, for lag monitors and other workers. No restore uses them.

        Raises after any failure but a rebalance.
        """
        moved = {
            where: partition.position
            for where, partition in self.partitions.items()
            if where in self.assigned
            and partition.position is not None
            and partition.position != self._reported.get(where)
        }
        if not moved:
            return
        assignments = self.assignments
        try:
            async with asyncio.timeout(_PATIENCE):
                await self.consumer.commit(moved)
        except (errors.CommitFailedError, errors.IllegalStateError):
            pass  # a rebalance has begun
        except TimeoutError:
            if self.assigned and self.assignments == assignments:
                message = f"Kafka did not take the offsets of the group {self.name}"
                raise Unreachable(message) from None
        else:
            self._reported.update(moved)

    def lag(self, where: TopicPartition) -> int:
        """Offsets from the committed position to the high watermark, whether readable or not."""
        if where in self.assigned:
            self._stalls.note_end(where, self.consumer.highwater(where) or 0)
        return self._stalls.lag(self.partitions[where])

    def caught_up(self) -> set[TopicPartition]:
        """The partitions that have fetched all that was readable at the previous call.

        Comparing with what is readable now would not do: a busy partition is always a fetch behind.
        """
        current = set()
        before, self._stable = self._stable, {}
        for where in self.assigned & self.partitions.keys():
            backlog = self.partitions[where].backlog
            polled = self.consumer.last_poll_timestamp(where) or 0
            if backlog is None or backlog.full or time.time() * 1000 - polled > _STALE_MS:
                continue
            stable = self._stable[where] = self.consumer.last_stable_offset(where)
            if backlog.end >= before.get(where, stable):
                current.add(where)
        return current
