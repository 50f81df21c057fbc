"""Where JSON's strings, numbers and literals end. Each function gives DECLINED for anything that
msgspec might refuse. The text must end with a zero byte, which no token can hold."""

import numpy as np

from stream_miner.decoding.scanning.scanner import DECLINED, character_end
from stream_miner.jit.bits import trailing_zeros, word_at
from stream_miner.jit.dialect import Bytes, hot, inline

QUOTE, BACKSLASH = b'"\\'

_LONGEST_NUMBER, _LONGEST_EXPONENT = 100, 2  # so that it is within a float's range
_QUOTES, _BACKSLASHES, _SPACES, _ONES, _HIGH_BITS = (
    np.uint64(byte * 0x0101_0101_0101_0101) for byte in (QUOTE, BACKSLASH, ord(" "), 1, 0x80)
)
_NULL, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))
_ESCAPED = tuple(b'"\\/bfnrt')
_WHITESPACE = tuple(b" \t\r\n")


@inline
def byte_at(data: Bytes, at: int) -> int:
    return int(data[np.uint64(at)])


@inline
def skip_space(data: Bytes, at: int) -> int:
    at += byte_at(data, at) == ord(" ")  # one is usual
    while byte_at(data, at) <= ord(" ") and _is_space(byte_at(data, at)):
        at += 1
    return at


@inline
def plain_text_end(data: Bytes, at: int) -> int:
    """The next quote, backslash, control character or byte that is not ASCII: eight at a time."""
    while True:
        word = word_at(data, at)
        # Taking one from a zero byte sets its high bit. A borrow spoils only the bytes after it.
        special = (word ^ _QUOTES) - _ONES | (word ^ _BACKSLASHES) - _ONES | word - _SPACES | word
        if special & _HIGH_BITS:
            return at + (trailing_zeros(special & _HIGH_BITS) >> 3)
        at += 8


@hot
def rest_of_string_end(data: Bytes, at: int, may_escape: bool) -> int:
    """The place after the closing quote."""
    while byte_at(data, at) != QUOTE:
        if byte_at(data, at) != BACKSLASH:
            at = character_end(data, at)
        else:
            at = _escape_end(data, at) if may_escape else DECLINED
        if at == DECLINED:
            return DECLINED
        at = plain_text_end(data, at)
    return at + 1


@inline
def string_end(data: Bytes, at: int, may_escape: bool) -> int:
    at = plain_text_end(data, at + 1)
    return at + 1 if byte_at(data, at) == QUOTE else rest_of_string_end(data, at, may_escape)


@inline
def literal_end(data: Bytes, at: int) -> int:
    word = np.int64(word_at(data, at))
    if word & 0xFFFF_FFFF == _NULL or word & 0xFFFF_FFFF == _TRUE:
        return at + 4
    return at + 5 if word & 0xFF_FFFF_FFFF == _FALSE else DECLINED


@inline
def number_end(data: Bytes, start: int) -> int:
    whole = start + (byte_at(data, start) == ord("-"))
    at = _digits_end(data, whole)
    is_valid = at == whole + 1 or (at > whole and byte_at(data, whole) != ord("0"))
    if byte_at(data, at) == ord("."):
        fraction = at + 1
        at = _digits_end(data, fraction)
        is_valid &= at > fraction
    if byte_at(data, at) | 0x20 == ord("e"):
        has_sign = byte_at(data, at + 1) == ord("+") or byte_at(data, at + 1) == ord("-")
        exponent = at + 1 + has_sign
        at = _digits_end(data, exponent)
        is_valid &= 0 < at - exponent <= _LONGEST_EXPONENT
    return at if is_valid and at - start <= _LONGEST_NUMBER else DECLINED


@inline
def _digits_end(data: Bytes, at: int) -> int:
    while ord("0") <= byte_at(data, at) <= ord("9"):
        at += 1
    return at


@inline
def _is_space(byte: int) -> bool:
    return byte in _WHITESPACE


@inline
def _escape_end(data: Bytes, at: int) -> int:
    if byte_at(data, at + 1) in _ESCAPED:
        return at + 2
    code = _escaped_code(data, at)
    if 0xD800 <= code < 0xDC00:  # the first half of a surrogate pair
        return at + 12 if 0xDC00 <= _escaped_code(data, at + 6) < 0xE000 else DECLINED
    return DECLINED if code == DECLINED or 0xDC00 <= code < 0xE000 else at + 6


@hot
def _escaped_code(data: Bytes, at: int) -> int:
    """The number in an escape of `u` and four hexadecimal digits."""
    if byte_at(data, at) != BACKSLASH or byte_at(data, at + 1) != ord("u"):
        return DECLINED
    code = 0
    for place in range(at + 2, at + 6):
        byte = byte_at(data, place)
        if ord("0") <= byte <= ord("9"):
            code = 16 * code + byte - ord("0")
        elif ord("a") <= byte | 0x20 <= ord("f"):
            code = 16 * code + (byte | 0x20) - ord("a") + 10
        else:
            return DECLINED
    return code
