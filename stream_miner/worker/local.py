"""The route and mine agents in one process, with no broker: events in, messages out."""

import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Self

from stream_miner.decoding.records import Record
from stream_miner.events.progress import Revision
from stream_miner.events.stored_settings import encode_settings
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.app import Agents
from stream_miner.worker.mine import gauges
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.route.router import Router
from stream_miner.worker.warming import warm_up


class LocalService:
    """An async context manager. Entering it compiles the kernels, if they are not cached."""

    def __init__(
        self,
        window: WindowSettings,
        mapping: MappingSettings | None = None,
        metrics: WorkerMetrics | None = None,
    ) -> None:
        self._window, self._mapping = window, mapping or MappingSettings()
        self._metrics = metrics or WorkerMetrics()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        warm_up(self._mapping, self._window)
        limits = WorkerSettings()
        size = limits.max_record_bytes
        self._router = Router(self._mapping, 1, size, limits.max_bad_events)
        self._miner = Miner(Revision(0, encode_settings(self._window)), limits, size)
        self._agents = Agents("stream-miner", self._metrics)
        self._started = time.monotonic()
        await self._stack.enter_async_context(self._agents.running())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def process(self, events: Sequence[Record]) -> list[tuple[str, bytes]]:
        """What one commit would publish, as keys and messages. Await one call at a time."""
        miner, agents = self._miner, self._agents
        routed = await agents.route.ask(partial(self._router.route, [events], self._window.timed))
        routed.tally(self._metrics)
        now = time.time_ns() // 10**6
        log = [(miner.position, now, segment) for _, segment in routed.segments]
        arrivals = [Arrivals.in_log_order(log)] if log else []
        miner.clock = miner.settled = time.monotonic() - self._started
        messages = []
        while True:
            mined = await agents.mine.ask(partial(miner.mine, arrivals, miner.position + 1))
            mined.tally(self._metrics)
            messages += mined.messages()
            arrivals = []
            if not miner.has_work:
                gauges.export([gauges.Gauges.of(miner)], self._metrics)
                return messages
