"""Prints change messages: as they are for JSON Lines, and otherwise a row for each change."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from stream_miner.cli.output import RowWriter, format_of, write_bytes
from stream_miner.errors import InputError
from stream_miner.settings.output import OutputSettings

_COLUMNS = ("key", "seq", "change", "count", "previous", "items")


class ChangeWriter:
    def __init__(self, settings: OutputSettings) -> None:
        self._rows = None if format_of(settings) == "jsonl" else RowWriter(_COLUMNS, settings)

    def write(self, messages: Sequence[bytes]) -> None:
        if messages and self._rows:
            try:
                self._rows.write(row for message in messages for row in _rows_of(message))
            except (LookupError, TypeError, AttributeError):
                raise InputError("a change lacks a list of items or a count") from None
        elif messages:
            write_bytes([b"\n".join([*messages, b""])])


def _rows_of(text: bytes) -> Iterator[tuple[Any, ...]]:
    message = msgspec.json.decode(text)
    step = message["key"], message["seq"]
    if message["reset"]:
        yield *step, "reset", None, None, ()
    for kind in ("added", "updated", "removed"):
        for change in message.get(kind, ()):
            yield *step, kind, change.get("count"), change.get("previous"), change["items"]
