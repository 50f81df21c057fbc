"""Confluent's framing: the bytes, before a body or in a header, that say which schema wrote it."""

from uuid import UUID

SchemaId = int | UUID

VALUE_HEADER, KEY_HEADER = "__value_schema_id", "__key_schema_id"

_MOST_NESTING = 32


def schema_id(frame: bytes) -> tuple[SchemaId, int] | None:
    """The id that a frame starts with, and its length in bytes. None if this is no frame."""
    if len(frame) >= 5 and frame[0] == 0:
        number = int.from_bytes(frame[1:5])
        # No registry gives these ids, and a key that is a small 64-bit number starts with zeros.
        return (number, 5) if 0 < number < 2**31 else None
    if len(frame) >= 17 and frame[0] == 1:
        return UUID(bytes=frame[1:17]), 17
    return None


def message_indexes(frame: bytes, start: int) -> tuple[list[int], int]:
    """Which Protobuf message follows, and where the frame ends. Raises ValueError."""
    count, end = _read_index(frame, start)
    if count > _MOST_NESTING:
        raise ValueError("the message indexes after the schema's id are damaged")
    indexes = []
    for _ in range(count):
        index, end = _read_index(frame, end)
        indexes.append(index)
    return indexes or [0], end


def _read_index(frame: bytes, start: int) -> tuple[int, int]:
    """A zigzag varint that is not negative."""
    value = 0
    for place, byte in enumerate(frame[start : start + 3]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            if value % 2:
                break
            return value // 2, start + place + 1
    raise ValueError("the message indexes after the schema's id are damaged")
