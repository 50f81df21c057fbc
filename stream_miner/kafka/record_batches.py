"""Whole batches of message format 2. A kernel reads them as columns, and aiokafka as records."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import Any

import google_crc32c
import numpy as np
from aiokafka import codec
from aiokafka.record.default_records import (
    DefaultRecordBase,
    DefaultRecordBatch,
    DefaultRecordBatchBuilder,
    _DefaultRecordBatchPy,
)

from stream_miner.columns.spans import PADDING, Spans
from stream_miner.decoding.packed_records import PackedRecords, RecordColumns
from stream_miner.decoding.records import Record
from stream_miner.decoding.wire import read_varint, unzigzag
from stream_miner.jit.dialect import Bytes, Ints, Longs, inline, kernel

HEADER = DefaultRecordBase.HEADER_STRUCT
HEADER_BYTES: int = HEADER.size
# Where the fields of the header begin. The length counts the bytes from AFTER_LENGTH on.
_LENGTH, AFTER_LENGTH, _MAGIC, _FIRST_TIME, _LAST_TIME, _COUNT = 8, 12, 16, 27, 35, 57
CHECKSUM = slice(17, 21)  # of all the bytes that follow it
_ATTRIBUTES, _CODEC_BITS, _HAS_APPEND_TIME = 22, 7, 8  # their low byte, and two masks for it
_DECOMPRESS = {
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}
# Reads a batch's first offset, its last offset minus the first, and its number of records.
_OFFSETS = struct.Struct(">q15xi30xi")

Batch = bytes | memoryview


def batches_in(fetch: bytes) -> Iterator[memoryview]:
    """The bytes of each whole batch. Batches of the older message formats are passed over."""
    at, view = 0, memoryview(fetch)
    while at + HEADER_BYTES <= len(fetch):
        start, at = at, at + AFTER_LENGTH + int.from_bytes(fetch[at + _LENGTH : at + AFTER_LENGTH])
        if fetch[start + _MAGIC] >= 2 and at <= len(fetch):
            yield view[start:at]


def checksum_of(batch: memoryview) -> bytes:
    """aiokafka's own CRC does not use the processor's instruction, and takes ten times as long."""
    return int(google_crc32c.value(batch[CHECKSUM.stop :])).to_bytes(4)


def has_right_checksum(batch: memoryview) -> bool:
    return batch[CHECKSUM] == checksum_of(batch)


def codec_of(batch: memoryview) -> int:
    """Kafka's number for the batch's compression, which is 0 for none."""
    return batch[_ATTRIBUTES] & _CODEC_BITS


def uncompressed(batch: memoryview) -> Batch:
    """The same batch as if it had been sent without compression, but for its checksum."""
    if not (codec_number := codec_of(batch)):
        return batch
    records = _DECOMPRESS[codec_number](batch[HEADER_BYTES:])
    header = bytearray(batch[:HEADER_BYTES])
    header[_ATTRIBUTES] &= ~_CODEC_BITS
    header[_LENGTH:AFTER_LENGTH] = (HEADER_BYTES - AFTER_LENGTH + len(records)).to_bytes(4)
    return bytes(header) + bytes(records)


class RecordBatches(PackedRecords):
    """Consecutive batches that are not compressed. There is at least one."""

    def __init__(self, batches: list[Batch]) -> None:
        self.batches = batches
        self.size = sum(map(len, batches))
        self._firsts = [0, *accumulate(_OFFSETS.unpack_from(each)[2] for each in batches)]
        self._parsed: tuple[int, list[Any]] = -1, []

    @staticmethod
    def of(records: Iterable[Record]) -> "RecordBatches":
        """As a producer would send them, in one batch."""
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30)
        for offset, each in enumerate(records):
            builder.append(offset, each.timestamp, each.key, each.value, list(each.headers))
        return RecordBatches([bytes(builder.build())])

    @property
    def end(self) -> int:
        """The offset after the last batch."""
        first, last_less_first, _ = _OFFSETS.unpack_from(self.batches[-1])
        return int(first + last_less_first + 1)

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(records_in, self.batches))

    def __getitem__(self, index: Any) -> Any:
        """Quick for indexes that rise, since it keeps the batch that was parsed last."""
        index = range(len(self))[index]
        number = bisect_right(self._firsts, index) - 1
        if self._parsed[0] != number:
            self._parsed = number, list(records_in(self.batches[number]))
        return self._parsed[1][index - self._firsts[number]]

    def columns(self) -> RecordColumns | None:
        data = np.frombuffer(bytearray().join([*self.batches, bytes(PADDING)]), np.uint8)
        is_whole, places, timestamps = _find_parts(data, len(self))
        if not is_whole:
            return None
        keys, values, headers = (Spans(data, *pair) for pair in places.reshape(3, 2, len(self)))
        return RecordColumns(keys, values, timestamps, headers.joined().tobytes())


def records_in(batch: Batch) -> Iterator[Any]:
    """The records of one batch.

    aiokafka's parser fails at a header name that is not UTF-8. Kafka's own puts U+FFFD for the bad
    bytes, and so do we, with a slower parser.
    """
    records, parsed = chain(DefaultRecordBatch(batch)), 0  # a batch refuses a second iter()
    try:
        for parsed, record in enumerate(records, 1):  # noqa: B007
            yield record
    except UnicodeDecodeError:
        forgiving = iter(_DefaultRecordBatchPy(batch))  # in Python, so its buffer can be swapped
        forgiving._buffer = _Forgiving(forgiving._buffer)
        yield from [next(forgiving) for _ in range(forgiving._num_records)][parsed:]


class _Forgiving(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Forgiving(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


@kernel
def _find_parts(data: Bytes, count: int) -> tuple[bool, Ints, Longs]:
    """Returns whether the batches are sound, where each record's fields lie, and the timestamps.

    The places are six runs of `count` numbers: the starts and the ends of the keys, then of the
    values, then of the headers.
    """
    places, timestamps = np.empty(6 * count, np.int32), np.empty(count, np.int64)
    row = batch = 0
    while batch < len(data) - PADDING:
        at, end = batch + HEADER_BYTES, batch + AFTER_LENGTH + _big_endian(data, batch + _LENGTH, 4)
        has_append_time = data[batch + _ATTRIBUTES] & _HAS_APPEND_TIME
        time = _big_endian(data, batch + (_LAST_TIME if has_append_time else _FIRST_TIME), 8)
        last_row = row + _big_endian(data, batch + _COUNT, 4)
        while row < min(last_row, count):
            at, record_end = _sized(data, at, end)
            time_change, at = read_varint(data, at + 1, end)  # after a byte of attributes
            _, at = read_varint(data, at, end)  # the offset
            key, key_end = _sized(data, at, end)
            value, value_end = _sized(data, key_end, end)
            if not value_end < record_end <= end:
                return False, places, timestamps
            parts = key, key_end, value, value_end, value_end + 1, record_end
            for run, place in enumerate(parts):
                places[np.uint64(run * count + row)] = place
            timestamps[row] = time if has_append_time else time + unzigzag(time_change)
            at, row = record_end, row + 1
        if at != end or row != last_row:
            return False, places, timestamps
        batch = end
    return row == count, places, timestamps


@inline
def _sized(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The start and end of a field that is led by its length. Past `end` if that is damaged."""
    coded, at = read_varint(data, at, end)
    return at, at + min(max(unzigzag(coded), 0), end)


@inline
def _big_endian(data: Bytes, at: int, size: int) -> int:
    number = 0
    for place in range(at, at + size):
        number = number << 8 | data[place]
    return number
