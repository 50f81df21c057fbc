"""The Faust app, with its two agents: `route` takes events, and `mine` takes segments.

A Faust topic costs more for each event than all the rest of the worker, and Faust's own commits
are not exactly once. So whole batches come over channels, from the stage that will commit the
agent's reply. The agents do their work in threads, since it would block the event loop.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import faust

from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.mine.partition import MinedBatch, PartitionWindows, SegmentBatch
from stream_miner.worker.route.partition import EventBatch, PartitionRouter, RoutedBatch


class _App(faust.App):
    """Has no Kafka clients, tables, web server or directory of its own."""

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka = False
        enable_web = False

    logger = logging.getLogger("faust")  # its chatter is a library's, not ours

    async def on_first_start(self) -> None:
        pass

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


class Agents:
    def __init__(self, name: str, metrics: WorkerMetrics) -> None:
        # The agents' state, by partition. A stage puts it here once it has been restored.
        self.routers: dict[int, PartitionRouter] = {}
        self.windows: dict[int, PartitionWindows] = {}

        cores = os.cpu_count() or 1
        mine_threads = min(max(2, cores), 4)
        self._routing = ThreadPoolExecutor(1, "route")  # mapping holds the GIL
        self._mining = ThreadPoolExecutor(mine_threads, "mine")
        self.slow = ThreadPoolExecutor(min(max(1, cores // 2), 4), "slow")
        self.restores = ThreadPoolExecutor(2, "restore")

        loop = asyncio.get_running_loop()
        app = self.app = _App(name, loop=loop, web_enabled=False)
        self._events, self._segments = app.channel(), app.channel()

        # Each agent has one more task than threads, so that a thread finds its next batch waiting.
        @app.agent(self._events, name="route", concurrency=2)
        async def route(batches: Any) -> None:
            async for batch, reply in batches.filter(_is_awaited):
                with _replying(reply), metrics.step_time["route"].time():
                    router = self.routers[batch.partition]
                    reply.set_result(await loop.run_in_executor(self._routing, router.route, batch))

        @app.agent(self._segments, name="mine", concurrency=mine_threads + 1)
        async def mine(batches: Any) -> None:
            async for batch, reply in batches.filter(_is_awaited):
                with _replying(reply), metrics.step_time["mine"].time():
                    windows = self.windows[batch.partition]
                    reply.set_result(await loop.run_in_executor(self._mining, windows.mine, batch))

    async def route(self, batch: EventBatch) -> RoutedBatch:
        routed: RoutedBatch = await _ask(self._events, batch)
        return routed

    async def mine(self, batch: SegmentBatch) -> MinedBatch:
        mined: MinedBatch = await _ask(self._segments, batch)
        return mined

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.app.start()
        self.app.flow_control.resume()
        try:
            yield
        finally:
            await self.app.stop()
            for threads in (self._routing, self._mining, self.slow, self.restores):
                threads.shutdown(wait=False, cancel_futures=True)


async def _ask(channel: Any, batch: EventBatch | SegmentBatch) -> Any:
    """As Faust's `Agent.ask`, whose replies would go through a Kafka topic."""
    reply = asyncio.get_running_loop().create_future()
    await channel.send(value=(batch, reply))
    return await reply


def _is_awaited(request: tuple[Any, asyncio.Future[Any]]) -> bool:
    """Skip a batch whose stage has closed: the partition's state may now be a new stage's."""
    return not request[1].cancelled()


@contextmanager
def _replying(reply: asyncio.Future[Any]) -> Iterator[None]:
    """Faust would skip a batch that raises. Its sender must know, and commit nothing."""
    try:
        yield
    except Exception as error:
        if not reply.done():  # else its partition has gone to another worker
            reply.set_exception(error)
