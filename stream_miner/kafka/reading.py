"""Reads partitions, committed, up to where they end now."""

import asyncio
import time
from collections.abc import AsyncGenerator, Hashable, Iterable, Mapping
from contextlib import aclosing
from weakref import WeakValueDictionary

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_miner.errors import MinerError
from stream_miner.events.parts import Joiner
from stream_miner.kafka.clients import Unreachable, running, start_consumer
from stream_miner.kafka.patches.fetching import KafkaRecord, high_watermarks
from stream_miner.kafka.patches.network import network_of
from stream_miner.settings.kafka import KafkaSettings

__all__ = [
    "Batches",
    "high_watermarks",
    "read_assigned",
    "read_compacted",
    "read_into",
    "read_partitions",
]

Batches = AsyncGenerator[tuple[TopicPartition, list[KafkaRecord]], None]
Offsets = Mapping[TopicPartition, int]

PATIENCE_SECONDS = 120.0
READS_AT_ONCE = 8  # each has a consumer and some megabytes


class _SharedRead:
    """The latest read of one compacted partition, for `read_compacted`."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.begun = self.finished = 0  # reads are numbered: the last to begin, and to finish
        self.joiner = Joiner()


# The values are weak, so an entry lasts only while someone is reading or waiting to.
_turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()
_shared_reads: WeakValueDictionary[Hashable, _SharedRead] = WeakValueDictionary()


async def read_partitions(
    settings: KafkaSettings,
    partitions: Iterable[TopicPartition],
    starts: Offsets | None = None,
    ends: Offsets | None = None,
    patience: float = PATIENCE_SECONDS,
) -> Batches:
    """`read_assigned`, with a consumer of its own. To leave early, use `contextlib.aclosing`.

    Only a few of these run at once, so do not wait for one while in the middle of another.
    """
    partitions = list(partitions)
    turns = _turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(READS_AT_ONCE))
    options = {"fetch_max_wait_ms": 50, "max_partition_fetch_bytes": 4 * 2**20}
    async with turns, running(start_consumer(settings, **options)) as consumer:
        consumer.assign(partitions)
        async with aclosing(read_assigned(consumer, partitions, starts, ends, patience)) as batches:
            async for batch in batches:
                yield batch


async def read_compacted(kafka: KafkaSettings, where: TopicPartition) -> Joiner:
    """What a partition of a compacted topic holds, as of this call or later.

    Callers that come while it is being read share the next read: the progress of many input
    partitions lies in one partition, and all of them are restored together.
    """
    shared = _shared_reads.setdefault((asyncio.get_running_loop(), kafka, where), _SharedRead())
    too_early = shared.begun  # reads up to this one may lack the caller's own writes
    await asyncio.sleep(0)  # lets callers in the same turn of the loop share the read
    async with shared.lock:
        if shared.finished <= too_early:
            shared.begun += 1
            joiner = Joiner()
            await read_into(joiner, kafka, where)
            shared.joiner, shared.finished = joiner, shared.begun
        return shared.joiner.copy()


async def read_into(
    joiner: Joiner,
    kafka: KafkaSettings,
    where: TopicPartition,
    starts: Offsets | None = None,
    ends: Offsets | None = None,
) -> set[str]:
    """Add a stretch of a compacted partition to a joiner. Returns the names that were written."""
    names: set[str] = set()
    async with aclosing(read_partitions(kafka, [where], starts, ends)) as batches:
        async for _, records in batches:
            names.update(map(joiner.add, records))
    return names


async def read_assigned(
    consumer: AIOKafkaConsumer,
    partitions: Iterable[TopicPartition],
    starts: Offsets | None = None,
    ends: Offsets | None = None,
    patience: float = PATIENCE_SECONDS,
) -> Batches:
    """Yield the committed records of each partition, from its start and before its end.

    They default to the first record and the high watermark, so a transaction that is open now is
    waited for. Each partition is left paused at its end. Raises `Unreachable` after `patience`
    seconds in which no partition advances.
    """
    partitions = list(partitions)
    ends = {**await high_watermarks(consumer, partitions), **(ends or {})}
    positions = await consumer.beginning_offsets(partitions)
    for partition, first in positions.items():
        positions[partition] = start = (starts or {}).get(partition, first)
        if start < min(first, ends[partition]):
            raise MinerError(
                f"{_name(partition)} was to be read from offset {start}, "
                f"but everything before {first} has been deleted"
            )
        consumer.seek(partition, start)
    consumer.resume(*partitions)
    advanced = time.monotonic()
    while True:
        for partition, before in list(positions.items()):
            # A log ends in transaction markers, which move the position and yield no record.
            positions[partition] = await consumer.position(partition)
            if positions[partition] > before:
                advanced = time.monotonic()
            # Fetch once even from an empty partition. Only a fetch reveals a missing Read ACL, and
            # that is best known before anything is stored.
            permitted = positions[partition] or consumer.highwater(partition) is not None
            if permitted and positions[partition] >= ends[partition]:
                consumer.pause(partition)
                consumer.seek(partition, ends[partition])
                del positions[partition]
        if not positions:
            return
        if time.monotonic() - advanced > patience:
            quota = network_of(consumer).throttles.recent()
            cause = quota or "its broker is down, or a transaction is still open"
            raise Unreachable(f"cannot read {_name(next(iter(positions)))} to its end: {cause}")
        for partition, fetched in (await consumer.getmany(*positions, timeout_ms=20)).items():
            if records := [each for each in fetched.records if each.offset < ends[partition]]:
                yield partition, records


def _name(partition: TopicPartition) -> str:
    return f"partition {partition.partition} of {partition.topic}"
