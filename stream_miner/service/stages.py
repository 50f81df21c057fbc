"""Joins each agent to the commit protocol: what it restores, and where its output goes."""

import logging
import time
from collections.abc import Callable
from functools import partial

from stream_miner.arrays.texts import Texts
from stream_miner.errors import InputError, MinerError
from stream_miner.events.partitioning import partitions_of
from stream_miner.events.parts import Write
from stream_miner.events.progress import MineProgress, Revision, RouteProgress
from stream_miner.kafka.backlog import Slice
from stream_miner.kafka.stage import Cut, Writes
from stream_miner.kafka.transaction import add
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.service import restoring
from stream_miner.service.agents import Agents
from stream_miner.service.gauges import Gauges
from stream_miner.service.letters import Letter
from stream_miner.service.mined import Mined
from stream_miner.service.miner import Miner
from stream_miner.service.router import Router
from stream_miner.service.terms import Deployment

_GAUGE_SECONDS = 2.0
_OLDEST = "oldest"  # a segment's header: the Kafka timestamp of the first event of its commit

log = logging.getLogger(__name__)


def _add_letters(
    writes: Writes, letters: list[Letter], app: Deployment, topic: str, partition: int
) -> None:
    records = [w for letter in letters for w in letter.writes(topic, partition, app.value_bytes)]
    add(writes, app.kafka.dead_letters, partition % app.letter_partitions, records)


class RouteStage:
    def __init__(
        self,
        app: Deployment,
        agents: Agents,
        metrics: WorkerMetrics,
        router: Router,
        partition: int,
        wake: Callable[[], None],
    ) -> None:
        self._app, self._agents, self._metrics, self._router = app, agents, metrics, router
        self._partition = partition
        self._name = f"partition {partition} of {app.terms.input}"
        self._bookmark = app.bookmark("route", partition)
        self._bad_run = 0

    async def restore(self, first: int) -> int:
        progress = await self._bookmark.read(RouteProgress)
        if progress is None:
            return first
        if progress.position < first:
            lost = f"offsets {progress.position} to {first - 1} of {self._name} were deleted unread"
            if not self._app.settings.skip_lost_input:
                raise MinerError(f"{lost}. To go on without them, add --skip-lost-input")
            log.warning("%s", lost)
        self._bad_run = progress.bad_run
        return max(first, progress.position)

    def accepting(self) -> bool:
        return True

    def hurried(self) -> bool:
        return False

    def due(self, closing: bool) -> bool:
        return False

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        return await self._agents.route.ask(partial(self._cut, taken))

    def _cut(self, taken: Slice) -> Cut:
        app = self._app
        try:
            routed = self._router.route(taken, app.terms.revision.window.timed, self._bad_run)
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from None
        self._bad_run = routed.bad_run

        writes: Writes = {}
        headers = [(_OLDEST, b"%d" % routed.began)]
        for partition, segment in routed.segments:
            add(writes, app.kafka.routed, partition, [Write(None, segment, headers)])
        letters = []
        for record, reason, detail in routed.rejects:
            original = record.offset, record.timestamp, record.key, record.value, record.headers
            letters.append(Letter(reason, detail, *original))
        _add_letters(writes, letters, app, app.terms.input, self._partition)
        self._bookmark.write(writes, RouteProgress(taken.position, self._bad_run), taken.position)
        return Cut(writes, partial(routed.tally, self._metrics))

    def close(self) -> None:
        pass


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
        self._bookmark = app.bookmark("mine", partition)
        self.miner = self._new_miner(app.terms.revision)
        self.committed = self.miner.progress()
        self.gauges = Gauges()
        self._gauged, self._moved = 0.0, False

    def _new_miner(self, revision: Revision) -> Miner:
        app = self._app
        return Miner(revision, app.settings, app.value_bytes, self._agents.dense, self._wake)

    async def restore(self, first: int) -> int:
        kafka = self._app.kafka
        self.committed = progress = await self._bookmark.read(MineProgress) or self.committed
        if progress.floor < first:
            raise MinerError(
                f"offsets {progress.floor} to {first - 1} of partition {self._partition} of "
                f"{kafka.routed} are gone, and in no snapshot: run `stream-miner reset`"
            )
        self._app.adopt(progress.revision)
        self.miner = self._new_miner(progress.revision)
        await restoring.restore(self.miner, progress, kafka, self._partition, self._agents.restores)
        self.gauges = Gauges.of(self.miner)
        return progress.position

    def accepting(self) -> bool:
        self.miner.revise(self._app.terms.revision)
        return self.miner.accepting

    def hurried(self) -> bool:
        return self.miner.hurried

    def due(self, closing: bool) -> bool:
        miner = self.miner
        self._note_gauges()
        # The clock is saved now and then, or restarts would keep a quiet key from ever expiring.
        unsaved = miner.clock - self.committed.clock if miner.ttl and len(miner.ledger) else 0
        patience = 0 if closing else self._app.settings.snapshot_interval.total_seconds()
        return unsaved > patience or miner.due(closing)

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        return await self._agents.mine.ask(partial(self._cut, taken, closing))

    def _cut(self, taken: Slice, closing: bool) -> Cut:
        records = [record for chunk in taken for record in chunk]
        segments = [(record.offset, record.value or b"") for record in records]
        sent = [int(value) for each in records for name, value in each.headers if name == _OLDEST]
        mined = self.miner.mine(segments, taken.position, closing)
        progress, writes = self.miner.progress(), self._writes_of(mined)
        self._bookmark.write(writes, progress, taken.position)
        self._moved = True
        self._note_gauges()

        def committed() -> None:
            self.committed = progress
            mined.tally(self._metrics)
            if sent:
                self._metrics.latency.observe(max(0, time.time() - min(sent) / 1000))

        return Cut(writes, committed)

    def _writes_of(self, mined: Mined) -> Writes:
        app, writes = self._app, Writes()
        messages = mined.messages()
        keys = Texts.of(key for key, _ in messages)
        targets = partitions_of(keys, app.terms.output_partitions).tolist()
        outputs: dict[int, list[Write]] = {target: [] for target in set(targets)}
        for target, (key, message) in zip(targets, messages, strict=True):
            outputs[target].append(Write(key.encode(), message))
        for target, records in outputs.items():
            add(writes, app.terms.output, target, records)
        add(writes, app.kafka.snapshots, self._partition, mined.snapshots)
        _add_letters(writes, mined.letters, app, app.kafka.routed, self._partition)
        return writes

    def _note_gauges(self) -> None:
        """This visits every key, so it is not done for each commit."""
        if self._moved and time.monotonic() - self._gauged > _GAUGE_SECONDS:
            self.gauges, self._gauged, self._moved = Gauges.of(self.miner), time.monotonic(), False

    def close(self) -> None:
        self.miner.dense.abandon()
