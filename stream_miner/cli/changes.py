"""Prints change messages: as they are for JSON Lines, and otherwise a row for each change."""

from collections.abc import Iterator, Sequence
from typing import Any

from stream_miner.cli.output import RowWriter, format_of, write_bytes
from stream_miner.events.message_schema import decode_changes, decode_message
from stream_miner.settings.output import OutputSettings

_COLUMNS = ("key", "seq", "change", "count", "previous", "items")


class ChangeWriter:
    def __init__(self, settings: OutputSettings) -> None:
        self._rows = None if format_of(settings) == "jsonl" else RowWriter(_COLUMNS, settings)

    def write(self, messages: Sequence[bytes]) -> None:
        if messages and self._rows:
            self._rows.write([row for message in messages for row in _rows_of(message)])
        elif messages:
            write_bytes([b"\n".join([*messages, b""])])


def _rows_of(text: bytes) -> Iterator[tuple[Any, ...]]:
    message = decode_message(text)
    step = message.key, message.seq
    if message.reset:
        yield *step, "reset", None, None, ()
    lists = {"added": message.added, "updated": message.updated, "removed": message.removed}
    for kind, changes in lists.items():
        for change in decode_changes(changes):
            yield *step, kind, change.count, change.previous, change.items
