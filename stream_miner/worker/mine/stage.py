"""Joins the mine agent to the commit protocol, for one routed partition."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.events.progress import MineProgress, Revision
from stream_miner.events.segments import OLDEST
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.backlog import Slice
from stream_miner.kafka.runtime.stage import Cut
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.app import Agents
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine import restoring
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.outputs import writes_of

_GAUGE_SECONDS = 2.0


class MineStage:
    def __init__(
        self,
        app: Deployment,
        agents: Agents,
        metrics: WorkerMetrics,
        partition: int,
        wake: Callable[[], None],
    ) -> None:
        self._app, self._agents, self._metrics = app, agents, metrics
        self._partition, self._wake = partition, wake
        self._checkpoint = app.checkpoint("mine", partition)
        self.miner = self._new_miner(app.config.revision)
        self.committed = self.miner.progress()
        self.gauges = Gauges()
        self._gauged, self._moved = 0.0, False

    def _new_miner(self, revision: Revision) -> Miner:
        app = self._app
        return Miner(revision, app.settings, app.value_bytes, self._agents.slow, self._wake)

    async def restore(self, first: int) -> int:
        kafka = self._app.kafka
        self.committed = progress = await self._checkpoint.read(MineProgress) or self.committed
        if progress.floor < first:
            raise MinerError(
                f"offsets {progress.floor} to {first - 1} of partition {self._partition} of "
                f"{kafka.routed} are gone, and in no snapshot: run `stream-miner reset`"
            )
        self._app.adopt(progress.revision)
        self.miner = self._new_miner(progress.revision)
        miner, threads = self.miner, self._agents.restores
        run = asyncio.get_running_loop().run_in_executor
        miner.position, miner.clock = progress.position, progress.clock
        stored = await restoring.read_snapshots(kafka, self._partition, progress.keys)
        loaded = await run(threads, restoring.load_snapshots, miner, stored)
        if progress.floor < progress.position:
            where = TopicPartition(kafka.routed, self._partition)
            span = {where: progress.floor}, {where: progress.position}
            async with aclosing(read_partitions(kafka, [where], *span)) as batches:
                async for _, records in batches:
                    log = [(each.offset, each.timestamp, each.value or b"") for each in records]
                    arrivals = await run(threads, Arrivals.in_log_order, log)
                    await run(threads, restoring.replay_log, miner, loaded, arrivals)
        await run(threads, restoring.catch_up, miner, loaded, progress.behind)
        self.gauges = Gauges.of(self.miner)
        return progress.position

    def accepting(self) -> bool:
        self.miner.revise(self._app.config.revision)
        return self.miner.accepting

    def has_work(self) -> bool:
        return self.miner.has_work

    def due(self, closing: bool) -> bool:
        miner = self.miner
        self._note_gauges()
        # The clock is saved now and then, or restarts would keep a quiet key from ever expiring.
        unsaved = miner.clock - self.committed.clock if miner.ttl and len(miner.schedule) else 0
        patience = 0 if closing else self._app.settings.snapshot_interval.total_seconds()
        return unsaved > patience or miner.due(closing)

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        return await self._agents.mine.ask(partial(self._cut, taken, closing))

    def _cut(self, taken: Slice, closing: bool) -> Cut:
        records = [record for chunk in taken for record in chunk]
        log = [(record.offset, record.timestamp, record.value or b"") for record in records]
        sent = [int(value) for each in records for name, value in each.headers if name == OLDEST]
        mined = self.miner.mine(
            [Arrivals.in_log_order(log)] if log else [], taken.position, closing
        )
        progress, writes = self.miner.progress(), writes_of(mined, self._app, self._partition)
        self._checkpoint.write(writes, progress, taken.position)
        self._moved = True
        self._note_gauges()

        def committed() -> None:
            self.committed = progress
            mined.tally(self._metrics)
            if sent:
                self._metrics.latency.observe(max(0, time.time() - min(sent) / 1000))

        return Cut(writes, committed)

    def _note_gauges(self) -> None:
        """This visits every key, so it is not done for each commit."""
        if self._moved and time.monotonic() - self._gauged > _GAUGE_SECONDS:
            self.gauges, self._gauged, self._moved = Gauges.of(self.miner), time.monotonic(), False

    def close(self) -> None:
        self.miner.slow.abandon()
