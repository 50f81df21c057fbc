"""The life of a worker's process: agree on the configuration, compile, and work."""

import asyncio
import gc
import logging
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from stream_miner.decoding.choosing import compile_kernels, decoder_for
from stream_miner.kafka.clients import running, start_admin
from stream_miner.mapping.mapper import Mapper
from stream_miner.monitoring import http
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.allocator import keep_freed_buffers
from stream_miner.worker.deployment import deploy
from stream_miner.worker.outputs.rows_topic import warm_up_rows
from stream_miner.worker.service import Worker
from stream_miner.worker.warming import warm_up


async def run_worker(
    kafka: KafkaSettings,
    settings: WorkerSettings,
    window: WindowSettings,
    mapping: MappingSettings,
    serving: ServingSettings,
    decoding: DecodingSettings,
    signals: SignalSettings,
) -> None:
    """Work until cancelled. The process must then end."""
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # a late timer is no matter here
    metrics = WorkerMetrics()
    # Before anything is stored: running workers would adopt a revision with a bad --basket.
    decoder = decoder_for(decoding)
    Mapper(mapping)
    # The admin client stays, so that its connections do, for the worker's clients to share.
    async with http.serving(metrics, serving), running(start_admin(kafka)) as admin:
        app = await deploy(admin, kafka, settings, window, signals)
        with_signals = bool(app.config.signals.topic)
        await _in_new_thread(warm_up, mapping, app.config.revision.window, with_signals)
        await _in_new_thread(compile_kernels, decoding)
        if app.config.rows.topic:
            await _in_new_thread(warm_up_rows)
        _tune_interpreter()
        await Worker(app, mapping, metrics, decoder).run()


async def _in_new_thread(compile_some: Callable[..., object], *arguments: object) -> None:
    """The event loop joins its own threads as it closes, so Ctrl-C would wait for the compiler."""
    await asyncio.wrap_future(ThreadPoolExecutor(1).submit(compile_some, *arguments))


def _tune_interpreter() -> None:
    # Batches are many objects without cycles, which the collector would walk again and again.
    # The worker runs it on a timer instead.
    gc.collect()
    gc.freeze()
    gc.disable()
    # A thread that comes back from a kernel or a socket waits this long for the GIL.
    sys.setswitchinterval(0.0002)
    keep_freed_buffers()
