"""A dictionary in compiled code that numbers texts in the order in which it meets them."""

import numpy as np

from stream_miner.columns.texts import text_hash
from stream_miner.jit.dialect import Bytes, Ints, Longs, Words, copy, grown, inline, subroutine
from stream_miner.jit.structs import struct

ABSENT = -1


@struct
class Dictionary:
    """Texts are only appended, so results may keep `utf8` and `offsets` without a copy."""

    size: int
    utf8: Bytes
    offsets: Longs
    hashes: Words
    slots: Ints  # open addressing: a text's number plus one, or zero


@subroutine
def new_dictionary() -> Dictionary:
    dictionary = Dictionary()
    dictionary.utf8 = np.empty(256, np.uint8)
    dictionary.offsets = np.zeros(33, np.int64)
    dictionary.hashes = np.empty(32, np.uint64)
    dictionary.slots = np.zeros(64, np.int32)
    return dictionary


@subroutine
def text_of(dictionary: Dictionary, number: int) -> Bytes:
    return dictionary.utf8[dictionary.offsets[number] : dictionary.offsets[number + 1]]


@inline
def find(dictionary: Dictionary, text: Bytes) -> int:
    """The number of a text, or ABSENT."""
    hashed = text_hash(text)
    slots = dictionary.slots
    mask = np.uint64(len(slots) - 1)
    slot = hashed & mask
    while slots[slot]:
        number = int(slots[slot]) - 1
        if dictionary.hashes[np.uint64(number)] == hashed and _same(dictionary, number, text):
            return number
        slot = (slot + np.uint64(1)) & mask
    return ABSENT


@inline
def _same(dictionary: Dictionary, number: int, text: Bytes) -> bool:
    """Whether a text is the one of this number, given that their hashes are equal."""
    start = dictionary.offsets[np.uint64(number)]
    if dictionary.offsets[np.uint64(number + 1)] - start != len(text):
        return False
    difference = 0
    if len(text) >= 8:
        for index in range(len(text)):
            difference |= dictionary.utf8[np.uint64(start + index)] ^ text[index]
    return difference == 0


@subroutine
def append(dictionary: Dictionary, text: Bytes) -> int:
    """Number a text that is absent."""
    number = dictionary.size
    if number == len(dictionary.hashes):
        dictionary.hashes = grown(dictionary.hashes, 2 * number)
        dictionary.offsets = grown(dictionary.offsets, 2 * number + 1)
        dictionary.slots = np.zeros(4 * number, np.int32)
        for known in range(number):
            _index(dictionary, known)
    start = dictionary.offsets[number]
    if start + len(text) > len(dictionary.utf8):
        dictionary.utf8 = grown(dictionary.utf8, start + len(text))
    copy(dictionary.utf8[start:], text, len(text))
    dictionary.offsets[number + 1] = start + len(text)
    dictionary.hashes[number] = text_hash(text)
    dictionary.size += 1
    _index(dictionary, number)
    return number


@inline
def _index(dictionary: Dictionary, number: int) -> None:
    mask = np.uint64(len(dictionary.slots) - 1)
    slot = dictionary.hashes[number] & mask
    while dictionary.slots[slot]:
        slot = (slot + np.uint64(1)) & mask
    dictionary.slots[slot] = number + 1


@inline
def number_of(dictionary: Dictionary, text: Bytes) -> int:
    number = find(dictionary, text)
    return append(dictionary, text) if number == ABSENT else number


@inline
def memo_slot(spelling: int, bits: int) -> np.uint64:
    """Where a memo of 2**bits entries keeps the number of a text that fits in one word."""
    return np.uint64(spelling) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)
