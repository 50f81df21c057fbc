"""Joins the mine agent to the commit protocol, for one routed partition."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing

from aiokafka import TopicPartition
from msgspec.structs import replace

from stream_miner.errors import MinerError
from stream_miner.events.progress import MineProgress, ReleasePage, Revision, add_drops
from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.backlog import Slice
from stream_miner.kafka.runtime.stage import Cut, Writes
from stream_miner.worker.context import Context
from stream_miner.worker.key_summaries import KeySummaries
from stream_miner.worker.mine import restoring
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.partition import PartitionWindows, SegmentBatch
from stream_miner.worker.outputs.messages import add_mined
from stream_miner.worker.outputs.rows_topic import RowsTopic
from stream_miner.worker.outputs.signals_topic import SignalsTopic
from stream_miner.worker.watermarks import InputEnds, unrouted

_GAUGE_SECONDS = 2.0
_BACKLOG_EVENTS = 20_000
_BACKLOG_RELEASE_SECONDS = 3.0
_OUTPUT_RETRY_SECONDS = 1.0


class MineStage:
    def __init__(self, context: Context, partition: int, wake: Callable[[], None]) -> None:
        self._app, self._agents, self._metrics, self._poller, self._route_checkpoints = context
        self._partition, self._wake = partition, wake
        self._checkpoints = self._app.checkpoints("mine", partition)
        self._summaries = KeySummaries(self._app.checkpoints("keys", partition))
        self._rows = RowsTopic(self._app, partition)
        self.signals = SignalsTopic(self._app, partition)
        self.miner = self._new_miner(self._app.config.revision)
        self.committed = self.miner.progress()
        self._windows = PartitionWindows(partition, self.miner, self.committed, {})
        self.gauges = Gauges()
        self._cut_at = 0.0
        self.held = 0  # baskets that wait in the merge
        self.merged_to = 0  # the windows have taken all of the log before this offset
        self._gauged_at, self._gauges_stale = 0.0, False

    def _new_miner(self, revision: Revision) -> Miner:
        app, slow = self._app, self._agents.slow
        return Miner(revision, app.settings, app.value_bytes, slow, self._wake, self._rows.is_on)

    async def restore(self, first: int) -> int:
        stored, *_ = await asyncio.gather(
            self._checkpoints.read(MineProgress),
            self._summaries.restore(),
            self._rows.restore(),
            self.signals.restore(),
        )
        self.committed = progress = stored or self.committed
        if progress.floor < first:
            raise MinerError(
                f"offsets {progress.floor} to {first - 1} of partition {self._partition} of "
                f"{self._app.kafka.routed} are gone, and in no snapshot: run `stream-miner reset`"
            )
        self._app.adopt(progress.revision)
        self.miner = self._new_miner(progress.revision)
        pages = self._checkpoints.pages(ReleasePage)
        self._windows = PartitionWindows(self._partition, self.miner, progress, pages)
        await self._restore_windows(progress)
        self.signals.resume(self.miner.signals)
        await self._rows.look_for_leftovers(self.miner)
        self._agents.windows[self._partition] = self._windows
        self.gauges = Gauges.of(self.miner)
        self._note_merge(progress.position)
        return progress.position

    async def _restore_windows(self, progress: MineProgress) -> None:
        kafka, threads = self._app.kafka, self._agents.restores
        run = asyncio.get_running_loop().run_in_executor
        stored = await restoring.read_snapshots(kafka, self._partition, progress.keys)
        loaded = await run(threads, restoring.load_snapshots, self.miner, stored)
        if progress.floor < progress.position:
            where = TopicPartition(kafka.routed, self._partition)
            span = {where: progress.floor}, {where: progress.position}
            async with aclosing(read_partitions(kafka, [where], *span)) as batches:
                async for _, records in batches:
                    await run(threads, self._windows.replay, records, loaded)
            await run(threads, self._windows.replay, [], loaded)
        await run(threads, restoring.catch_up, self.miner, loaded, progress.behind)

    def accepting(self) -> bool:
        self.miner.revise(self._app.config.revision)
        self._note_new_outputs()
        return self.miner.accepting and not self._rows.is_clearing

    def has_work(self) -> bool:
        is_outdated = self._rows.is_outdated or self.signals.is_outdated
        return self.miner.has_work or self._rows.is_clearing or is_outdated

    def due(self, closing: bool) -> bool:
        miner = self.miner
        self._note_gauges()
        if self.held and not closing:
            if self._is_release_due():
                return True
            self._route_checkpoints.wake_at_next(self._wake)
        # The clock is saved now and then, or restarts would keep a quiet key from ever expiring.
        unsaved = miner.clock - self.committed.clock if miner.ttl and len(miner.schedule) else 0
        patience = 0 if closing else self._app.settings.snapshot_interval.total_seconds()
        return unsaved > patience or miner.due(closing) or self._summaries.due(miner, closing)

    def _is_release_due(self) -> bool:
        """Whether the merge can release held baskets, and that is worth a commit.

        While a large backlog is routed, the watermark advances a little at each commit. A step for
        every advance would slow the worker down, so releases are then spaced out.
        """
        ends, checkpoints = self._poller.latest.ends, self._route_checkpoints.newest
        is_recent = time.monotonic() - self._cut_at < _BACKLOG_RELEASE_SECONDS
        if is_recent and unrouted(ends, checkpoints) > _BACKLOG_EVENTS:
            return False
        return self._windows.can_release(ends.topic_id, checkpoints)

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        self._cut_at = time.monotonic()
        ends = None if closing else await self._await_output()
        if self._rows.is_outdated:
            raise Unreachable("the app's rows topic has changed")
        if self._rows.is_clearing:
            return Cut(self._rows.clear_some(), lambda: None)
        self._rows.note_unmined(self.miner)
        writes: Writes = {}
        signals = [] if closing else await self.signals.follow_config(self.miner.signals, writes)
        batch = SegmentBatch(self._partition, taken, ends, dict(self._route_checkpoints.newest))
        mined, progress, pages, oldest = await self._agents.mine(batch)
        progress = replace(progress, dropped=add_drops(self.committed.dropped, mined.dropped()))
        add_mined(writes, mined, self._app, self._partition)
        self.signals.write(writes, mined, taken.position)
        await self._rows.write(writes, mined, taken.position)
        self._summaries.write(writes, self.miner, mined)
        for slot, page in pages.items():
            self._checkpoints.write(writes, page, taken.position, slot)
        self._checkpoints.write(writes, progress, taken.position)
        self._gauges_stale = True
        self._note_gauges()

        def committed() -> None:
            self.committed = progress
            self._note_merge(progress.position)
            mined.tally(self._metrics)
            self.signals.note_committed(signals + mined.signals, self._metrics)
            if oldest is not None:
                self._metrics.latency.observe(max(0, time.time() - oldest / 1000))

        return Cut(writes, committed)

    async def _await_output(self) -> InputEnds:
        """Wait while an output is missing, or is a new topic that the app has not adopted."""
        while (poll := await self._poller.poll()).output_ids != self._app.config.output_ids:  # noqa: ASYNC110
            await asyncio.sleep(_OUTPUT_RETRY_SECONDS)
        self._note_new_outputs()
        return poll.ends

    def _note_new_outputs(self) -> None:
        self.miner.restate_before = max(self._app.config.output_since, self._rows.since)

    def _note_merge(self, position: int) -> None:
        self.held, self.merged_to = len(self._windows.merge), self._windows.merge.floor(position)

    def _note_gauges(self) -> None:
        """This visits every key, so it is not done for each commit."""
        if self._gauges_stale and time.monotonic() - self._gauged_at > _GAUGE_SECONDS:
            self.gauges = Gauges.of(self.miner)
            self._gauged_at, self._gauges_stale = time.monotonic(), False

    def close(self) -> None:
        self.miner.slow.abandon()
        if self._agents.windows.get(self._partition) is self._windows:
            del self._agents.windows[self._partition]
