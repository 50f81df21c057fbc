"""The records of a suggestions topic. See docs/suggestions.md."""

from typing import NamedTuple

import msgspec

from stream_miner.events.parts import Headers, Stored, Write


class SuggestionPlace(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """A record's key. Its texts have been through `database_text`."""

    key: str
    item: str
    rank: int

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def tombstone(self) -> Write:
        return Write(self.encode(), None)


class SuggestionsStamp(msgspec.Struct, frozen=True):
    """Describes a key's rows in the suggestions topic. It is part of its result in APP-results."""

    topic: str
    partners: int
    rows: int
    digest: str


class RowOrigin(NamedTuple):
    """What a row's headers say."""

    app: str
    # murmur2 of the key before `database_text`. It tells which batch worker writes the row.
    key_hash: int

    def headers(self) -> Headers:
        return [("app", self.app.encode()), ("key-hash", b"%d" % self.key_hash)]


class _StampedResult(msgspec.Struct):
    suggestions: SuggestionsStamp | None = None


_places = msgspec.json.Decoder(SuggestionPlace)


def place_of(record: Stored) -> SuggestionPlace | None:
    """None if the record is not a suggestion or its tombstone."""
    try:
        return _places.decode(record.key or b"")
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def origin_of(record: Stored) -> RowOrigin | None:
    headers = dict(record.headers)
    app, key_hash = headers.get("app"), headers.get("key-hash")
    if not (app and key_hash and key_hash.isdigit()):
        return None
    return RowOrigin(app.decode(errors="replace"), int(key_hash))


def stamp_in(result: bytes) -> SuggestionsStamp | None:
    return msgspec.json.decode(result, type=_StampedResult).suggestions
