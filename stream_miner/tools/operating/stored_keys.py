"""What the snapshots and the routed log hold of an app's keys. It keeps little of what it reads."""

import difflib
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec
import numpy as np
from aiokafka import TopicPartition

from stream_miner.errors import InputError, MinerError
from stream_miner.events import segments, snapshots
from stream_miner.events.forget_requests import forget_requests_in
from stream_miner.events.key_ranking import summarise
from stream_miner.events.partitioning import key_hash
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import KeySummary
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.tools.operating.stored_app import StoredApp

_NEAR_NAMES = 5
_MOST_COMPARED = 50_000  # records, before the search for near names gives up


class StoredSnapshot(NamedTuple):
    snapshot: snapshots.Snapshot
    timestamp: int  # in milliseconds


class LoggedKey(NamedTuple):
    """What the log holds of a key, after the last request to forget it."""

    baskets: int
    first_routed: int | None  # when its first basket was routed, even one before `counted_from`
    request: int | None  # the offset of that request


class _Outline(msgspec.Struct):
    """The fields of a snapshot that rank its key, which every format has."""

    total: int
    limited: bool
    window: bytes


def partition_of(key: str, partitions: int) -> int:
    return key_hash(key) % partitions


def key_of_first_part(record: KafkaRecord) -> str | None:
    """The key whose snapshot this record begins or deletes. None for a later part."""
    part, _, key = (record.key or b"").partition(b":")
    return key.decode(errors="replace") if part == b"1" else None


async def snapshot_of(app: StoredApp, key: str) -> StoredSnapshot | None:
    where = TopicPartition(app.kafka.snapshots, partition_of(key, app.config.routed_partitions))
    joiner, timestamp = await parts_named(app, where, key)
    if key not in joiner:
        return None
    if (value := joiner.whole(key)) is None:
        raise MinerError(f"the snapshot of {key!r} is not whole: try again")
    return StoredSnapshot(snapshots.decode(value), timestamp)


async def parts_named(app: StoredApp, where: TopicPartition, name: str) -> tuple[Joiner, int]:
    """The parts of one value of a compacted partition, and when they were written."""
    joiner, timestamp, wanted = Joiner(), 0, name.encode()
    async for _, records in app.read([where]):
        for record in records:
            if (record.key or b"").partition(b":")[2] == wanted:
                joiner.add(record)
                timestamp = record.timestamp
    return joiner, timestamp


async def find_in_log(app: StoredApp, key: str, floor: int, counted_from: int = 0) -> LoggedKey:
    where = TopicPartition(app.kafka.routed, partition_of(key, app.config.routed_partitions))
    count, first, request, spelt = 0, None, None, key.encode()
    async for _, records in app.read([where], {where: floor}):
        for each in forget_requests_in(records):
            if each.key == key:
                count, first, request = 0, None, each.offset
        later = (each for each in records if request is None or each.offset > request)
        # A segment holds its keys as text, so most need not be decoded.
        if likely := [each for each in later if spelt in (each.value or b"")]:
            decoded = segments.decode([each.value or b"" for each in likely])
            if key in (keys := decoded.baskets.keys.to_list()):
                places = np.array([(each.offset, each.timestamp) for each in likely])
                own = decoded.baskets.key_numbers == keys.index(key)
                offsets, timestamps = np.repeat(places, decoded.rows, axis=0)[own].T
                count += int(np.count_nonzero(offsets >= counted_from))
                first = first or int(timestamps[0])
    return LoggedKey(count, first, request)


async def unknown_key(app: StoredApp, key: str) -> InputError:
    """The error for a key that the app does not have, with the names most like it."""
    near: set[str] = set()
    async for names in _some_keys(app):
        near.update(name for name, exists in names.items() if exists)
        near.difference_update(name for name, exists in names.items() if not exists)
        by_folded = {name.casefold()[:100]: name for name in near}
        matches = difflib.get_close_matches(key.casefold()[:100], by_folded, _NEAR_NAMES)
        near = {by_folded[match] for match in matches}
    advice = f"Did you mean {' or '.join(map(repr, sorted(near)))}?"
    return InputError(
        f"the app {app.kafka.app} has no key {key!r}. "
        + (advice if near else "`stream-miner status` names the largest keys")
    )


async def _some_keys(app: StoredApp) -> AsyncIterator[dict[str, bool]]:
    """Names from the snapshots, each with whether it was stored or deleted."""
    count, compared = app.config.routed_partitions, 0
    async for _, records in app.read(
        [TopicPartition(app.kafka.snapshots, n) for n in range(count)]
    ):
        keyed = ((key_of_first_part(record), record) for record in records)
        yield {key: record.value is not None for key, record in keyed if key is not None}
        if (compared := compared + len(records)) > _MOST_COMPARED:
            return


async def summarise_snapshots(app: StoredApp, partition: int) -> KeySummary:
    """For a partition whose worker has stored no summary."""
    joiner, decode = Joiner(), msgspec.msgpack.Decoder(_Outline).decode
    ranks: dict[str, tuple[int, int, bool]] = {}
    async for _, records in app.read([TopicPartition(app.kafka.snapshots, partition)]):
        outlines = {}
        for record in records:
            key = joiner.add(record)
            if value := joiner.whole(key):
                outlines[key] = decode(memoryview(value)[1:])
                joiner.forget(key)
            elif record.value is None and key_of_first_part(record) is not None:
                outlines.pop(key, None)
                ranks.pop(key, None)
        if outlines:
            sizes = segments.decode([each.window for each in outlines.values()]).rows.tolist()
            for (key, each), size in zip(outlines.items(), sizes, strict=True):
                ranks[key] = size, each.total, each.limited
    sizes, totals, limited = np.array(list(ranks.values()), np.int64).reshape(-1, 3).T
    return summarise(list(ranks), sizes, totals, limited > 0)
