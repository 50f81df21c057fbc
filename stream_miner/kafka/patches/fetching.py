"""What our consumers get from `getmany`: committed batches, parsed only when they are read.

aiokafka would parse every record in the event loop, and copy it through three Python calls. That
costs more than decoding its JSON, and the record has left the processor's cache when it is needed.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol

from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record import MemoryRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy

from stream_miner.decoding.records import Record

_AT_ONCE = 256  # records
_BATCH_START = struct.Struct(">qi")

_getall = fetcher.FetchResult.getall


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


def unparsed(key: bytes) -> bytes:
    """Marks a consumer as ours, as its `key_deserializer`. It must read committed."""
    return key


def install() -> None:
    fetcher.MemoryRecords = _Reply
    fetcher.FetchResult.getall = _getall_unparsed


class _Reply(MemoryRecords):  # type: ignore[misc]
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.data = data


def _getall_unparsed(result: Any, max_records: int | None = None) -> Any:
    fetch = result._partition_records
    if fetch is None or fetch._key_deserializer is not unparsed:
        return _getall(result, max_records)
    if not result.check_assignment(result._topic_partition):
        return None
    reply, start, batches = fetch._records, fetch.next_fetch_offset, []
    while reply.has_next():
        batch = reply.next_batch()
        if not batch.validate_crc():
            raise CorruptRecordException(f"Invalid CRC - {result._topic_partition}")
        if _is_committed_data(fetch, batch):
            batches.append(batch)
        fetch.next_fetch_offset = batch.next_offset
    result._update_position()
    # The unused generator refers back to the fetch, which would keep its bytes until a collection.
    result._partition_records = fetch._records_iterator = None
    if not batches:
        return None
    records = chain.from_iterable(_parse(batches, start, reply.data))
    end = fetch.next_fetch_offset
    return Fetched(records, len(reply.data), end - max(start, batches[0].base_offset), end)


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
