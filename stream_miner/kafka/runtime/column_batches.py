"""Builds the record batches of a transaction.

aiokafka would take a Python call for each record of a column, and compress at zstd's level 3, which
costs over twice as much as level 1 and saves a twentieth.
"""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import cramjam
import numpy as np
from aiokafka.record.default_records import DefaultRecordBase, DefaultRecordBatchBuilder

from stream_miner.events import varints
from stream_miner.events.parts import Write
from stream_miner.events.write_columns import Runs, WriteColumns, put_run
from stream_miner.jit.dialect import Bytes, inline, kernel
from stream_miner.kafka.record_batches import AFTER_LENGTH, CHECKSUM, HEADER, checksum_of

_MAGIC = 2
_ATTRIBUTES = DefaultRecordBase.CODEC_ZSTD | DefaultRecordBase.TRANSACTIONAL_MASK
_ZSTD_LEVEL = 1
_FRAMING_ROOM = 24  # bytes at most, for a record's lengths and its offset
_NULL = -1  # as a length


class ColumnBatch:
    """A finished batch of a transaction. aiokafka takes it for a closed `BatchBuilder`."""

    def __init__(self, records: memoryview, count: int) -> None:
        self._compressed = bytes(cramjam.zstd.compress(records, level=_ZSTD_LEVEL))
        self._count, self._timestamp = count, int(time.time() * 1000)
        self._batch = bytearray()

    def append(self, **_: Any) -> None:
        """Returns None, which tells aiokafka that the batch is full."""

    def close(self) -> None: ...

    def closed(self) -> bool:
        return True

    def record_count(self) -> int:
        return self._count

    def _set_producer_state(self, producer_id: int, epoch: int, first_sequence: int) -> None:
        """aiokafka calls this once, before it first sends the batch."""
        length = HEADER.size + len(self._compressed) - AFTER_LENGTH
        unchecked = 0, length, DefaultRecordBase.NO_PARTITION_LEADER_EPOCH, _MAGIC, 0
        times, producer = (self._timestamp,) * 2, (producer_id, epoch, first_sequence)
        header = *unchecked, _ATTRIBUTES, self._count - 1, *times, *producer, self._count
        batch = self._batch = bytearray(HEADER.pack(*header) + self._compressed)
        batch[CHECKSUM] = checksum_of(memoryview(batch))

    def _build(self) -> bytearray:
        return self._batch


def write_batches(writes: Iterable[Write], max_bytes: int) -> Iterator[ColumnBatch]:
    """Each holds at most `max_bytes` before compression, unless it is a single record."""
    rest = iter(writes)
    write = next(rest, None)
    while write:
        builder, count = DefaultRecordBatchBuilder(_MAGIC, 0, 0, -1, -1, -1, max_bytes), 0
        while write and builder.append(count, 0, write.key, write.value, list(write.headers)):
            write, count = next(rest, None), count + 1
        yield ColumnBatch(memoryview(builder.build())[HEADER.size :], count)


def column_batches(columns: WriteColumns, max_bytes: int) -> list[ColumnBatch]:
    """As `write_batches`, with no Python object for each record."""
    keys, values = columns
    ends = keys.offsets + values.offsets + _FRAMING_ROOM * np.arange(keys.size + 1)
    batches, first = [], 0
    while first < keys.size:
        end = max(int(np.searchsorted(ends, ends[first] + max_bytes, "right")) - 1, first + 1)
        records = np.empty(ends[end] - ends[first], np.uint8)
        size = _frame(records, (*keys,), (*values,), first, end)
        batches.append(ColumnBatch(records[:size].data, end - first))
        first = end
    return batches


@kernel
def _frame(data: Bytes, keys: Runs, values: Runs, first: int, end: int) -> int:
    """Write the records as format 2 has them, with no headers, and return their size."""
    at = 0
    for record in range(first, end):
        key_size = keys[1][record + 1] - keys[1][record]
        value_size = values[1][record + 1] - values[1][record]
        offset, value_length = record - first, value_size if value_size else _NULL
        numbers = _width(offset) + _width(key_size) + _width(value_length)
        at = _put(data, at, 3 + numbers + key_size + value_size)
        data[at] = data[at + 1] = 0  # the attributes, and the time since the batch's
        at = put_run(data, _put(data, _put(data, at + 2, offset), key_size), keys, record)
        at = put_run(data, _put(data, at, value_length), values, record)
        at = _put(data, at, 0)  # the number of headers
    return at


@inline
def _put(data: Bytes, at: int, number: int) -> int:
    return varints.put(data, at, varints.zigzag(number))


@inline
def _width(number: int) -> int:
    """The bytes that `_put` takes for a number from -1 up."""
    width, rest = 1, number >> 6
    while rest > 0:
        width, rest = width + 1, rest >> 7
    return width
