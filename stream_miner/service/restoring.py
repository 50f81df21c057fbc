"""Rebuilds a routed partition's windows from its snapshots and log. It publishes nothing."""

import asyncio
import time
from concurrent.futures import Executor
from contextlib import aclosing

import numpy as np
from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.events import segments, snapshots
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import MineProgress, Revision
from stream_miner.events.stored_settings import encode_settings
from stream_miner.kafka.reading import read_partitions
from stream_miner.service.miner import Log, Miner
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.window.windows import Windows

# By revision, since a restart can come while keys switch: their windows, and for each key the
# offset at which its snapshot ends.
Loaded = dict[Revision, tuple[Windows, dict[str, int]]]


async def read_compacted(kafka: KafkaSettings, where: TopicPartition) -> Joiner:
    joiner = Joiner()
    async with aclosing(read_partitions(kafka, [where])) as batches:
        async for _, records in batches:
            for record in records:
                joiner.add(record)
    return joiner


async def restore(
    miner: Miner, progress: MineProgress, kafka: KafkaSettings, partition: int, threads: Executor
) -> None:
    """`miner` is new, and has the revision that are in `progress`."""
    run = asyncio.get_running_loop().run_in_executor
    miner.position, miner.clock = progress.position, progress.clock
    stored = await read_snapshots(kafka, partition, progress.keys)
    loaded = await run(threads, load_snapshots, miner, stored)
    if progress.floor < progress.position:
        where = TopicPartition(kafka.routed, partition)
        span = {where: progress.floor}, {where: progress.position}
        async with aclosing(read_partitions(kafka, [where], *span)) as batches:
            async for _, records in batches:
                log = [(record.offset, record.value or b"") for record in records]
                await run(threads, replay_log, miner, loaded, log)
    await run(threads, catch_up, miner, loaded, progress.behind)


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
        positions[key] = snapshot.position
        miner.ledger.add(key, snapshot.restated)
        miner.ledger.stored(snapshot, stored.parts(key), now)
        stored.forget(key)
    return loaded


def replay_log(miner: Miner, loaded: Loaded, log: Log) -> None:
    """Queue again what the snapshots do not cover."""
    transactions, sizes = segments.decode([segment for _, segment in log])
    offsets = np.repeat([offset for offset, _ in log], sizes)
    keys = transactions.keys.to_list()
    rows, now = miner.ledger.rows(keys), time.time()
    for windows, positions in loaded.values():
        starts = np.array([positions.get(key, miner.position) for key in keys], np.int64)
        uncovered = np.flatnonzero(offsets >= starts[transactions.key_numbers])
        if len(uncovered):
            windows.append(transactions.take(uncovered))
            counts = np.bincount(transactions.key_numbers[uncovered], minlength=len(keys))
            fed = counts > 0
            miner.ledger.received(rows[fed], counts[fed], log[0][0], now, miner.clock)


def catch_up(miner: Miner, loaded: Loaded, behind: dict[str, int]) -> None:
    """Step each key, unheard, to where its consumers are."""
    for windows, _ in loaded.values():
        miner.ledger.changed(miner.ledger.rows(windows.behind()), time.time())
        windows.step(mute=True, until={key: seq for key, seq in behind.items() if key in windows})
    miner.take_stock()
