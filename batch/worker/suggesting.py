"""A key's suggestions as records, and which of them differ from those that were published."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import msgspec

from batch.negfin.search import Progress
from batch.suggestions.catalogue import Catalogue
from batch.suggestions.table import SuggestionRow, Suggestions, suggestions_of
from stream_miner.columns.baskets import Baskets
from stream_miner.events.database_text import database_text
from stream_miner.events.parts import Headers, Write
from stream_miner.events.suggestion_records import SuggestionPlace, SuggestionsStamp

MOST_ROWS_OF_A_KEY = 2_000_000

_HASH_BYTES = 8
_NO_ROW = bytes(_HASH_BYTES)

log = logging.getLogger(__name__)


class RowHashes(dict[str, bytes]):
    """All that is remembered of a key's rows: for each item, a hash of its row at each rank."""

    def put(self, place: SuggestionPlace, value: bytes | None) -> None:
        """Follow a record of the topic."""
        start, hashes = (place.rank - 1) * _HASH_BYTES, self.pop(place.item, b"")
        before, after = hashes[:start].ljust(start, b"\0"), hashes[start + _HASH_BYTES :]
        hashes = before + (_NO_ROW if value is None else _hash(value)) + after
        while hashes.endswith(_NO_ROW):
            hashes = hashes.removesuffix(_NO_ROW)
        if hashes:
            self[place.item] = hashes

    def digest(self) -> str:
        return _hash(msgspec.msgpack.encode(sorted(self.items()))).hex()

    def tombstones(self, key: str, item: str, kept: int = 0) -> list[Write]:
        """For an item's rows after the first `kept`."""
        ranks = range(kept + 1, len(self.get(item, b"")) // _HASH_BYTES + 1)
        return [SuggestionPlace(key, item, rank).tombstone() for rank in ranks]


class SuggestionsWanted(NamedTuple):
    topic: str
    partners: int


class KeySuggestions(NamedTuple):
    """The rows stay in arrays, and only those that are to be sent are held as JSON."""

    key: str
    rows: Suggestions  # with names that a database can hold
    hashes: RowHashes
    stamp: SuggestionsStamp

    def changes(self, published: RowHashes, headers: Headers) -> Iterator[list[Write]]:
        """For each item, the records that turn its published rows into these."""
        key = database_text(self.key)
        for item, rows in groupby(self.rows, attrgetter("item")):
            old, new = published.get(item, b""), self.hashes[item]
            if old != new:
                changed = [row for row in rows if _at(old, row.rank) != _at(new, row.rank)]
                writes = [_record(row, headers) for row in changed]
                yield writes + published.tombstones(key, item, len(new) // _HASH_BYTES)
        for item in published.keys() - self.hashes.keys():
            yield published.tombstones(key, item)


def suggest_for_key(
    key: str, window: Baskets, wanted: SuggestionsWanted, progress: Progress | None
) -> KeySuggestions:
    items = max(window.names.size, 1)
    partners = min(wanted.partners, max(MOST_ROWS_OF_A_KEY // items, 1))
    if partners < min(wanted.partners, items - 1):
        log.warning("key %r has %d items, so each gets only %d partners", key, items, partners)
    unkeyed = Baskets.unkeyed(window.names, window.items, window.offsets)
    found = suggestions_of(unkeyed, partners, progress)
    names = list(map(database_text, found.catalogue.names))
    found = replace(found, catalogue=Catalogue([database_text(key)] * len(names), names))
    hashes = RowHashes()
    for item, rows in groupby(found, attrgetter("item")):
        hashes[item] = b"".join([_hash(_value(row)) for row in rows])
        if progress:
            progress(1)
    stamp = SuggestionsStamp(wanted.topic, partners, len(found), hashes.digest())
    return KeySuggestions(key, found, hashes, stamp)


def _record(row: SuggestionRow, headers: Headers) -> Write:
    return Write(SuggestionPlace(row.key, row.item, row.rank).encode(), _value(row), headers)


def _value(row: SuggestionRow) -> bytes:
    return msgspec.json.encode(row._asdict())


def _hash(value: bytes) -> bytes:
    return blake2b(value, digest_size=_HASH_BYTES).digest()


def _at(hashes: bytes, rank: int) -> bytes:
    return hashes[(rank - 1) * _HASH_BYTES : rank * _HASH_BYTES]
