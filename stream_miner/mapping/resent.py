"""Dead letters that are sent to the input again, with their headers.

A letter for `too_many_keys` or `window_full` holds an event that was already mapped, so the
user's mapping must not be applied to it a second time.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from stream_miner.columns.labels import KnownHash
from stream_miner.decoding.json_decoder import JsonDecoder
from stream_miner.decoding.packed_records import RecordColumns
from stream_miner.decoding.records import Documents, Event, Record
from stream_miner.decoding.shape import Shape
from stream_miner.mapping.times import EPOCH
from stream_miner.rejections import AFTER_MAPPING, HEADER_PREFIX
from stream_miner.settings.mapping import MappingSettings

_REASON = HEADER_PREFIX + "reason"
_MAPPED = (HEADER_PREFIX + "mapped", b"true")  # stays when such a letter gets another reason
_MARKS = {_MAPPED, *((_REASON, reason.encode()) for reason in AFTER_MAPPING)}
_MARK_NAMES = {name for name, _ in _MARKS}
_NOTES = "reason detail topic partition offset timestamp part parts omitted mapped"
_OUR_NAMES = {HEADER_PREFIX + note for note in _NOTES.split()}
_HASH = re.compile("[0-9a-f]{32}")


def may_have_letters(columns: RecordColumns) -> bool:
    return HEADER_PREFIX.encode() in columns.headers


def find_mapped(records: Sequence[Record]) -> list[int]:
    """The indexes of the records that hold an event that was already mapped."""
    # Names first: hashing every header's value would cost more, and nearly no batch has a mark.
    headers = [record.headers for record in records]
    if not any(headers) or _MARK_NAMES.isdisjoint([name for own in headers for name, _ in own]):
        return []
    return [index for index, record in enumerate(records) if _is_mapped(record)]


def without_notes(record: Record) -> Event | None:
    """A letter without our headers, which would pile up at each try. None for other records."""
    own = [header for header in record.headers if header[0] not in _OUR_NAMES]
    if len(own) == len(record.headers):
        return None
    headers = [*own, _MAPPED] if _is_mapped(record) else own
    return Event(record.key, record.value, record.timestamp, headers, record.offset)


def _is_mapped(record: Record) -> bool:
    return not _MARKS.isdisjoint(record.headers)


def letter_settings(settings: MappingSettings) -> MappingSettings:
    """The mapping of a letter's own fields, with the user's limits."""
    paths = ("split", "where", "key", "items", "fields", "item_separator", "time", "time_format")
    flags: dict[str, Any] = dict.fromkeys(paths)
    flags |= {"basket": settings.basket and "basket", "id": settings.id and "id"}
    # The app may have lost its --id since the letter was written.
    flags |= {"delete_when": "withdraws"} if settings.id else {"where": "!withdraws"}
    return replace(settings, **flags)


class LetterDecoder(JsonDecoder):
    """Reads a time that is a number as microseconds, and a basket value or an id as its hash."""

    def narrowed(self, shape: Shape) -> None:
        return None

    def decode(self, records: Sequence[Record]) -> Documents:
        batch = super().decode(records)
        for document in batch.documents:
            if type(document) is not dict:
                continue
            for name in ("basket", "id"):
                if _HASH.fullmatch(digits := str(document.get(name))):
                    document[name] = KnownHash(low=int(digits[16:], 16), high=int(digits[:16], 16))
            if type(micros := document.get("time")) is int:
                with suppress(OverflowError):
                    document["time"] = (EPOCH + timedelta(microseconds=micros)).isoformat()
        return batch
