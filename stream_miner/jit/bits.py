"""Bit operations on 64-bit words, for compiled code. LLVM turns loops of them into vector code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from stream_miner.jit.compiler import instruction
from stream_miner.jit.dialect import Bytes, Words, inline

ZERO = np.uint64(0)
ONE = np.uint64(1)
ALL = np.uint64(2**64 - 1)


def _bit_count(emit: Callable[..., Any], plain: Callable[[int], int]) -> Callable[[np.uint64], int]:
    def declare(typing_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0], context.get_constant(types.boolean, False))

        return types.int64(types.uint64), generate

    return instruction(declare, lambda word: plain(int(word) % 2**64))


popcount = _bit_count(lambda builder, word, _: builder.ctpop(word), int.bit_count)
trailing_zeros = _bit_count(
    lambda builder, word, poison: builder.cttz(word, poison),
    lambda word: (word & -word).bit_length() - 1 if word else 64,
)
leading_zeros = _bit_count(
    lambda builder, word, poison: builder.ctlz(word, poison), lambda word: 64 - word.bit_length()
)


@inline
def words_for(bits: int) -> int:
    return (bits + 63) >> 6


@inline
def bit(position: int) -> np.uint64:
    """The mask of a position within its word."""
    return ONE << np.uint64(position & 63)


@inline
def set_bit(vector: Words, position: int) -> None:
    vector[position >> 6] |= bit(position)


@inline
def clear_bit(vector: Words, position: int) -> None:
    vector[position >> 6] &= ~bit(position)


@inline
def has_bit(vector: Words, position: int) -> bool:
    return bool(vector[position >> 6] & bit(position))


@inline
def word_at(data: Bytes, at: int) -> np.uint64:
    """Eight bytes, the first of them lowest. The compiler makes one load of this."""
    word = ZERO
    for index in range(8):
        word |= np.uint64(data[np.uint64(at + index)]) << np.uint64(8 * index)
    return word


@inline
def mix(word: np.uint64) -> np.uint64:
    """Scramble a word, one to one, with the constants of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
