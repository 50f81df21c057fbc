"""The fields of a change message. The compiled writer and every reader take them from here."""

from typing import Annotated, Self

import msgspec

from stream_miner.columns.items import item_names
from stream_miner.errors import InputError
from stream_miner.settings.window import WindowSettings

LARGEST_COUNT = 2**31 - 1

_Natural = Annotated[int, msgspec.Meta(ge=0, le=LARGEST_COUNT)]
_Seq = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_NO_CHANGES = msgspec.Raw(b"[]")


class Filters(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The worker's settings that keep itemsets, or changes of count, out of its messages."""

    min_length: int = 1
    containing: tuple[str, ...] = ()
    no_updates: bool = False

    @classmethod
    def of(cls, settings: WindowSettings) -> Self:
        containing = tuple(sorted(item_names(settings.containing)))
        return cls(settings.min_length, containing, settings.no_updates)


class ItemsetChange(msgspec.Struct, omit_defaults=True, gc=False):
    items: tuple[str, ...]
    count: _Natural | None = None  # None for a removed itemset
    previous: _Natural | None = None  # None for an added one


class ChangeMessage(msgspec.Struct, omit_defaults=True, gc=False):
    """The three lists of `ItemsetChange` stay as JSON: making objects of them is slow."""

    key: str
    seq: _Seq
    time: str | None
    size: _Natural
    min_count: _Natural
    limited: bool
    total: _Natural
    reset: bool
    part: _Natural
    parts: _Natural
    begun: _Seq | None = None  # baskets so far; None if that is `seq`
    # If None, the filters of the key's last reset hold. In a reset, None means unknown.
    filters: Filters | None = None
    added: msgspec.Raw = _NO_CHANGES
    updated: msgspec.Raw = _NO_CHANGES
    removed: msgspec.Raw = _NO_CHANGES

    @property
    def drops_key(self) -> bool:
        return self.reset and self.size == 0


_decode_message = msgspec.json.Decoder(ChangeMessage).decode
_decode_changes = msgspec.json.Decoder(list[ItemsetChange]).decode


def decode_message(text: bytes) -> ChangeMessage:
    """Raises InputError unless the text is a change message.

    Escapes are normalised, so readers can compare items by their raw JSON.
    """
    try:
        if b"\\" in text and (b"\\u" in text or b"\\/" in text):
            # Only these two escapes let JSON spell one text in several ways.
            text = msgspec.json.encode(msgspec.json.decode(text))
        return _decode_message(text.decode())  # msgspec does not check the UTF-8 of raw fields
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a change message: {error}") from None


def decode_changes(changes: msgspec.Raw) -> list[ItemsetChange]:
    try:
        return _decode_changes(changes)
    except msgspec.DecodeError as error:
        raise InputError(f"not a list of changes: {error}") from None
