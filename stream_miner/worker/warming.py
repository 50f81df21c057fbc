"""Runs every kernel once. One that compiled later would hold up its partition for seconds."""

import numpy as np

from stream_miner.decoding.records import Event
from stream_miner.events import segments, snapshots
from stream_miner.events.progress import Revision
from stream_miner.events.stored_settings import encode_settings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.skipping import skip_to
from stream_miner.worker.route.router import Router

_BYTES = 10_000


def warm_up(mapping: MappingSettings, window: WindowSettings) -> None:
    events = [Event(b"key", b'["a", "b"]', 1_600_000_000_000, ())] * 10
    Router(mapping, 1, _BYTES, len(events) + 1).route([events], window.timed)
    routed = Router(MappingSettings(ignore_items=("c",)), 1, _BYTES, 1).route([events], timed=True)

    miner = Miner(Revision(0, encode_settings(window)), WorkerSettings(), _BYTES)
    miner.mine([Arrivals.in_log_order([(0, 0, routed.segments[0][1])])], 1)
    Gauges.of(miner)
    windows = miner.windows
    stored = snapshots.encode(snapshots.Snapshot(windows.export("key"), window, 1))
    windows.load(snapshots.decode(stored).state)
    windows.append(segments.decode([routed.segments[0][1]]).baskets.take(np.arange(3)))
    windows.step(mute=True, until={"key": 11})
    skip_to(miner, "key", windows.export("key").seq + 1)
    miner.encoder.publish(windows.restate(["key"]), window)
    miner.encoder.publish(windows.drop(["key"]), window)
