"""Turns a fetch's batches into records, including batches that aiokafka fails to parse."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

from aiokafka import TopicPartition
from aiokafka.errors import UnsupportedCodecError

from stream_miner.decoding.records import NO_TIMESTAMP, Event, Record
from stream_miner.errors import MinerError
from stream_miner.kafka.patches import inflation
from stream_miner.kafka.record_batches import (
    HEADER_BYTES,
    Batch,
    RecordBatches,
    records_in,
    uncompressed,
)

_AT_ONCE = 256  # records
_PART_BYTES, _LARGEST_WHOLE_BATCH = 2**19, 2**21

log = logging.getLogger(__name__)


class KafkaRecord(Record, Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def headers(self) -> Sequence[tuple[str, Any]]: ...


Part = RecordBatches | list[KafkaRecord]
# aiokafka's object for a batch, and its bytes as they were sent. The old formats come without them.
SentBatch = tuple[Any, memoryview | None]


def parse(where: TopicPartition, batches: list[SentBatch], start: int) -> Iterator[Part]:
    """The records from offset `start` on.

    Ordinary batches come whole, so that they can be read as columns. The others come in lists.
    """
    whole: list[Batch] = []
    size = 0
    for batch, sent in batches:
        records = None
        if sent is None:
            records = _of_an_old_format(where, batch)
        elif inflation.is_oversized(sent):
            records = iter([_as_one_record(where, batch, bytes(sent))])
        else:
            plain = uncompressed(sent)
            if batch.base_offset < start or len(plain) > _LARGEST_WHOLE_BATCH:
                records = records_in(plain)
            elif len(plain) > HEADER_BYTES:  # compaction can leave a batch empty
                whole.append(plain)
                size += len(plain)
        if whole and (records or size > _PART_BYTES):
            yield RecordBatches(whole)
            whole, size = [], 0
        while records and (part := list(islice(records, _AT_ONCE))):
            yield [record for record in part if record.offset >= start]
            start = max(start, part[-1].offset + 1)
    if whole:
        yield RecordBatches(whole)


def _of_an_old_format(where: TopicPartition, batch: Any) -> Iterator[KafkaRecord]:
    """Message format 1, or 0, which has no timestamps."""
    try:
        for record in batch:
            timestamp = NO_TIMESTAMP if record.timestamp is None else record.timestamp
            yield Event(record.key, record.value, timestamp, (), record.offset)
    except UnsupportedCodecError:
        raise MinerError(
            f"partition {where.partition} of {where.topic} has lz4 batches in message format 0, "
            "whose framing is not lz4's. Copy the events to a new topic with Kafka's own tools"
        ) from None


def _as_one_record(where: TopicPartition, batch: Any, raw: bytes) -> KafkaRecord:
    """Wrap an oversized batch as one record, which then becomes a single dead letter."""
    last = batch.next_offset - 1
    log.warning(
        "offsets %d to %d of partition %d of %s are one batch of over %d MiB once decompressed. "
        "It counts as one bad event: have its producer send smaller batches",
        *(batch.base_offset, last, where.partition, where.topic, inflation.MOST_BYTES >> 20),
    )
    return Event(None, raw, batch.max_timestamp, (), last)
