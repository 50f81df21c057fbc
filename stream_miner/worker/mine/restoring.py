"""Rebuilds a routed partition's windows from its snapshots and log. It publishes nothing."""

import time
from collections.abc import Iterator
from contextlib import aclosing
from typing import NamedTuple

import numpy as np
from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.events import snapshots
from stream_miner.events.stored_settings import decode_settings
from stream_miner.kafka.reading import read_partitions
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.intake import take_in
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.relabelling import regroups
from stream_miner.worker.mine.schedule import turnovers
from stream_miner.worker.mine.stored_snapshots import StoredSnapshots

_BYTES_A_BATCH = 2**20
_CURE = "Restore the topic, or start again with `stream-miner reset`"


class LoadedKeys(NamedTuple):
    """The keys whose snapshots have one revision and format."""

    windows: Windows
    ends: dict[str, tuple[int, int]]  # the position and the release at which each snapshot ends


_Origin = tuple[int, int]  # the revision and the format of a snapshot
Loaded = dict[_Origin, LoadedKeys]  # several, since a restart can come while keys switch


async def read_snapshots(kafka: KafkaSettings, partition: int, keys: int) -> StoredSnapshots:
    where = TopicPartition(kafka.snapshots, partition)
    # Compaction may remove a tombstone after we have read the snapshot that it deletes.
    for _ in range(3):
        stored = StoredSnapshots()
        async with aclosing(read_partitions(kafka, [where])) as batches:
            async for _, records in batches:
                for record in records:
                    stored.add(record)
                stored.written_at = max(stored.written_at, records[-1].timestamp * 1000)
        if len(stored.names()) == keys:
            return stored
    raise MinerError(
        f"partition {partition} of {kafka.snapshots} holds {len(stored.names())} keys, where "
        f"{keys} were stored. {_CURE}"
    )


def load_snapshots(miner: Miner, stored: StoredSnapshots) -> Loaded:
    now = time.time()
    miner.last_arrival = stored.written_at
    loaded = {(miner.revision.number, snapshots.VERSION): LoadedKeys(miner.windows, {})}
    for origin, batch, parts in _batches(stored):
        settings, version = decode_settings(batch[0].settings), origin[1]
        if origin not in loaded:
            loaded[origin] = LoadedKeys(Windows(settings), {})
            miner.input_waits |= regroups(settings, miner.windows.settings)
            miner.input_waits |= version == 1 and settings.timed
        windows, states = loaded[origin].windows, snapshots.states_of(batch)
        windows.load_all(states)
        if windows is not miner.windows:
            miner.retired |= dict.fromkeys(states.keys, windows)
        columns = {name: snapshots.column(batch, name) for name in ("restated", "seen", "changed")}
        rows = miner.schedule.add(states.keys, **columns)
        miner.schedule.stored(rows, parts, turnovers(states, settings), now)
        _note_each(miner, batch, version, loaded[origin].ends)
    return loaded


def _batches(
    stored: StoredSnapshots,
) -> Iterator[tuple[_Origin, list[snapshots.Parsed], list[int]]]:
    """Empty `stored`, in batches of one origin. Each batch comes with its snapshots' parts."""
    batches: dict[_Origin, tuple[list[snapshots.Parsed], list[int]]] = {}
    size = 0
    for key in stored.names():
        value = stored.whole(key)
        if value is None:
            raise MinerError(f"the snapshot of the key {key!r} is not whole. {_CURE}")
        snapshot = snapshots.parse(value)
        batch, parts = batches.setdefault((snapshot.revision, value[0]), ([], []))
        batch.append(snapshot)
        parts.append(stored.parts(key))
        stored.forget(key)
        if (size := size + len(value)) > _BYTES_A_BATCH:
            yield from ((origin, *each) for origin, each in batches.items())
            batches, size = {}, 0
    yield from ((origin, *each) for origin, each in batches.items())


def _note_each(
    miner: Miner, batch: list[snapshots.Parsed], version: int, ends: dict[str, tuple[int, int]]
) -> None:
    shared_ends: dict[tuple[int, int], tuple[int, int]] = {}  # equal ends share a tuple
    for snapshot in batch:
        end = snapshot.position, snapshot.release
        ends[snapshot.key] = shared_ends.setdefault(end, end)
        # Format 1 knew no limit on a table's size, so its table may not be the one we would find.
        if snapshot.unmined or version == 1:
            miner.unmined.add(snapshot.key)
        if snapshot.failed_audit:
            miner.audits.failed[snapshot.key] = snapshot.failed_audit


def replay_log(miner: Miner, loaded: Loaded, arrivals: Arrivals) -> None:
    """Queue again what the snapshots do not cover."""
    baskets, keys = arrivals.baskets, arrivals.baskets.keys.to_list()
    ends = [(miner.position, miner.release)] * len(keys)  # of a key that was refused or dropped
    for group in loaded.values():
        ends = list(map(group.ends.get, keys, ends))
    positions, releases = np.array(ends, np.int64)[baskets.key_numbers].T
    uncovered = np.flatnonzero((arrivals.offsets >= positions) | (arrivals.release > releases))
    if len(uncovered):
        take_in(miner, arrivals.take(uncovered), None, time.time())


def catch_up(miner: Miner, loaded: Loaded, behind: dict[str, int]) -> None:
    """Replay each key to its published seq, without sending.

    That is its seq in `behind`, or else the last step that its baskets allow.
    """
    active = []
    for windows in [group.windows for group in loaded.values()]:
        keys = list(windows.behind())
        active += keys
        miner.schedule.changed(miner.schedule.rows(keys), time.time())
        status, slide = windows.status(keys), windows.settings.slide or 1
        ends = ((status.seq + status.waiting) // slide * slide).tolist()
        published = {key: behind.get(key, end) for key, end in zip(keys, ends, strict=True)}
        for key in miner.unmined.intersection(keys):
            miner.skip_to(key, published.pop(key))
        _replay_steps(miner, windows, published)
    miner.plan(active)


def _replay_steps(miner: Miner, windows: Windows, published: dict[str, int]) -> None:
    """Step to the published seqs. A slow key skips there, and later gets a reset."""

    def search(keys: list[str], seconds: float | None) -> Changes:
        return windows.step(keys, mute=True, until=published, seconds=seconds)

    for _ in miner.slow.limits.run(windows, list(published), search):
        pass
    for key, seq in windows.behind(miner.slow.keys).items():
        if seq < published.get(key, seq):
            miner.skip_to(key, published[key])
