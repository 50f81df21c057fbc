"""What the Avro and Protobuf kernels share: reading varints, and writing MessagePack.

A `put` function writes at `at`, and returns the place after what it wrote. It does not check for
room: a kernel gives a body up once it has passed `room_for`, and `new_output` has slack beyond it.
"""

import numpy as np

from stream_miner.jit.dialect import Bytes, Longs, hot, inline, subroutine

NIL, FALSE, LIST, MAP = 0xC0, 0xC2, 0xDD, 0xDF
HEADER = 5  # bytes, of a list or a map
MOST_DEPTH = 200

_DOUBLE, _UNSIGNED, _SIGNED, _TEXT, _SHORT_TEXT = 0xCB, 0xCF, 0xD3, 0xDB, 0xA0
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # of the years 1 to 9999


@inline
def room_for(length: int) -> int:
    """It depends on the body alone, so no body's fate depends on its neighbours."""
    return 4 * length + 1024


@subroutine
def new_output(data: Bytes, lengths: Longs, labels: Bytes) -> Bytes:
    slack = len(data) + 2 * len(labels) + HEADER * MOST_DEPTH + 64
    return np.empty(4 * len(data) + room_for(0) * len(lengths) + slack, np.uint8)


@inline
def read_varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Its 64 bits, and the place after it. That is past `end` if it is cut short or too long."""
    value = shift = 0
    while at < end and shift < 64:
        byte = np.int64(data[np.uint64(at)])
        at += 1
        value |= int(np.int64((byte & 0x7F) << shift))
        if byte < 0x80:
            return value, at
        shift += 7
    return 0, end + 1


@inline
def unzigzag(value: int) -> int:
    return (value >> 1 & 0x7FFF_FFFF_FFFF_FFFF) ^ -(value & 1)


@inline
def put_byte(out: Bytes, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inline
def put_bytes(out: Bytes, at: int, source: Bytes, start: int, end: int) -> int:
    for index in range(end - start):
        out[np.uint64(at + index)] = source[np.uint64(start + index)]
    return at + end - start


@inline
def _put_number(out: Bytes, at: int, marker: int, value: int, size: int) -> int:
    at = put_byte(out, at, marker)
    for index in range(size):
        at = put_byte(out, at, value >> 8 * (size - 1 - index) & 0xFF)
    return at


@inline
def put_header(out: Bytes, at: int, marker: int, count: int) -> int:
    return _put_number(out, at, marker, count, 4)


@hot
def put_integer(out: Bytes, at: int, value: int, signed: bool) -> int:
    if 0 <= value < 0x80:
        return put_byte(out, at, value)
    return _put_number(out, at, _SIGNED if signed else _UNSIGNED, value, 8)


@hot
def put_double(out: Bytes, at: int, data: Bytes, start: int) -> int:
    """Both formats have the lowest byte first, and MessagePack has it last."""
    at = put_byte(out, at, _DOUBLE)
    for index in range(8):
        at = put_byte(out, at, data[start + 7 - index])
    return at


@inline
def put_text(out: Bytes, at: int, data: Bytes, start: int, end: int) -> int:
    """msgspec will check that it is UTF-8."""
    if end - start < 32:
        at = put_byte(out, at, _SHORT_TEXT + end - start)
    else:
        at = put_header(out, at, _TEXT, end - start)
    return put_bytes(out, at, data, start, end)


@inline
def can_put_time(seconds: int) -> bool:
    return _FIRST_SECOND <= seconds <= _LAST_SECOND


@hot
def put_time(out: Bytes, at: int, seconds: int, micros: int) -> int:
    """As `as_text.timestamp` writes it."""
    year, month, day = _date_of(seconds // 86_400)
    second = seconds % 86_400
    at = put_byte(out, at, _SHORT_TEXT + 27)
    at = _put_digits(out, at, year, 4, ord("-"))
    at = _put_digits(out, at, month, 2, ord("-"))
    at = _put_digits(out, at, day, 2, ord("T"))
    at = _put_digits(out, at, second // 3600, 2, ord(":"))
    at = _put_digits(out, at, second // 60 % 60, 2, ord(":"))
    at = _put_digits(out, at, second % 60, 2, ord("."))
    return _put_digits(out, at, micros, 6, ord("Z"))


@inline
def _put_digits(out: Bytes, at: int, value: int, digits: int, then: int) -> int:
    for place in range(digits - 1, -1, -1):
        put_byte(out, at + place, ord("0") + value % 10)
        value //= 10
    return put_byte(out, at + digits, then)


@inline
def _date_of(days: int) -> tuple[int, int, int]:
    """Hinnant's civil_from_days. Its years begin in March, so that a leap day is their last."""
    era, day_of_era = (days + 719_468) // 146_097, (days + 719_468) % 146_097
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    day_of_year = day_of_era - (365 * year + year // 4 - year // 100)
    months = (5 * day_of_year + 2) // 153
    day = day_of_year - (153 * months + 2) // 5 + 1
    return 400 * era + year + (months + 2) // 12, (months + 2) % 12 + 1, day
