"""What our consumers get from `getmany`: committed batches, parsed only when they are read.

aiokafka would parse every record in the event loop, and copy it through three Python calls. That
costs more than decoding its JSON, and the record has left the processor's cache when it is needed.
"""

import copy
import logging
import struct
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from types import FunctionType
from typing import Any, NamedTuple, Protocol

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record import MemoryRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy

from stream_miner.decoding.records import Record
from stream_miner.kafka.process import RepeatFilter

_AT_ONCE = 256  # records
_BATCH_START = struct.Struct(">qi")

log = logging.getLogger(__name__)
log.setLevel(logging.WARNING)  # aiokafka has debug lines for every fetch
log.addFilter(RepeatFilter())


class KafkaRecord(Record, Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def headers(self) -> Sequence[tuple[str, Any]]: ...


class Fetched(NamedTuple):
    """One fetch of one partition. Its records can be read once, in any thread."""

    records: Iterator[KafkaRecord]
    size: int  # bytes, as they were sent
    most: int  # records
    end: int  # the next offset to fetch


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
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.data = data


class _Unparsed(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Any

    def getall(self, max_records: int | None = None) -> Fetched | None:
        fetch = self._partition_records
        if fetch is None or not self.check_assignment(self._topic_partition):
            return None
        reply, start, batches = fetch._records, fetch.next_fetch_offset, []
        while reply.has_next():
            batch = reply.next_batch()
            if not batch.validate_crc():
                raise CorruptRecordException(f"Invalid CRC - {self._topic_partition}")
            if _is_committed_data(fetch, batch):
                batches.append(batch)
            fetch.next_fetch_offset = batch.next_offset
        self._update_position()
        # The unused generator refers back to the fetch, which would keep its bytes in a cycle.
        self._partition_records = fetch._records_iterator = None
        if not batches:
            return None
        records = chain.from_iterable(_parse(batches, start, reply.data))
        end = fetch.next_fetch_offset
        return Fetched(records, len(reply.data), end - max(start, batches[0].base_offset), end)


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
    fetch._consume_aborted_up_to(batch.base_offset)
    if batch.is_control_batch:
        marker = next(batch, None)  # compaction can leave none, at which aiokafka would raise
        if marker and ControlRecord.parse(marker.key) == ABORT_MARKER:
            fetch._aborted_producers.discard(batch.producer_id)
        return False
    return not (batch.is_transactional and batch.producer_id in fetch._aborted_producers)


def _parse(batches: list[Any], start: int, data: bytes) -> Iterator[list[KafkaRecord]]:
    sent = _as_sent(data)
    batches.reverse()
    while batches:
        batch = batches.pop()  # which frees what it decompresses to
        records = chain(batch)  # a batch refuses a second iter(), which islice would call
        try:
            while part := list(islice(records, _AT_ONCE)):
                yield part if part[0].offset >= start else _from(start, part)
                start = max(start, part[-1].offset + 1)
        except UnicodeDecodeError:
            raw = next(raw for offset, raw in sent if offset == batch.base_offset)
            yield _from(start, _with_any_header_names(raw))


def _from(start: int, records: list[KafkaRecord]) -> list[KafkaRecord]:
    return [record for record in records if record.offset >= start]


def _as_sent(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each batch's first offset and bytes."""
    at = 0
    while True:
        offset, length = _BATCH_START.unpack_from(data, at)
        yield offset, data[at : (at := at + _BATCH_START.size + length)]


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
