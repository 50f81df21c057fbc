"""The records of a fetch's batches, also of those at which aiokafka would fail."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

from aiokafka import TopicPartition
from aiokafka.errors import UnsupportedCodecError
from aiokafka.record.legacy_records import LegacyRecordBatch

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


def parse(where: TopicPartition, batches: list[Any], start: int, data: bytes) -> Iterator[Part]:
    """The records from offset `start` on. `data` is the fetch as it was sent.

    Ordinary batches come whole, so that they can be read as columns. The others come in lists.
    """
    sent, oversized = inflation.as_sent(data), inflation.oversized_batches(data)
    whole: list[Batch] = []
    size = 0
    for batch in batches:
        records = None
        if type(batch) is LegacyRecordBatch:
            records = _of_an_old_format(where, batch)
        elif oversized and batch.base_offset in oversized:
            records = iter([_as_one_record(where, batch, oversized[batch.base_offset])])
        else:
            offset = batch.base_offset
            plain = uncompressed(next(raw for first, _, raw in sent if first == offset))
            if offset < start or len(plain) > _LARGEST_WHOLE_BATCH:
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
    """No decoder takes its value, so it becomes one dead letter that holds the whole batch."""
    last = batch.next_offset - 1
    log.warning(
        "offsets %d to %d of partition %d of %s are one batch of over %d MiB once decompressed. "
        "It counts as one bad event: have its producer send smaller batches",
        *(batch.base_offset, last, where.partition, where.topic, inflation.MOST_BYTES >> 20),
    )
    return Event(None, raw, batch.max_timestamp, (), last)
