"""The worker: both agents' consumer groups, and the timers that look after them."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from stream_miner.kafka.clients import Forbidden, running, start_admin
from stream_miner.kafka.runtime.group import Group
from stream_miner.kafka.runtime.partition import Role
from stream_miner.kafka.runtime.transaction import fatal_error
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.app import Agents
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine import gauges
from stream_miner.worker.mine.expiry import IdleClocks, Miners
from stream_miner.worker.mine.miner import TICK
from stream_miner.worker.mine.stage import MineStage
from stream_miner.worker.route.router import Router
from stream_miner.worker.route.stage import RouteStage

CLOSING_SECONDS = 7.0  # for the last commits; leaving the groups can take 3 more
_REPORT_SECONDS = 2.0
_TRIM_SECONDS = 10.0
_COLLECT_SECONDS = 15.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, app: Deployment, mapping: MappingSettings, metrics: WorkerMetrics) -> None:
        self._app, self._metrics = app, metrics
        self._agents = agents = Agents(app.kafka.app, metrics)
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._refreshed = 0
        self._trimmed: dict[TopicPartition, int] = {}

        name, config, count = app.kafka.app, app.config, app.config.routed_partitions
        router = Router(mapping, count, app.value_bytes, app.settings.max_bad_events)
        common = app.kafka, app.settings, app.record_bytes, metrics
        routing = partial(RouteStage, app, agents, metrics, router)
        mining = partial(MineStage, app, agents, metrics)
        route = Role("route", config.input, None, f"{name}-route-{config.input}", routing, *common)
        mine = Role("mine", app.kafka.routed, count, f"{name}-mine", mining, *common)
        self._route, self._mine = self._groups = Group(route, self.end), Group(mine, self.end)
        self._expiry = IdleClocks(self._route, self._mine, self._miners)

        self._every(TICK, self._tick)
        self._every(TICK, self._expiry.settle)
        self._every(TICK, self._follow_revision)
        self._every(_REPORT_SECONDS, self._report)
        self._every(min(_TRIM_SECONDS, app.settings.snapshot_interval.total_seconds()), self._trim)
        self._every(_COLLECT_SECONDS, self._collect_cycles)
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
        async with self._agents.running():
            members = [asyncio.create_task(group.run()) for group in self._groups]
            for member in members:
                member.add_done_callback(self._member_ended)
            try:
                await self._ended
            finally:
                log.info("stopping")
                await asyncio.gather(*(group.close(CLOSING_SECONDS) for group in self._groups))
                for member in members:
                    member.cancel()
                await asyncio.wait(members)

    def _member_ended(self, member: asyncio.Task[None]) -> None:
        if not member.cancelled():
            self.end(member.exception())

    def _every(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        async def timed(*_: object) -> None:
            try:
                await chore()
            except Exception as error:
                if fatal := fatal_error(error):
                    self.end(fatal)
                else:
                    log.debug("%s will be tried again, after %r", chore.__name__, error)

        self._agents.app.timer(seconds, name=chore.__name__, traced=False)(timed)

    def _stages(self) -> dict[TopicPartition, MineStage]:
        stages = ((where, partition.stage) for where, partition in self._mine.partitions.items())
        return {where: stage for where, stage in stages if isinstance(stage, MineStage)}

    def _miners(self) -> Miners:
        return {where: stage.miner for where, stage in self._stages().items()}

    async def _tick(self) -> None:
        """Advance the clocks by which keys expire, and let each partition look for due work."""
        self._expiry.tick()
        for group in self._groups:
            for partition in group.partitions.values():
                partition.wake()

    async def _follow_revision(self) -> None:
        """A worker stores its revision and then joins, so a rebalance is the time to look."""
        if (assignments := self._mine.assignments) != self._refreshed:
            await self._app.refresh()
            self._refreshed = assignments

    async def _report(self) -> None:
        await asyncio.gather(*(group.report() for group in self._groups))

    async def _trim(self) -> None:
        """Delete the log that committed snapshots cover."""
        floors = {
            where: stage.committed.floor
            for where, stage in self._stages().items()
            if stage.committed.floor > self._trimmed.get(where, 0)
        }
        if not floors:
            return
        admin: AIOKafkaAdminClient
        try:
            async with running(start_admin(self._app.kafka)) as admin:
                await admin.delete_records({w: RecordsToDelete(f) for w, f in floors.items()})
        except Forbidden as error:
            log.warning("%s grows, because it cannot be trimmed: %s", self._app.kafka.routed, error)
        self._trimmed.update(floors)

    async def _collect_cycles(self) -> None:
        gc.collect()

    def _export(self) -> None:
        gauges.export([stage.gauges for stage in self._stages().values()], self._metrics)
        for group in self._groups:
            self._metrics.lag[group.role.name].set(sum(map(group.lag, group.partitions)))
