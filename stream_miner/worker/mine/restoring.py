"""Rebuilds a routed partition's windows from its snapshots and log. It publishes nothing."""

import time

import numpy as np
from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.events import snapshots
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import Revision
from stream_miner.events.stored_settings import encode_settings
from stream_miner.kafka.reading import read_compacted
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.window.windows import Windows
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.miner import Miner

# By revision, since a restart can come while keys switch: their windows, and for each key the
# offset and the release at which its snapshot ends.
Loaded = dict[Revision, tuple[Windows, dict[str, tuple[int, int]]]]


async def read_snapshots(kafka: KafkaSettings, partition: int, keys: int) -> Joiner:
    # Compaction may remove a tombstone between our reading of a snapshot and of it.
    for _ in range(3):
        stored = await read_compacted(kafka, TopicPartition(kafka.snapshots, partition))
        if len(stored.names()) == keys:
            return stored
    raise MinerError(
        f"partition {partition} of {kafka.snapshots} holds {len(stored.names())} keys, where "
        f"{keys} were stored. Restore the topic, or start again with `stream-miner reset`"
    )


def load_snapshots(miner: Miner, stored: Joiner) -> Loaded:
    loaded: Loaded = {miner.revision: (miner.windows, {})}
    now = time.time()
    for key in stored.names():
        value = stored.whole(key)
        if value is None:
            raise MinerError(
                f"the snapshot of the key {key!r} is not whole. "
                "Restore the topic, or start again with `stream-miner reset`"
            )
        snapshot = snapshots.decode(value)
        revision = miner.revision
        if snapshot.revision != revision.number:
            revision = Revision(snapshot.revision, encode_settings(snapshot.settings))
        if revision not in loaded:
            miner.retired[revision] = Windows(snapshot.settings)
            loaded[revision] = miner.retired[revision], {}
        windows, positions = loaded[revision]
        windows.load(snapshot.state)
        positions[key] = snapshot.position, snapshot.release
        miner.schedule.add(key, snapshot.restated)
        miner.schedule.stored(snapshot, stored.parts(key), now)
        stored.forget(key)
    return loaded


def replay_log(miner: Miner, loaded: Loaded, arrivals: Arrivals) -> None:
    """Queue again what the snapshots do not cover."""
    baskets, offsets = arrivals.baskets, arrivals.offsets
    keys = baskets.keys.to_list()
    rows, now = miner.schedule.rows(keys), time.time()
    for windows, positions in loaded.values():
        ends = [positions.get(key, (miner.position, miner.release)) for key in keys]
        end_offsets, end_releases = np.array(ends, np.int64).reshape(-1, 2)[baskets.key_numbers].T
        uncovered = np.flatnonzero((offsets >= end_offsets) | (arrivals.release > end_releases))
        if len(uncovered):
            windows.append(baskets.take(uncovered))
            counts = np.bincount(baskets.key_numbers[uncovered], minlength=len(keys))
            fed = counts > 0
            miner.schedule.received(rows[fed], counts[fed], int(offsets.min()), now, miner.clock)


def catch_up(miner: Miner, loaded: Loaded, behind: dict[str, int]) -> None:
    """Step each key, unheard, to where its consumers are."""
    for windows, _ in loaded.values():
        miner.schedule.changed(miner.schedule.rows(windows.behind()), time.time())
        windows.step(mute=True, until={key: seq for key, seq in behind.items() if key in windows})
    miner.take_stock()
