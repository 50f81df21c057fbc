"""The partition of a key: murmur2, as Kafka's Java producer computes it."""

import numpy as np
from aiokafka.partitioner import murmur2

from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Bytes, Ints, Longs, inline, kernel_with_gil

_SEED = 0x9747B28C
_FACTOR = 0x5BD1E995
_WORD = 0xFFFFFFFF


def key_hash(key: str) -> int:
    """Modulo a topic's partitions, this is the key's partition. It compiles nothing."""
    return int(murmur2(key.encode(errors="surrogateescape")) & 0x7FFFFFFF)


def partitions_of(keys: Texts, partitions: int) -> Ints:
    return _partitions(keys.utf8, keys.offsets, partitions)


@kernel_with_gil
def _partitions(utf8: Bytes, offsets: Longs, partitions: int) -> Ints:
    chosen = np.empty(len(offsets) - 1, np.int32)
    for key in range(len(chosen)):
        chosen[key] = (_murmur2(utf8[offsets[key] : offsets[key + 1]]) & 0x7FFFFFFF) % partitions
    return chosen


@inline
def _murmur2(text: Bytes) -> int:
    state = _SEED ^ len(text)
    for start in range(0, len(text), 4):
        word = 0
        for index in range(min(4, len(text) - start)):
            word |= (text[start + index] & 0xFF) << 8 * index
        if start + 4 <= len(text):
            word = word * _FACTOR & _WORD
            state = (state * _FACTOR ^ (word ^ word >> 24) * _FACTOR) & _WORD
        else:
            state = (state ^ word) * _FACTOR & _WORD
    state = (state ^ state >> 13) * _FACTOR & _WORD
    return state ^ state >> 15
