"""What our consumers get from `getmany`: committed batches, parsed only when they are read.

aiokafka would parse every record in the event loop, and copy it through three Python calls. That
costs more than decoding its JSON, and the record has left the processor's cache when it is needed.
"""

import copy
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from types import FunctionType
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record import MemoryRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.legacy_records import LegacyRecordBatch

from stream_miner.kafka.patches.parsing import KafkaRecord as KafkaRecord
from stream_miner.kafka.patches.parsing import Part, parse
from stream_miner.kafka.process import RepeatFilter
from stream_miner.kafka.record_batches import batches_in, has_right_checksum

log = logging.getLogger(__name__)
log.setLevel(logging.WARNING)  # aiokafka has debug lines for every fetch
log.addFilter(RepeatFilter())


class Fetched(NamedTuple):
    """One fetch of one partition. Its records can be read once, in any thread."""

    parts: Iterator[Part]
    size: int  # bytes, as they were sent
    most_records: int  # the span of its offsets, which may have gaps
    end: int  # the next offset to fetch

    @property
    def records(self) -> Iterator[KafkaRecord]:
        parts: Iterator[Iterable[Any]] = self.parts
        return chain.from_iterable(parts)


def fetch_unparsed(consumer: AIOKafkaConsumer) -> None:
    """Call once a consumer has started, before it is assigned anything. It must read committed."""
    consumer._fetcher.__class__ = _Fetcher


def limit_fetches(consumer: AIOKafkaConsumer, partition_bytes: int) -> None:
    """Change `max_partition_fetch_bytes`. A larger batch still comes, though only one a fetch."""
    consumer._fetcher._max_partition_fetch_bytes = partition_bytes


async def high_watermarks(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
) -> dict[TopicPartition, int]:
    """Where each log ends. `end_offsets` would stop at the first transaction still open."""
    uncommitted = copy.copy(consumer._fetcher)
    uncommitted._isolation_level = fetcher.READ_UNCOMMITTED
    return dict(await uncommitted.end_offsets(partitions, consumer._request_timeout_ms))


class _Reply(MemoryRecords):  # type: ignore[misc]
    """The bytes that a fetch brought for one partition, which aiokafka's class keeps hidden."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.data = data


class _Unparsed(fetcher.FetchResult):  # type: ignore[misc]
    """Checks a fetch's batches and drops the aborted ones, but leaves their records unparsed."""

    _partition_records: Any

    def getall(self, max_records: int | None = None) -> Fetched | None:
        fetch = self._partition_records
        if fetch is None or not self.check_assignment(self._topic_partition):
            return None
        reply, start, batches = fetch._records, fetch.next_fetch_offset, []
        as_sent = batches_in(reply.data)
        while reply.has_next():
            batch = reply.next_batch()
            sent = None if type(batch) is LegacyRecordBatch else next(as_sent)
            if not (batch.validate_crc() if sent is None else has_right_checksum(sent)):
                raise CorruptRecordException(f"Invalid CRC - {self._topic_partition}")
            if _is_committed_data(fetch, batch):
                batches.append((batch, sent))
            fetch.next_fetch_offset = batch.next_offset
        self._update_position()
        # The unused generator refers back to the fetch, which would keep its bytes in a cycle.
        self._partition_records = fetch._records_iterator = None
        if not batches:
            return None
        first = max(start, getattr(batches[0][0], "base_offset", start))
        parts = parse(self._topic_partition, batches, start)
        end = fetch.next_fetch_offset
        return Fetched(parts, len(reply.data), end - first, end)


def _with_our_names(method: Any) -> FunctionType:
    """A copy of aiokafka's method that finds our classes and our logger in place of its own.

    Its module stays as it is, for any other consumer in the process.
    """
    names = {**vars(fetcher), "MemoryRecords": _Reply, "FetchResult": _Unparsed, "log": log}
    return FunctionType(method.__code__, names, argdefs=method.__defaults__)


class _Fetcher(fetcher.Fetcher):  # type: ignore[misc]
    _proc_fetch_request = _with_our_names(fetcher.Fetcher._proc_fetch_request)
    fetched_records = _with_our_names(fetcher.Fetcher.fetched_records)
    next_record = _with_our_names(fetcher.Fetcher.next_record)


def _is_committed_data(fetch: Any, batch: Any) -> bool:
    if type(batch) is LegacyRecordBatch:  # message formats 0 and 1 have no transactions
        return True
    fetch._consume_aborted_up_to(batch.base_offset)
    if batch.is_control_batch:
        marker = next(batch, None)  # compaction can leave none, at which aiokafka would raise
        if marker and ControlRecord.parse(marker.key) == ABORT_MARKER:
            fetch._aborted_producers.discard(batch.producer_id)
        return False
    return not (batch.is_transactional and batch.producer_id in fetch._aborted_producers)
