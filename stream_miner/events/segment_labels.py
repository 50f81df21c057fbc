"""The label of an event in a segment. See docs/formats.md.

The lines of one order come close together. So a basket's hash is spelt out once, and later rows
say how many rows back it is.
"""

from typing import Any

import numpy as np

from stream_miner.events.varints import LONGEST_NUMBER, get, put
from stream_miner.jit.bits import ZERO, word_at
from stream_miner.jit.dialect import Bytes, Longs, Records, inline

_HASH_BYTES = 16
LONGEST_LABEL = LONGEST_NUMBER + 2 * _HASH_BYTES
RECENT = 4096  # slots for the baskets that a later row may refer to; a power of two

# A label begins with a number. Its two low bits are these flags. The bits above them say whether
# the basket's hash is absent, follows in full, or is that of an earlier row.
_WITHDRAWS, _HAS_ID, _FLAG_BITS = 1, 2, 2
_NO_BASKET, _SPELT_OUT = 0, 1  # a higher number is _SPELT_OUT plus the rows to go back

_Label = Any  # one record of LABEL, which compiled code passes by reference


@inline
def put_label(data: Bytes, at: int, labels: Records, rows: Longs, recent: Longs) -> int:
    """Write the label of the last of a segment's rows so far.

    `recent` holds the place in `rows` where each slot's basket was last seen. It may be stale.
    """
    place = len(rows) - 1
    label, basket = labels[rows[place]], _NO_BASKET
    if label.basket_low | label.basket_high:
        slot = label.basket_low & np.uint64(RECENT - 1)
        seen, recent[slot], basket = recent[slot], place, _SPELT_OUT
        if 0 <= seen < place:
            earlier = labels[rows[seen]]
            if earlier.basket_low == label.basket_low and earlier.basket_high == label.basket_high:
                basket += place - seen
    flags = (_HAS_ID if label.id_low | label.id_high else 0) + (
        _WITHDRAWS if label.withdraws else 0
    )
    at = put(data, at, np.uint64(basket << _FLAG_BITS | flags))
    if basket == _SPELT_OUT:
        at = _put_word(data, _put_word(data, at, label.basket_low), label.basket_high)
    if flags & _HAS_ID:
        at = _put_word(data, _put_word(data, at, label.id_low), label.id_high)
    return at


@inline
def get_label(data: Bytes, at: int, end: int, labels: Records) -> int:
    """Read the last of a segment's labels so far. Returns the next place: past `end` if damaged."""
    place = len(labels) - 1
    label = labels[place]
    number, at = get(data, at)
    basket = number >> _FLAG_BITS
    if not 0 <= basket <= _SPELT_OUT + place:
        return end + 1
    clear_label(label)
    label.withdraws = number & _WITHDRAWS != 0
    if basket == _SPELT_OUT:
        label.basket_low, label.basket_high = word_at(data, at), word_at(data, at + 8)
        at += _HASH_BYTES
    elif basket != _NO_BASKET:
        earlier = labels[place - (basket - _SPELT_OUT)]
        label.basket_low, label.basket_high = earlier.basket_low, earlier.basket_high
    if number & _HAS_ID:
        label.id_low, label.id_high = word_at(data, at), word_at(data, at + 8)
        at += _HASH_BYTES
    return at


@inline
def clear_label(label: _Label) -> None:
    label.basket_low = label.basket_high = label.id_low = label.id_high = ZERO
    label.withdraws = False


@inline
def _put_word(data: Bytes, at: int, word: np.uint64) -> int:
    for index in range(8):
        data[np.uint64(at + index)] = word >> np.uint64(8 * index)
    return at + 8
