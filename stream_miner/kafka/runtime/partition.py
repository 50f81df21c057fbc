"""The commit protocol, for one assigned partition of either agent.

Fence the last owner and restore the state. Then, again and again, have the stage work on the
waiting records (a `Cut`), and commit that in one transaction. After any error the state and the
producer are both thrown away, and it all starts again. Work never goes on after an abort.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.kafka.patches.fetching import Fetched
from stream_miner.kafka.runtime.backlog import Backlog, Slice
from stream_miner.kafka.runtime.stage import Cut, Stage
from stream_miner.kafka.runtime.transaction import Transactor, fatal_error
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.worker import WorkerSettings

_LONGEST_BACKOFF = 5.0
_MARKER_PATIENCE = 1.0  # seconds before a commit that only moves past transaction markers
_FILL_PATIENCE = 1.0  # seconds that a partition which is far behind waits for a full backlog
_FAR_BEHIND = 10_000  # records. A live partition is always a few behind, and must not wait
_FETCHING = "its broker sends no records"
_WAITING = "it waits for another partition, or for work that it has already taken"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Role:
    """One agent's part in the protocol."""

    name: str
    topic: str
    partitions: int | None  # any others of the topic are left alone
    transactional_id: str  # each partition adds its number to this
    new_stage: Callable[[int, Callable[[], None]], Stage]  # given the partition, and `wake`
    kafka: KafkaSettings
    settings: WorkerSettings
    batch_bytes: int
    metrics: WorkerMetrics
    phase: float = 0.0  # how far into each commit interval its partitions tick, from 0 to 1


class Owner(Protocol):
    """What a partition needs of its consumer group."""

    fencing: asyncio.Semaphore

    def interval(self) -> float: ...
    def unfetched(self, where: TopicPartition) -> int: ...
    def steer(self, partition: "Partition", seek: bool = False) -> None: ...
    async def first_offset(self, where: TopicPartition) -> int: ...
    async def high_watermark(self, where: TopicPartition) -> int: ...
    async def confirm(self, where: TopicPartition, position: int | None) -> None: ...


class Partition:
    def __init__(self, where: TopicPartition, role: Role, owner: Owner) -> None:
        self.where = where
        self.position: int | None = None  # as last committed or restored
        self.stage: Stage | None = None  # this and the backlog are None until a restore ends
        self.backlog: Backlog | None = None
        self.name = f"partition {where.partition} of {where.topic}"
        self.activity = "it is being restored"  # the cause to log if it stalls
        self._role, self._owner = role, owner
        self._woken = asyncio.Event()
        self._closing = False
        self._error: Exception | None = None
        self._failures = 0  # since the last commit

    def receive(self, fetched: Fetched) -> None:
        assert self.backlog is not None
        was_empty = not self.backlog
        self.backlog.add(fetched)
        if self.backlog.full:
            self._owner.steer(self)
        if was_empty or self.backlog.full:
            self.wake()

    def wake(self) -> None:
        self._woken.set()

    def fail(self, error: Exception) -> None:
        """Fetching went wrong. A restore will either put that right or explain it."""
        self._error, self.backlog = error, None
        self._owner.steer(self)
        self.wake()

    def close(self) -> None:
        """Take no more input, and end once the last snapshots are committed."""
        self._closing = True
        self.wake()

    async def run(self) -> None:
        while True:
            try:
                return await self._serve()
            except Exception as error:
                self.activity = f"it is being restored, after {error!r}"
                fatal = fatal_error(error)
                if not fatal:
                    self._role.metrics.failures[self._role.name].inc()
                    log.warning("%s will be restored, after %r", self.name, error)
            if self._closing:
                return
            self._failures += 1
            backoff = min(_LONGEST_BACKOFF, 0.2 * self._failures**2)
            await asyncio.sleep(backoff * random.random())
            # This worker may have been frozen, and lost the partition. It must then not fence the
            # new owner, nor report the records that the new owner has trimmed as lost.
            await self._owner.confirm(self.where, self.position)
            if fatal:
                raise fatal

    async def _serve(self) -> None:
        health = self._role.metrics.health
        health.wait_for(self.where, f"restoring {self.name}")
        self._error = None
        transactor = await self.fence()
        loop = asyncio.get_running_loop()

        def wake() -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(self.wake)

        stage = self._role.new_stage(self.where.partition, wake)
        try:
            await self._wait_for_other_fences()
            await self.restore(stage)
            health.done(self.where)
            started = 0.0
            while await self._turn(stage, started):
                started = time.time()
                await self.commit(transactor, *await self.cut(stage))
        finally:
            health.wait_for(self.where, f"restoring {self.name}")
            self.stage = self.backlog = None
            self._owner.steer(self)
            stage.close()
            await transactor.close()

    async def fence(self) -> Transactor:
        role = self._role
        name = f"{role.transactional_id}-{self.where.partition}"
        timeout = role.settings.transaction_timeout.total_seconds()
        async with self._owner.fencing:
            return await Transactor.start(role.kafka, name, timeout, role.batch_bytes)

    async def _wait_for_other_fences(self) -> None:
        """Let the partitions in the queue fence first, so that all share one read of progress."""
        async with self._owner.fencing:
            pass

    async def restore(self, stage: Stage) -> None:
        started = time.monotonic()
        position = await stage.restore(await self._owner.first_offset(self.where))
        # Ask for the end only now. If this worker was frozen meanwhile, another may have stored a
        # position past the end that we would have seen earlier.
        end = await self._owner.high_watermark(self.where)
        if position > end:
            raise MinerError(
                f"{self.name} ends at offset {end}, but was read up to {position}. "
                "If the topic was made anew, run `stream-miner reset`"
            )
        self.position, self.stage, self.backlog = position, stage, Backlog(position)
        self._owner.steer(self, seek=True)
        seconds = time.monotonic() - started
        self._role.metrics.restore_time[self._role.name].observe(seconds)
        log.debug("restored %s at offset %d in %.1f s", self.name, position, seconds)

    async def _turn(self, stage: Stage, last: float) -> bool:
        """Wait until it is time to commit. False once a closing partition has nothing left."""
        while not self._closing:
            self._woken.clear()
            if self._error:
                raise self._error
            assert self.backlog is not None
            accepting = stage.accepting()
            self.activity = _FETCHING if accepting else _WAITING
            if stage.has_work() or (accepting and self.backlog.full):
                return True
            delay = self._time_to_tick(last)
            if delay is None and accepting and self._is_filling(last):
                delay = self._owner.interval()
            if delay is None:
                moved = self.backlog.end != self.position and time.time() - last > _MARKER_PATIENCE
                if (accepting and (self.backlog or moved)) or stage.due(closing=False):
                    return True
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._woken.wait()
        return not self._error and stage.due(closing=True)

    def _is_filling(self, last: float) -> bool:
        """While catching up, a full backlog is worth waiting for: it takes fewer transactions."""
        is_behind = self._owner.unfetched(self.where) > _FAR_BEHIND
        return is_behind and time.time() - last < _FILL_PATIENCE

    def _time_to_tick(self, last: float) -> float | None:
        """Seconds until the first tick after the last commit, or None once that has passed.

        All partitions of all workers tick together, so that the merge of the input's partitions
        does not wait for a straggler.
        """
        interval, phase = self._owner.interval(), self._role.phase
        delay = ((last / interval - phase) // 1 + 1 + phase) * interval - time.time()
        return delay if 0 < delay <= interval else None  # it is longer if the clock was set back

    async def cut(self, stage: Stage) -> tuple[Cut, int]:
        backlog = self.backlog
        assert backlog is not None and self.position is not None
        accepting = stage.accepting() and not self._closing
        taken = backlog.take() if accepting else Slice((), self.position)
        self._owner.steer(self)
        self.activity = "its records are still being worked on" if accepting else _WAITING
        cut = await stage.cut(taken, self._closing)
        backlog.put_back(taken)
        self._owner.steer(self)
        return cut, taken.position

    async def commit(self, transactor: Transactor, cut: Cut, position: int) -> None:
        started = time.monotonic()
        if self.activity != _WAITING:
            self.activity = "Kafka has not confirmed its commit"
        await transactor.commit(cut.writes)
        self.position, self._failures = position, 0
        self._role.metrics.commit_time[self._role.name].observe(time.monotonic() - started)
        cut.committed()
