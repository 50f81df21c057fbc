"""The worker: both agents' consumer groups, and the chores that look after them."""

import asyncio
import gc
import logging
from functools import partial

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from stream_miner.decoding.decoder import Decoder
from stream_miner.kafka.clients import Forbidden, Unreachable, running, start_admin
from stream_miner.kafka.runtime.group import Group
from stream_miner.kafka.runtime.partition import Role
from stream_miner.mapping.fingerprint import mapping_differences, mapping_text
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker import allocator
from stream_miner.worker.app import Agents
from stream_miner.worker.chores import Chore, Rounds
from stream_miner.worker.context import Context
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.expiry import IdleClocks, MineStages
from stream_miner.worker.mine import gauges
from stream_miner.worker.mine.state import TICK
from stream_miner.worker.mine_stage import MineStage
from stream_miner.worker.outputs.signals_topic import export_firing
from stream_miner.worker.polling import TopicPoller
from stream_miner.worker.route.router import Router
from stream_miner.worker.route_checkpoints import RouteCheckpoints
from stream_miner.worker.schema_waits import SchemaWaitingStage, SchemaWaits
from stream_miner.worker.topic_watch import TopicWatch

CLOSING_SECONDS = 7.0  # for the last commits; leaving the groups can take 3 more
_CHECK_SECONDS = 2.0
_TRIM_SECONDS = 10.0
_COLLECT_SECONDS = 15.0
_MINE_PHASE = 0.6  # of a commit interval: by then the route agents' commits can be read

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, app: Deployment, mapping: MappingSettings, metrics: WorkerMetrics, decoder: Decoder
    ) -> None:
        self._app, self._metrics, self._mapping = app, metrics, mapping_text(mapping)
        agents = Agents(app.kafka.app, metrics)
        context = self._context = Context(
            app, agents, metrics, TopicPoller(app), RouteCheckpoints()
        )
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        router = Router(mapping, app.value_bytes, app.settings.max_bad_events, decoder)
        role = partial(
            Role,
            kafka=app.kafka,
            settings=app.settings,
            batch_bytes=app.record_bytes,
            metrics=metrics,
        )
        route = role(
            name="route",
            topic=app.config.input,
            partitions=None,
            transactional_id=f"{app.kafka.app}-route-{app.config.input}",
            new_stage=partial(SchemaWaitingStage, SchemaWaits(), context, router, self._mapping),
        )
        mine = role(
            name="mine",
            topic=app.kafka.routed,
            partitions=app.config.routed_partitions,
            transactional_id=f"{app.kafka.app}-mine",
            new_stage=partial(MineStage, context),
            phase=_MINE_PHASE,
        )
        self._route, self._mine = self._groups = Group(route, self.end), Group(mine, self.end)
        self._clocks = IdleClocks(context, self._route, self._mine, self._stages)

        agents.app.timer(TICK, traced=False)(self._tick)
        agents.app.timer(_COLLECT_SECONDS, traced=False)(self._collect_cycles)
        agents.app.timer(allocator.CHECK_SECONDS, traced=False)(allocator.HeapTrimmer().check)
        metrics.before_scrape(self._export)

    def end(self, error: BaseException | None = None) -> None:
        """Stop cleanly. `run` then raises the error, if there is one."""
        if self._ended.done():
            return
        if error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)

    async def run(self) -> None:
        async with self._context.agents.running():
            work = [group.run() for group in self._groups]
            work += [chore.run(self._metrics, self.end) for chore in self._chores()]
            tasks = list(map(asyncio.create_task, work))
            for task in tasks:
                task.add_done_callback(self._task_ended)
            try:
                await self._ended
            finally:
                log.info("stopping")
                await asyncio.gather(*(group.close(CLOSING_SECONDS) for group in self._groups))
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self.end(task.exception())

    def _chores(self) -> list[Chore]:
        app, context = self._app, self._context
        follow = partial(context.route_checkpoints.follow, app, self._shares_input)
        watch = TopicWatch(context, self._restore_routers).watch
        trim_seconds = min(_TRIM_SECONDS, app.settings.snapshot_interval.total_seconds())
        return [
            Chore("input_ends", 0, context.poller.serve, "nothing is committed"),
            Chore("input_progress", 0, follow, "the merge waits for other workers' partitions"),
            Chore("expiry", TICK / 2, self._clocks.settle, "idle keys are not dropped"),
            Chore("configuration", TICK, self._follow_revision, "a new revision is not adopted"),
            Chore("offsets", _CHECK_SECONDS, self._report, "lag monitors see old offsets"),
            Chore("topics", _CHECK_SECONDS, watch, "deleted topics go unnoticed"),
            Chore("mappings", _CHECK_SECONDS, self._compare_mappings, "they are not compared"),
            Chore("trim", trim_seconds, self._trim, f"{app.kafka.routed} grows"),
        ]

    def _stages(self) -> MineStages:
        stages = ((where, partition.stage) for where, partition in self._mine.partitions.items())
        return {where: stage for where, stage in stages if isinstance(stage, MineStage)}

    def _shares_input(self) -> bool:
        partitions = len(self._context.poller.latest.ends.offsets)
        return self._route.assignments > 0 and len(self._route.partitions) < partitions

    def _restore_routers(self) -> None:
        for partition in self._route.partitions.values():
            partition.fail(Unreachable(f"{self._app.config.input} has been made again"))

    async def _tick(self, *_: object) -> None:
        """Advance the clocks by which keys expire, and let each partition look for due work."""
        self._clocks.tick()
        for group in self._groups:
            for partition in group.partitions.values():
                partition.wake()

    async def _collect_cycles(self, *_: object) -> None:
        gc.collect()

    async def _follow_revision(self) -> Rounds:
        """A worker stores its revision and then joins, so a rebalance is the time to look."""
        refreshed = 0
        while True:
            if (assignments := self._mine.assignments) != refreshed:
                await self._app.refresh()
                refreshed = assignments
            yield

    async def _report(self) -> Rounds:
        while True:
            await asyncio.gather(*(group.report() for group in self._groups))
            yield

    async def _compare_mappings(self) -> Rounds:
        """A worker stores its mapping in a partition's checkpoint as soon as it has restored it."""
        earlier: set[str] = set()
        warned: set[str] = set()
        while True:
            others = self._other_mappings()
            for mapping in (others & earlier) - warned:
                log.warning(
                    "another worker of this app has another mapping, so an event's meaning depends "
                    "on who reads it. That is right only during a rollout. %s",
                    "; ".join(mapping_differences(self._mapping, mapping)),
                )
            if warned and not others & earlier:
                log.info("all workers have the same mapping again")
            warned, earlier = others & earlier, others
            self._metrics.mappings_differ.set(bool(warned))
            yield

    def _other_mappings(self) -> set[str]:
        ends, checkpoints = (
            self._context.poller.latest.ends,
            self._context.route_checkpoints.newest.items(),
        )
        current = (each for number, each in checkpoints if number < len(ends.offsets))
        return {each.mapping for each in current if each.mapping} - {self._mapping}

    async def _trim(self) -> Rounds:
        """Delete the log that committed snapshots cover."""
        trimmed: dict[TopicPartition, int] = {}
        try:
            async with running(start_admin(self._app.kafka)) as admin:
                while True:
                    floors = {w: stage.committed.floor for w, stage in self._stages().items()}
                    if floors := {w: at for w, at in floors.items() if at > trimmed.get(w, 0)}:
                        await admin.delete_records({w: RecordsToDelete(floors[w]) for w in floors})
                        trimmed.update(floors)
                    yield
        except Forbidden as error:  # the results stay right, so the worker goes on
            raise Unreachable(str(error)) from None

    def _export(self) -> None:
        stages = self._stages().values()
        gauges.export([stage.gauges for stage in stages], self._metrics)
        self._metrics.restored_share.set(len(stages) / self._app.config.routed_partitions)
        export_firing((stage.signals for stage in stages), self._metrics)
        self._metrics.held.set(sum(stage.held for stage in stages))
        for group in self._groups:
            self._metrics.lag[group.role.name].set(sum(map(group.lag, group.partitions)))
