"""Runs every kernel once. Compiling one later would hold up its partition for seconds."""

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.decoding.records import Event
from stream_miner.events import snapshots
from stream_miner.events.progress import BEFORE_ALL, Revision, RouteProgress
from stream_miner.events.stored_settings import encode_settings
from stream_miner.jit.side_process import compile_on_the_side
from stream_miner.kafka.record_batches import RecordBatches
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.window import commands
from stream_miner.window.windows import Windows
from stream_miner.worker.memory_log import as_segment_batch
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.partition import PartitionWindows
from stream_miner.worker.mine.publishing import OutputEncoder
from stream_miner.worker.route.partition import EventBatch, PartitionRouter, RoutedBatch
from stream_miner.worker.route.router import Router

_BYTES = 10_000
_EVENTS = [
    Event(b"key", b'{"items": ["a", "b"], "order": [%d], "line": %d}' % (n // 2, n), 16 * 10**11)
    for n in range(10)
]


def warm_up(mapping: MappingSettings, window: WindowSettings, signals: bool = False) -> None:
    """The kernels of grouping and of signals are slow to compile, so they run only if needed."""
    compile_on_the_side(commands.step, window.grouped)
    _route(mapping, window)
    if window.grouped:
        window = window.with_grouping(GroupingSettings(basket="order", id="line"))
    batch = _route(MappingSettings(ignore_items=("c",)), window)
    assert batch.routed.baskets
    _keep(batch.routed.baskets, window)
    _mine(batch, window, signals)  # last, as its steps wait for the other process


def _route(mapping: MappingSettings, window: WindowSettings) -> RoutedBatch:
    router = Router(mapping, _BYTES, 2 * len(_EVENTS) + 1)
    partition = PartitionRouter(router, RouteProgress(0, 0), 1, _BYTES)
    return partition.route(EventBatch(0, [RecordBatches.of(_EVENTS), _EVENTS], window, BEFORE_ALL))


def _keep(baskets: Baskets, window: WindowSettings) -> None:
    """All that is done with a key but for stepping it."""
    windows = Windows(window)
    windows.append(Baskets.concat([baskets, baskets.take(np.arange(0))]))  # of two numberings
    windows.skip_to("key", 3)
    stored = snapshots.encode(snapshots.Snapshot(windows.export("key"), window, 1))
    windows.load(snapshots.decode(stored).state)
    windows.status()
    OutputEncoder(_BYTES).publish(windows.drop(["key"]), window)


def _mine(batch: RoutedBatch, window: WindowSettings, signals: bool) -> None:
    miner = Miner(Revision(0, encode_settings(window)), WorkerSettings(), _BYTES)
    miner.signals.start(SignalSettings() if signals else None, {})
    PartitionWindows(0, miner, miner.progress(), {}).mine(as_segment_batch(batch.segments, 0))
    Gauges.of(miner)
