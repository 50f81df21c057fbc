"""Runs every kernel once. Compiling one later would hold up its partition for seconds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.decoding.records import Event
from stream_miner.events import segments, snapshots
from stream_miner.events.progress import BEFORE_ALL, Revision, RouteProgress
from stream_miner.events.stored_settings import encode_settings
from stream_miner.jit.side_process import compile_on_the_side
from stream_miner.kafka.record_batches import RecordBatches
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.signals.scan import scan_keys
from stream_miner.window import commands
from stream_miner.window.store import transfer
from stream_miner.window.windows import Windows
from stream_miner.worker.memory_log import as_segment_batch
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.partition import PartitionWindows
from stream_miner.worker.mine.publishing import OutputEncoder
from stream_miner.worker.route.partition import EventBatch, PartitionRouter, RoutedBatch
from stream_miner.worker.route.router import Router

_BYTES = 10_000
# These share much of their code with the search, and make the two processes' work about equal.
_STORE_KERNELS = (transfer.settle, transfer.skip_to, transfer.export)
_EVENTS = [
    Event(b"key", b'{"items": ["a", "b"], "order": [%d], "line": %d}' % (n // 2, n), 16 * 10**11)
    for n in range(10)
]


def warm_up(mapping: MappingSettings, window: WindowSettings, signals: bool = False) -> None:
    """Grouping and signals are slow to compile, so they are left out unless they are needed."""
    on_the_side = (commands.step,) if window.grouped else (commands.step, *_STORE_KERNELS)
    compile_on_the_side(*on_the_side, with_optionals=window.grouped)
    if signals:
        compile_on_the_side(scan_keys, with_optionals=window.grouped)
    events = [RecordBatches.of(_EVENTS), _EVENTS]
    _route(mapping, window, events)
    if window.grouped:
        window = window.with_grouping(GroupingSettings(basket="order", id="line"))
    batch = _route(MappingSettings(ignore_items=("c",)), window, events)
    assert batch.routed.baskets
    baskets = batch.routed.baskets
    Baskets.concat([baskets, baskets.take(np.arange(0))])  # of two numberings
    segments.decode([segments.encode(baskets)])
    _publish(window)
    # These two come last, as they wait for the other processes.
    _restore(baskets, window)
    _mine(batch, window, signals)


def warm_up_for_first_result(window: WindowSettings, also: Callable[[], None]) -> None:
    """Only what plain events need without Kafka, and `also`. Signals then compile on the side."""
    compile_on_the_side(commands.step, transfer.export, scan_keys)
    also()
    batch = _route(MappingSettings(), window, [_EVENTS])
    assert batch.routed.baskets
    segments.decode([segments.encode(batch.routed.baskets)])
    _publish(window)
    _mine(batch, window, signals=False)


def _route(mapping: MappingSettings, window: WindowSettings, events: list[Any]) -> RoutedBatch:
    router = Router(mapping, _BYTES, 2 * len(_EVENTS) + 1)
    partition = PartitionRouter(router, RouteProgress(0, 0), 1, _BYTES)
    return partition.route(EventBatch(0, events, window, BEFORE_ALL))


def _publish(window: WindowSettings) -> None:
    windows = Windows(window)
    windows.open(["key"])
    windows.status()
    OutputEncoder(_BYTES).publish(windows.drop(["key"]), window)


def _restore(baskets: Baskets, window: WindowSettings) -> None:
    windows = Windows(window)
    windows.append(baskets)
    windows.skip_to("key", 3)
    stored = snapshots.encode(snapshots.Snapshot(windows.export("key"), window, 1))
    windows.load(snapshots.decode(stored).state)


def _mine(batch: RoutedBatch, window: WindowSettings, signals: bool) -> None:
    miner = Miner(Revision(0, encode_settings(window)), WorkerSettings(), _BYTES)
    miner.signals.start(SignalSettings() if signals else None, {})
    PartitionWindows(0, miner, miner.progress(), {}).mine(as_segment_batch(batch.segments, 0))
    Gauges.of(miner)
