"""The records of a fetch's batches, also of those at which aiokafka would fail."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, Protocol

from aiokafka import TopicPartition
from aiokafka.errors import UnsupportedCodecError
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.legacy_records import LegacyRecordBatch

from stream_miner.decoding.records import NO_TIMESTAMP, Event, Record
from stream_miner.errors import MinerError
from stream_miner.kafka.patches import inflation

_AT_ONCE = 256  # records

log = logging.getLogger(__name__)


class KafkaRecord(Record, Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def headers(self) -> Sequence[tuple[str, Any]]: ...


def parse(
    where: TopicPartition, batches: list[Any], start: int, data: bytes
) -> Iterator[list[KafkaRecord]]:
    """The records from offset `start` on, a few at a time. `data` is the fetch as it was sent."""
    sent, oversized = inflation.as_sent(data), inflation.oversized_batches(data)
    batches.reverse()
    while batches:
        batch = batches.pop()  # which frees what it decompresses to
        if type(batch) is LegacyRecordBatch:
            records = _of_an_old_format(where, batch)
        elif oversized and batch.base_offset in oversized:
            records = iter([_as_one_record(where, batch, oversized[batch.base_offset])])
        else:
            records = chain(batch)  # a batch refuses a second iter(), which islice would call
        try:
            while part := list(islice(records, _AT_ONCE)):
                yield part if part[0].offset >= start else _from(start, part)
                start = max(start, part[-1].offset + 1)
        except UnicodeDecodeError:
            raw = next(raw for offset, _, raw in sent if offset == batch.base_offset)
            yield _from(start, _with_any_header_names(bytes(raw)))


def _from(start: int, records: list[KafkaRecord]) -> list[KafkaRecord]:
    return [record for record in records if record.offset >= start]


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


def _with_any_header_names(raw: bytes) -> list[KafkaRecord]:
    """Kafka takes a header's name that is not UTF-8. Its own client reads that with U+FFFD."""
    batch = iter(_DefaultRecordBatchPy(raw))  # the parser in Python, whose buffer can be swapped
    batch._buffer = _Forgiving(batch._buffer)
    return [next(batch) for _ in range(batch._num_records)]


class _Forgiving(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Forgiving(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
