"""Joins the route agent to the commit protocol, for one input partition."""

import logging
from collections.abc import Callable
from functools import partial

from stream_miner.errors import InputError, MinerError
from stream_miner.events.parts import Write
from stream_miner.events.progress import RouteProgress
from stream_miner.events.segments import OLDEST
from stream_miner.kafka.runtime.backlog import Slice
from stream_miner.kafka.runtime.stage import Cut, Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.app import Agents
from stream_miner.worker.dead_letters import DeadLetter, add_dead_letters
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.route.router import Router

log = logging.getLogger(__name__)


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
        self._name = f"partition {partition} of {app.config.input}"
        self._checkpoint = app.checkpoint("route", partition)
        self._bad_run = 0

    async def restore(self, first: int) -> int:
        progress = await self._checkpoint.read(RouteProgress)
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

    def has_work(self) -> bool:
        return False

    def due(self, closing: bool) -> bool:
        return False

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        return await self._agents.route.ask(partial(self._cut, taken))

    def _cut(self, taken: Slice) -> Cut:
        app = self._app
        try:
            routed = self._router.route(taken, app.config.revision.window.timed, self._bad_run)
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from None
        self._bad_run = routed.bad_run

        writes: Writes = {}
        headers = [(OLDEST, b"%d" % routed.began)]
        for partition, segment in routed.segments:
            add(writes, app.kafka.routed, partition, [Write(None, segment, headers)])
        dead_letters = []
        for record, reason, detail in routed.rejects:
            original = record.offset, record.timestamp, record.key, record.value, record.headers
            dead_letters.append(DeadLetter(reason, detail, *original))
        add_dead_letters(writes, dead_letters, app, app.config.input, self._partition)
        self._checkpoint.write(writes, RouteProgress(taken.position, self._bad_run), taken.position)
        return Cut(writes, partial(routed.tally, self._metrics))

    def close(self) -> None:
        pass
