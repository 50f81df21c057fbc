"""Stores values of any size on a compacted topic, each as one or more records called parts.

A reader accepts a value only when it has all the parts of one write.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from stream_miner.errors import MinerError

VERSION = b"1"

Headers = Sequence[tuple[str, bytes]]


class Write(NamedTuple):
    """A record to send. Without a value it is a tombstone."""

    key: bytes | None
    value: bytes | None
    headers: Headers = ()


class Stored(Protocol):
    """A record that was read."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


def from_the_future(what: str, version: object) -> MinerError:
    return MinerError(
        f"{what} has format {version}, which this release cannot read: upgrade stream-miner"
    )


def count_parts(size: int, max_bytes: int) -> int:
    return max(1, -(-size // max_bytes))


def split(name: str, value: bytes, position: int, max_bytes: int, previous: int = 0) -> list[Write]:
    """The records that store a value. Send them to one partition, in one transaction.

    `previous` is how many parts the name's last value took. Any surplus ones get tombstones.
    """
    parts = count_parts(len(value), max_bytes)
    headers = [*_shared_headers(position, parts), _checksum(value)]
    writes = [
        Write(_key(name, index), value[index * max_bytes : (index + 1) * max_bytes], headers)
        for index in range(parts)
    ]
    return writes + tombstones(name, previous, parts)


class Replacement(NamedTuple):
    writes: list[Write]
    parts: int  # pass this as `previous` when the value is next replaced


def replace(name: str, value: bytes, position: int, max_bytes: int, previous: int) -> Replacement:
    """What `split` gives, with the number of parts that the value now takes."""
    writes = split(name, value, position, max_bytes, previous)
    return Replacement(writes, count_parts(len(value), max_bytes))


def replace_all(
    names: list[str], values: list[bytes], position: int, max_bytes: int, previous: list[int]
) -> tuple[list[Write], list[int]]:
    """As `replace`, for many values. Returns all the writes, and each value's number of parts."""
    writes, counts, shared = [], [1] * len(names), _shared_headers(position, 1)
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        if len(value) <= max_bytes and previous[row] <= 1:
            writes.append(Write(_key(name, 0), value, [*shared, _checksum(value)]))
        else:
            own, counts[row] = replace(name, value, position, max_bytes, previous[row])
            writes += own
    return writes, counts


def tombstones(name: str, parts: int, keep: int = 0) -> list[Write]:
    return [Write(_key(name, index), None) for index in range(keep, parts)]


def _key(name: str, index: int) -> bytes:
    return f"{index + 1}:{name}".encode()


def _shared_headers(position: int, parts: int) -> Headers:
    return ("version", VERSION), ("position", b"%d" % position), ("parts", b"%d" % parts)


def _checksum(value: bytes) -> tuple[str, bytes]:
    return "checksum", b"%08x" % zlib.crc32(value)


def whole_in_one(record: Stored) -> str | None:
    """The record's name if it holds a whole and sound value, which then needs no `Joiner`."""
    key, value, headers = record.key, record.value, record.headers
    if not (key and value and key.startswith(b"1:") and ("parts", b"1") in headers):
        return None
    is_sound = ("version", VERSION) in headers and _checksum(value) in headers
    return key[2:].decode(errors="replace") if is_sound else None


class Joiner:
    """Joins parts into values. It keeps the newest record of each part, as compaction would."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[int, tuple[dict[str, bytes], bytes]]] = {}

    def add(self, record: Stored) -> str:
        """Take a partition's next record, and return the name that it belongs to."""
        number, colon, name = (record.key or b"").decode(errors="replace").partition(":")
        headers = dict(record.headers)
        if not colon or not number.isdecimal() or (record.value and "version" not in headers):
            raise MinerError("a record in one of the app's topics was not written by stream-miner")
        parts = self._parts.setdefault(name, {})
        if record.value is None:
            parts.pop(int(number) - 1, None)
        elif headers["version"] != VERSION:
            raise from_the_future(f"the record of {name!r}", headers["version"].decode())
        else:
            parts[int(number) - 1] = headers, record.value
        if not parts:
            del self._parts[name]
        return name

    def __contains__(self, name: str) -> bool:
        return name in self._parts

    def names(self) -> list[str]:
        """The names that have any part, whole or not."""
        return list(self._parts)

    def parts(self, name: str) -> int:
        """How many parts a later write or deletion of this name has to cover."""
        return max(self._parts.get(name, ()), default=-1) + 1

    def whole(self, name: str) -> bytes | None:
        """The value, or None if it is deleted, or its parts do not all come from one write."""
        parts = self._parts.get(name, {})
        if 0 not in parts:
            return None
        headers = parts[0][0]
        indexes = range(int(headers["parts"]))
        if any(index not in parts or parts[index][0] != headers for index in indexes):
            return None
        value = b"".join(parts[index][1] for index in indexes)
        return value if _checksum(value) in headers.items() else None

    def copy(self) -> "Joiner":
        twin = Joiner()
        twin._parts = {name: dict(parts) for name, parts in self._parts.items()}
        return twin

    def forget(self, name: str) -> None:
        self._parts.pop(name, None)
