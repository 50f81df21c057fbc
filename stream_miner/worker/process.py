"""The life of a worker's process: compile, agree on the terms, work, and stop in time."""

import asyncio
import ctypes
import gc
import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from stream_miner.kafka.clients import running, start_admin
from stream_miner.monitoring import http
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.deployment import deploy
from stream_miner.worker.service import Worker
from stream_miner.worker.warming import warm_up

_STOP_SECONDS = 13.0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_EXIT_SECONDS = 2.0


def run_worker(
    kafka: KafkaSettings,
    settings: WorkerSettings,
    window: WindowSettings,
    mapping: MappingSettings,
    serving: ServingSettings,
) -> None:
    """Returns after SIGTERM or SIGINT. The process must then end."""
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # a late timer is no matter here

    async def work() -> None:
        metrics = WorkerMetrics()
        async with http.serving(metrics, serving):
            async with running(start_admin(kafka)) as admin:
                app = await deploy(admin, kafka, settings, window)
            # Not in the loop's own threads: a signal would have to wait for the compiler.
            compiling = ThreadPoolExecutor(1).submit(warm_up, mapping, app.config.revision.window)
            await asyncio.wrap_future(compiling)
            _tune_interpreter()
            await Worker(app, mapping, metrics).run()

    async def until_signalled() -> None:
        working = asyncio.create_task(work())

        def stop() -> None:
            if not working.cancelling():
                _exit_within(_STOP_SECONDS, 0)
                working.cancel()

        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await working

    try:
        asyncio.run(until_signalled())
    except BaseException:
        _exit_within(_EXIT_SECONDS, 1)
        raise
    _exit_within(_EXIT_SECONDS, 0)


def _exit_within(seconds: float, code: int) -> None:
    """A kernel cannot be interrupted, and Python would wait for its thread. To die is safe."""
    timer = threading.Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()


def _tune_interpreter() -> None:
    # Batches are many objects without cycles, which the collector would walk again and again.
    # The worker runs it on a timer instead.
    gc.collect()
    gc.freeze()
    gc.disable()
    # A thread that comes back from a kernel or a socket waits this long for the GIL.
    sys.setswitchinterval(0.0002)
    # glibc would hand each batch's buffers back to the system, and fault them in again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
