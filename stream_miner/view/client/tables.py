"""Folds change messages into a table for each key."""

import time
from collections.abc import Iterator, Mapping

from stream_miner.events.message_schema import ChangeMessage, decode_message
from stream_miner.view.client.table import Table


class Tables(Mapping[str, Table]):
    """Give it the output topic's values in order, from any starting point.

    >>> tables = Tables()
    >>> for line in open("changes.jsonl", "rb"):
    ...     tables.fold(line)
    >>> tables["store-7"].goes_with(["bread"])

    Not for use by two threads at once.
    """

    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self._published: dict[str, float] = {}
        self._unfinished: dict[str, list[ChangeMessage]] = {}

    def __getitem__(self, key: str) -> Table:
        return self._tables[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def published(self, key: str) -> float:
        """When the key's last step was published, in seconds since the epoch."""
        return self._published[key]

    def fold(self, text: bytes, published: float | None = None) -> ChangeMessage:
        """Take one message. A step in several parts shows only once its last has come.

        `published` is its record's timestamp in seconds, and defaults to now.
        Raises InputError for anything that is not a change message.
        """
        message = decode_message(text)
        key = message.key
        parts = self._unfinished.pop(key, [])
        expected = (parts[-1].seq, parts[-1].part + 1) if parts else (message.seq, 1)
        if (message.seq, message.part) != expected:
            parts = []
            self.forget(key)
        parts.append(message)
        if message.part < message.parts:
            self._unfinished[key] = parts
        elif message.drops_key:
            self.forget(key)
        else:
            if key not in self._tables:
                self._tables[key] = Table(key)
            self._published[key] = published or time.time()
            self._tables[key].fold(parts)
        return message

    def forget(self, key: str) -> None:
        """Give up a key's table, after missing some of its messages. The next one starts anew."""
        self._unfinished.pop(key, None)
        self._published.pop(key, None)
        self._tables.pop(key, None)
