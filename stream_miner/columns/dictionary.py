"""A dictionary in compiled code that numbers texts in the order in which it meets them."""

import numpy as np

from stream_miner.columns.texts import text_hash
from stream_miner.jit.bits import word_at
from stream_miner.jit.dialect import Bytes, Ints, Longs, Words, copy, grown, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, add_entry, entry_at, new_slots, slot_finder
from stream_miner.jit.structs import struct

__all__ = ["ABSENT", "Dictionary", "append", "find", "new_dictionary", "number_of", "text_of"]


@struct
class Dictionary:
    """Texts are only appended, so results may keep `utf8` and `offsets` without a copy."""

    size: int
    utf8: Bytes
    offsets: Longs
    hashes: Words
    slots: Ints  # a hash table of the texts' numbers


@subroutine
def new_dictionary() -> Dictionary:
    dictionary = Dictionary()
    dictionary.utf8 = np.empty(256, np.uint8)
    dictionary.offsets = np.zeros(33, np.int64)
    dictionary.hashes = np.empty(32, np.uint64)
    dictionary.slots = new_slots(32)
    return dictionary


@subroutine
def text_of(dictionary: Dictionary, number: int) -> Bytes:
    return dictionary.utf8[dictionary.offsets[number] : dictionary.offsets[number + 1]]


@inline
def _is_text(number: int, sought: tuple[Dictionary, np.uint64, Bytes]) -> bool:
    dictionary, hashed, text = sought
    if dictionary.hashes[np.uint64(number)] != hashed:
        return False
    start = dictionary.offsets[np.uint64(number)]
    if dictionary.offsets[np.uint64(number + 1)] - start != len(text):
        return False
    if len(text) < 8:  # such texts never share a hash
        return True
    utf8, last = dictionary.utf8, len(text) - 8
    for at in range(0, last, 8):
        if word_at(utf8, start + at) != word_at(text, at):
            return False
    return bool(word_at(utf8, start + last) == word_at(text, last))


_find_slot = slot_finder(_is_text)


@inline
def find(dictionary: Dictionary, text: Bytes) -> int:
    """The number of a text, or ABSENT."""
    slots, hashed = dictionary.slots, text_hash(text)
    return entry_at(slots, _find_slot(slots, hashed, (dictionary, hashed, text)))


@subroutine
def append(dictionary: Dictionary, text: Bytes) -> int:
    """Number a text that is absent."""
    number = dictionary.size
    if number == len(dictionary.hashes):
        dictionary.hashes = grown(dictionary.hashes, 2 * number)
        dictionary.offsets = grown(dictionary.offsets, 2 * number + 1)
        dictionary.slots = new_slots(2 * number)
        for known in range(number):
            add_entry(dictionary.slots, dictionary.hashes[known], known)
    start = dictionary.offsets[number]
    if start + len(text) > len(dictionary.utf8):
        dictionary.utf8 = grown(dictionary.utf8, start + len(text))
    copy(dictionary.utf8[start:], text, len(text))
    dictionary.offsets[number + 1] = start + len(text)
    dictionary.hashes[number] = text_hash(text)
    dictionary.size += 1
    add_entry(dictionary.slots, dictionary.hashes[number], number)
    return number


@inline
def number_of(dictionary: Dictionary, text: Bytes) -> int:
    number = find(dictionary, text)
    return append(dictionary, text) if number == ABSENT else number
