"""MurmurHash3 in its x64 form of 128 bits, with the seed zero, for compiled code."""

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Bytes, inline

_FIRST = np.uint64(0x87C37B91114253D5)
_SECOND = np.uint64(0x4CF5AD432745937F)


@inline
def murmur3(text: Bytes, length: int) -> tuple[np.uint64, np.uint64]:
    """The low and the high word of the hash of `text[:length]`. Both are zero for no bytes."""
    low = high = ZERO
    for start in range(0, length, 16):
        is_whole_block = start + 16 <= length
        low ^= _rotated(_word(text, start, length) * _FIRST, 31) * _SECOND
        if is_whole_block:
            low = (_rotated(low, 27) + high) * np.uint64(5) + np.uint64(0x52DCE729)
        high ^= _rotated(_word(text, start + 8, length) * _SECOND, 33) * _FIRST
        if is_whole_block:
            high = (_rotated(high, 31) + low) * np.uint64(5) + np.uint64(0x38495AB5)
    low, high = low ^ np.uint64(length), high ^ np.uint64(length)
    low += high
    low, high = _avalanche(low), _avalanche(high + low)
    low += high
    return low, high + low


@inline
def _word(text: Bytes, start: int, length: int) -> np.uint64:
    """Eight bytes in little-endian order, with zeros past the end."""
    word = ZERO
    for index in range(min(8, length - start)):
        word |= np.uint64(text[np.uint64(start + index)]) << np.uint64(8 * index)
    return word


@inline
def _rotated(word: np.uint64, bits: int) -> np.uint64:
    return word << np.uint64(bits) | word >> np.uint64(64 - bits)


@inline
def _avalanche(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    word = (word ^ (word >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return word ^ (word >> np.uint64(33))
