"""Joins the route agent to the commit protocol, for one input partition."""

import logging
import time
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from stream_miner.columns.baskets import NO_TIME
from stream_miner.errors import InputError, MinerError
from stream_miner.events.progress import AFTER_ALL, BEFORE_ALL, RouteProgress, add_drops
from stream_miner.kafka.clients import Unreachable
from stream_miner.kafka.runtime.backlog import Slice
from stream_miner.kafka.runtime.stage import Cut, Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.worker.context import Context
from stream_miner.worker.outputs.dead_letters import DeadLetter, add_dead_letters
from stream_miner.worker.route.partition import EventBatch, PartitionRouter, RoutedBatch
from stream_miner.worker.route.router import Router
from stream_miner.worker.watermarks import routed_watermark, watermarks_behind

# Bytes of segments, over all input partitions, that the mine agents may have to hold for the merge.
_MOST_AHEAD = 32 * 2**20
_IDLE_SECONDS = 2.0

log = logging.getLogger(__name__)


class RouteStage:
    def __init__(
        self,
        context: Context,
        router: Router,
        mapping: str,
        partition: int,
        wake: Callable[[], None],
    ) -> None:
        self._app, self._agents, self._metrics, self._poller, self._route_checkpoints = context
        self._partition, self._wake = partition, wake
        self._name = f"partition {partition} of {self._app.config.input}"
        self._checkpoints = self._app.checkpoints("route", partition)
        self._stored = RouteProgress(0, 0, mapping=mapping)
        targets = self._app.config.routed_partitions
        self._router = PartitionRouter(router, self._stored, targets, self._app.value_bytes)
        # The merge time and bytes of each commit that the merge may still be holding.
        self._ahead: deque[tuple[int, int]] = deque()
        self._active_at = time.monotonic()

    async def restore(self, first: int) -> int:
        stored = await self._checkpoints.read(RouteProgress)
        topic_id = (await self._poller.poll()).ends.topic_id
        if topic_id is None:
            raise Unreachable(f"there is no topic {self._app.config.input}")
        ours = replace(self._stored, position=first, topic_id=topic_id)
        self._router.progress = self._resumed(stored, ours) if stored else self._begun(ours)
        self._stored = stored or replace(ours, position=0)
        self._agents.routers[self._partition] = self._router
        self._route_checkpoints.note(self._partition, self._router.progress)
        return self._router.progress.position

    def _begun(self, ours: RouteProgress) -> RouteProgress:
        """The progress of a partition that has none stored: at the app's --input-start."""
        start = self._app.config.start_offsets.at(ours.topic_id, self._partition)
        return replace(ours, position=max(ours.position, start))

    def _resumed(self, stored: RouteProgress, ours: RouteProgress) -> RouteProgress:
        """The stored progress, in the input as it is now."""
        resumed = replace(stored, topic_id=ours.topic_id, mapping=ours.mapping)
        if stored.topic_id not in ("", ours.topic_id):
            lost = (
                f"{self._app.config.input} was deleted and made again, and partition "
                f"{self._partition} of the old topic had been read only to offset {stored.position}"
            )
            advice = "To read the new one from its start"
        elif stored.position < ours.position:
            offsets = f"offsets {stored.position} to {ours.position - 1}"
            lost, advice = f"{offsets} of {self._name} were deleted unread", "To go on without them"
        else:
            return resumed
        if not self._app.settings.skip_lost_input:
            raise MinerError(f"{lost}. {advice}, add --skip-lost-input")
        log.warning("%s", lost)
        return replace(resumed, position=ours.position, bad_run=0, merge_time=NO_TIME)

    def accepting(self) -> bool:
        """A partition that is far ahead in time waits for the others."""
        ends = self._poller.latest.ends
        room = _MOST_AHEAD / max(len(ends.offsets), 1)
        if sum(size for _, size in self._ahead) < room:
            return True
        behind = watermarks_behind(ends, self._route_checkpoints.newest)
        slowest = min((w for w in behind if w.partition != self._partition), default=AFTER_ALL)
        newest = self._router.progress.merge_time
        while self._ahead and (min(self._ahead[0][0], newest), self._partition) <= slowest:
            self._ahead.popleft()
        if sum(size for _, size in self._ahead) < room:
            return True
        self._route_checkpoints.wake_at_next(self._wake)
        return False

    def has_work(self) -> bool:
        return False

    def due(self, closing: bool) -> bool:
        progress = self._router.progress
        idle = closing or self._is_idle()
        resets_merge_time = (
            idle and progress.merge_time != NO_TIME and self._is_caught_up(progress.position)
        )
        return resets_merge_time or progress != self._stored

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        watermark, before = BEFORE_ALL, dict(self._route_checkpoints.newest)
        if not closing:
            ends = (await self._poller.poll()).ends
            if ends.topic_id != self._router.progress.topic_id:
                raise Unreachable(f"{self._app.config.input} has been deleted")
            watermark = routed_watermark(ends, before)
        window = self._app.config.revision.window
        try:
            batch = await self._agents.route(EventBatch(self._partition, taken, window, watermark))
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from None

        if batch.routed.events:
            self._active_at = time.monotonic()
        idle = closing or self._is_idle()
        self._count_drops(batch)
        progress = self._router.checkpoint(taken.position, self._is_caught_up(taken.position), idle)
        self._note_ahead(progress.merge_time, batch)
        writes = self._writes_of(batch)
        self._checkpoints.write(writes, progress, taken.position)

        def committed() -> None:
            self._stored = progress
            self._route_checkpoints.note(self._partition, progress)
            batch.routed.tally(self._metrics)

        return Cut(writes, committed)

    def _count_drops(self, batch: RoutedBatch) -> None:
        """The counts are committed with the position, so each event counts once."""
        progress, counts = self._router.progress, batch.routed.dropped()
        if counts.total():
            self._router.progress = replace(progress, dropped=add_drops(progress.dropped, counts))

    def _is_idle(self) -> bool:
        return time.monotonic() - self._active_at > _IDLE_SECONDS

    def _is_caught_up(self, position: int) -> bool:
        ends = self._poller.latest.ends.offsets
        return self._partition >= len(ends) or position >= ends[self._partition]

    def _note_ahead(self, merge_time: int, batch: RoutedBatch) -> None:
        size = sum(len(write.value or b"") for _, write in batch.segments)
        if self._ahead and self._ahead[-1][1] < _MOST_AHEAD >> 10:  # so that the queue stays short
            size += self._ahead.pop()[1]
        self._ahead.append((merge_time, size))

    def _writes_of(self, batch: RoutedBatch) -> Writes:
        app, writes = self._app, Writes()
        for partition, write in batch.segments:
            add(writes, app.kafka.routed, partition, [write])
        letters = []
        for record, reason, detail in batch.routed.rejects:
            original = record.offset, record.timestamp, record.key, record.value, record.headers
            letters.append(DeadLetter(reason, detail, *original))
        add_dead_letters(writes, letters, app, app.config.input, self._partition)
        return writes

    def close(self) -> None:
        if self._agents.routers.get(self._partition) is self._router:
            del self._agents.routers[self._partition]
