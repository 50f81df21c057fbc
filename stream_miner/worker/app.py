"""The Faust app. Its route and mine agents take whole batches, and work on them in threads.

A Faust topic costs more for each event than all the rest of the worker, and Faust's own commits
are not exact. So batches come over channels, from whoever will commit what is made of them.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, TypeVar

import faust

from stream_miner.monitoring.metrics import WorkerMetrics

T = TypeVar("T")


class Batch(NamedTuple):
    work: Callable[[], Any]
    done: asyncio.Future[Any]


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


class Agent:
    def __init__(self, app: faust.App, name: str, threads: int, metrics: WorkerMetrics) -> None:
        self.threads = ThreadPoolExecutor(threads, name)
        self._channel = app.channel()
        self._step_time = metrics.step_time[name]

        # One more than there are threads, so that a thread finds its next batch waiting.
        @app.agent(self._channel, name=name, concurrency=threads + 1)
        async def agent(batches: Any) -> None:
            async for batch in batches:
                await self._work_on(batch)

    async def _work_on(self, batch: Batch) -> None:
        if batch.done.cancelled():  # the partition has gone to another worker
            return
        started = time.monotonic()
        working = asyncio.get_running_loop().run_in_executor(self.threads, batch.work)
        await asyncio.wait([working])
        self._step_time.observe(time.monotonic() - started)
        # Faust would skip a batch that raised. Its sender must know, and not commit it.
        error = working.exception()
        if batch.done.cancelled():
            return
        if error:
            batch.done.set_exception(error)
        else:
            batch.done.set_result(working.result())

    async def ask(self, work: Callable[[], T]) -> T:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        await self._channel.send(value=Batch(work, done))
        return await done


class Agents:
    def __init__(self, name: str, metrics: WorkerMetrics) -> None:
        cores = os.cpu_count() or 1
        self.app = _App(name, loop=asyncio.get_running_loop(), web_enabled=False)
        self.route = Agent(self.app, "route", 1, metrics)  # mapping holds the GIL
        self.mine = Agent(self.app, "mine", min(max(2, cores), 4), metrics)
        self.slow = ThreadPoolExecutor(min(max(1, cores // 2), 4), "dense")
        self.restores = ThreadPoolExecutor(2, "restore")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.app.start()
        self.app.flow_control.resume()
        try:
            yield
        finally:
            await self.app.stop()
            for threads in (self.route.threads, self.mine.threads, self.slow, self.restores):
                threads.shutdown(wait=False, cancel_futures=True)
