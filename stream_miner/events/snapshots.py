"""A key's window as stored in the snapshots topic. See docs/formats.md."""

from dataclasses import dataclass

import msgspec

from stream_miner.errors import MinerError
from stream_miner.events import segments
from stream_miner.events.parts import from_the_future
from stream_miner.events.stored_settings import decode_settings, encode_settings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import KeyState

VERSION = 1


@dataclass(frozen=True)
class Snapshot:
    state: KeyState
    settings: WindowSettings
    position: int  # the state holds all of the key's transactions before this routed offset
    revision: int = 0
    seen: float = 0.0  # the partition's caught-up clock when the key last received something
    restated: float = 0.0  # when the table was last sent whole, in seconds since the epoch
    changed: bool = False  # whether it has changed since
    release: int = 0  # the state lacks what the merge released after this, whatever its offset


class _StoredSnapshot(msgspec.Struct, omit_defaults=True):
    key: str
    position: int
    revision: int
    settings: str
    seq: int
    time: int
    min_count: int
    limited: bool
    total: int
    closed: int
    digest: int
    announced: bool
    seen: float
    restated: float
    changed: bool
    window: bytes
    waiting: bytes
    release: int = 0


_OF_STATE = ("key", "seq", "time", "min_count", "limited", "total", "closed", "digest", "announced")
_OF_SNAPSHOT = ("position", "revision", "seen", "restated", "changed", "release")
_PREFIX = bytes([VERSION])


def encode(snapshot: Snapshot) -> bytes:
    stored = _StoredSnapshot(
        **{name: getattr(snapshot.state, name) for name in _OF_STATE},
        **{name: getattr(snapshot, name) for name in _OF_SNAPSHOT},
        settings=encode_settings(snapshot.settings),
        window=segments.encode(snapshot.state.window),
        waiting=segments.encode(snapshot.state.waiting),
    )
    return _PREFIX + msgspec.msgpack.encode(stored)


def decode(value: bytes) -> Snapshot:
    """Read a value that `parts.Joiner.whole` gave."""
    if value and not value.startswith(_PREFIX):
        raise from_the_future("a snapshot", value[0])
    try:
        stored = msgspec.msgpack.decode(memoryview(value)[1:], type=_StoredSnapshot)
    except msgspec.DecodeError as error:
        raise MinerError(f"a snapshot is damaged: {error}") from None
    state = KeyState(
        **{name: getattr(stored, name) for name in _OF_STATE},
        window=segments.decode([stored.window]).baskets,
        waiting=segments.decode([stored.waiting]).baskets,
    )
    extras = {name: getattr(stored, name) for name in _OF_SNAPSHOT}
    return Snapshot(state, decode_settings(stored.settings), **extras)
