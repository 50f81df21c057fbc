"""The records of the progress topic: an app's terms, and how far each partition has come."""

from typing import TypeVar

import msgspec

from stream_miner.errors import MinerError
from stream_miner.events.parts import from_the_future
from stream_miner.events.stored_settings import decode_settings
from stream_miner.settings.window import WindowSettings

VERSION = 1


class _Versioned(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION


class Revision(msgspec.Struct, frozen=True):
    """Window settings, numbered by --revision. The highest number holds."""

    number: int
    settings: str

    @property
    def window(self) -> WindowSettings:
        return decode_settings(self.settings)


class AppConfig(_Versioned, frozen=True):
    """What all workers of an app must agree on. Partitions added later are not used."""

    input: str
    output: str
    routed_partitions: int
    progress_partitions: int
    output_partitions: int
    revision: Revision


class RouteProgress(_Versioned, frozen=True):
    position: int
    bad_run: int  # bad events in a row just before the position


class MineProgress(_Versioned, frozen=True):
    position: int
    floor: int  # the oldest offset that some key's snapshot does not cover
    keys: int  # each has a snapshot
    behind: dict[str, int]  # keys with steps still to publish, and the seq published
    clock: float  # seconds for which the partition has been caught up
    revision: Revision


R = TypeVar("R", AppConfig, RouteProgress, MineProgress)


def encode(record: AppConfig | RouteProgress | MineProgress) -> bytes:
    return msgspec.json.encode(record)


def decode(value: bytes, kind: type[R]) -> R:
    try:
        version = msgspec.json.decode(value, type=_Versioned).version
        if version != VERSION:
            raise from_the_future("a progress record", version)
        return msgspec.json.decode(value, type=kind)
    except msgspec.DecodeError as error:
        raise MinerError(f"a progress record is damaged: {error}") from None
