"""Finds batches that would decompress to more than a worker can hold, without holding them.

Kafka limits only a batch's compressed size, and zstd can turn a megabyte into thirty gigabytes.
"""

import mmap

import cramjam

from stream_miner.kafka.record_batches import HEADER_BYTES, codec_of

MOST_BYTES = 256 * 2**20

_ZSTD = 4
# Each codec, and the most by which it can inflate. Snappy's 22 times is no danger.
_CODECS = {1: (cramjam.gzip, 1032), 3: (cramjam.lz4, 255), _ZSTD: (cramjam.zstd, 2**15)}
_ZSTD_MAGIC, _ZSTD_BLOCK_BYTES, _ZSTD_RUN = b"\x28\xb5\x2f\xfd", 2**17, 1


def is_oversized(batch: memoryview) -> bool:
    codec, records = codec_of(batch), batch[HEADER_BYTES:]
    if codec not in _CODECS:
        return False
    library, most_times = _CODECS[codec]
    if len(records) * most_times <= MOST_BYTES or (codec == _ZSTD and _has_few_blocks(records)):
        return False
    with mmap.mmap(-1, MOST_BYTES) as room:  # only what is written takes memory
        try:
            library.decompress_into(records, room)
        except cramjam.DecompressionError as error:
            return "failed to write whole buffer" in str(error)
    return False


def _has_few_blocks(frame: memoryview) -> bool:
    """Whether this is one zstd frame (RFC 8878) with too few blocks to pass the limit."""
    if frame[:4] != _ZSTD_MAGIC:
        return False
    flags = frame[4]
    single_segment, checksum = flags >> 5 & 1, flags & 4
    size_bytes = (single_segment, 2, 4, 8)[flags >> 6]
    at = 5 + (1 - single_segment) + (0, 1, 2, 4)[flags & 3] + size_bytes
    for _ in range(MOST_BYTES // _ZSTD_BLOCK_BYTES):
        header = int.from_bytes(frame[at : at + 3], "little")
        at += 3 + (1 if header >> 1 & 3 == _ZSTD_RUN else header >> 3)
        if header & 1:  # the last block
            return at + checksum == len(frame)
    return False
