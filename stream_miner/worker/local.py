"""The route and mine agents in one process, with no broker: events in, messages out."""

import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Self

from stream_miner.decoding.records import Record
from stream_miner.events.progress import BEFORE_ALL, Revision, RouteProgress
from stream_miner.events.stored_settings import encode_settings
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.signals.signal import Signal
from stream_miner.worker.app import Agents
from stream_miner.worker.memory_log import as_segment_batch
from stream_miner.worker.mine import gauges
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.partition import PartitionWindows
from stream_miner.worker.route.partition import EventBatch, PartitionRouter
from stream_miner.worker.route.router import Router


class LocalService:
    """An async context manager."""

    def __init__(
        self,
        window: WindowSettings,
        mapping: MappingSettings | None = None,
        metrics: WorkerMetrics | None = None,
    ) -> None:
        self._window, self._mapping = window, mapping or MappingSettings()
        self._metrics = metrics or WorkerMetrics()
        self._signals: list[Signal] = []
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        limits = WorkerSettings(max_key_output=0)
        size = limits.max_record_bytes
        agents = self._agents = Agents("stream-miner", self._metrics)
        router = Router(self._mapping, size, limits.max_bad_events)
        agents.routers[0] = PartitionRouter(router, RouteProgress(0, 0), 1, size)
        self._miner = Miner(Revision(0, encode_settings(self._window)), limits, size)
        agents.windows[0] = PartitionWindows(0, self._miner, self._miner.progress(), {})
        self._started = time.monotonic()
        await self._stack.enter_async_context(agents.running())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def process(self, events: Sequence[Record]) -> list[tuple[str, bytes]]:
        """What one commit would publish, as keys and messages. Await one call at a time."""
        miner, agents = self._miner, self._agents
        routed, segments = await agents.route(EventBatch(0, [events], self._window, BEFORE_ALL))
        routed.tally(self._metrics)
        miner.clock = miner.settled = time.monotonic() - self._started
        messages = []
        while True:
            mined = (await agents.mine(as_segment_batch(segments, miner.position))).mined
            mined.tally(self._metrics)
            messages += mined.messages()
            self._signals += mined.signals
            segments = []
            if not miner.has_work:
                gauges.export([gauges.Gauges.of(miner)], self._metrics)
                return messages

    def start_signals(self, settings: SignalSettings) -> None:
        """Look for them from the next events on."""
        self._miner.signals.start(settings, {})

    def take_signals(self) -> list[Signal]:
        """Those that would have been published since the last call."""
        taken, self._signals = self._signals, []
        return taken
