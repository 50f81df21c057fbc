"""Turns the changes to tables into change messages, and into rows where the app has those."""

from collections.abc import Collection
from typing import NamedTuple

import cramjam
import numpy as np

from stream_miner.errors import MinerError
from stream_miner.events.messages import encode
from stream_miner.events.rows import encode_rows
from stream_miner.events.write_columns import WriteColumns
from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes


class PublishedRows(NamedTuple):
    records: WriteColumns
    keys: list[str]  # that have taken a step, or been reset
    reset: list[str]
    unlisted: list[str]  # reset keys whose old table is unknown, so its rows got no tombstones


class Published(NamedTuple):
    """All that some steps give the outputs."""

    messages: list[tuple[str, bytes]]  # the change messages
    rows: PublishedRows | None  # None if the app has no rows topic
    size: int  # bytes of both
    added: int
    updated: int
    removed: int
    limited: set[str]  # keys whose count a limit has raised
    outgrown: list[str]  # keys with a basket that is too large to count

    @property
    def changes(self) -> int:
        return self.added + self.updated + self.removed


class OutputEncoder:
    def __init__(self, max_bytes: int, with_rows: bool = False) -> None:
        self._max_bytes, self.with_rows = max_bytes, with_rows

    def publish(
        self,
        changes: Changes,
        settings: WindowSettings,
        replaced: Changes | None = None,
        unlisted: Collection[str] = (),
    ) -> Published:
        """`replaced` lists the old tables, where a drop or a new revision resets them.

        `unlisted` are the keys whose old table is not known, or is too slow to list.
        """
        messages = encode(changes, self._max_bytes, settings) if changes else []
        size = sum([len(value) for _, value in messages])
        if size > self._max_bytes:
            self._require_room(messages, settings)
        rows = _rows(changes, replaced, unlisted) if self.with_rows else None
        size += rows.records.nbytes if rows else 0
        limited, outgrown = set(_keys_where(changes, "limited")), _keys_where(changes, "outgrown")
        counts = changes.added, changes.updated, changes.removed
        return Published(messages, rows, size, *counts, limited, outgrown)

    def _require_room(self, messages: list[tuple[str, bytes]], settings: WindowSettings) -> None:
        """An itemset cannot be split. Kafka goes by the size of a record once it is compressed."""
        record_bytes = self._max_bytes * 8 // 7  # see Deployment.value_bytes
        for key, value in messages:
            if len(value) > record_bytes and len(cramjam.zstd.compress(value)) > record_bytes:
                other_cure = ", or lower --max-items with a higher --revision" * settings.grouped
                raise MinerError(
                    f"an itemset of the key {key!r} needs a record of {len(value)} bytes. Raise "
                    f"--max-record-bytes, and the topics' max.message.bytes if need be{other_cure}"
                )


def _rows(changes: Changes, replaced: Changes | None, unlisted: Collection[str]) -> PublishedRows:
    # Where a listing is not the table that was published, it does not give the old rows either.
    mismatches = (changes if replaced is None else replaced).mismatches
    unlisted = [*unlisted, *(each.key for each in mismatches)]
    reset = _keys_where(changes, "reset")
    return PublishedRows(encode_rows(changes, replaced), changes.keys, reset, unlisted)


def _keys_where(changes: Changes, flag: str) -> list[str]:
    return [changes.keys[row] for row in np.flatnonzero(changes.reports[flag]).tolist()]
