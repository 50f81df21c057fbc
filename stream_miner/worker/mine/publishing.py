"""Outputs: each turns the changes to tables into the messages of one topic.

To add one, write a class like `ChangeMessages` and give it to the `Miner`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cramjam
import numpy as np

from stream_miner.errors import MinerError
from stream_miner.events.messages import encode
from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes
from stream_miner.worker.deployment import Deployment

Message = tuple[str, bytes | None]  # a record's key, and its value or None for a tombstone


class Destination(NamedTuple):
    topic: str
    partitions: int  # a message's partition follows from its key


class Output(Protocol):
    """Several threads may call it at once, for different keys."""

    @property
    def needs_replaced(self) -> bool:
        """Whether a key that is dropped is worth a search, to list the rows that it had."""

    def destination(self, app: Deployment) -> Destination: ...

    def messages(
        self, changes: Changes, settings: WindowSettings, replaced: Changes | None
    ) -> Sequence[Message]:
        """`replaced` lists the old tables, where a drop or a new revision resets them.

        It lacks a table that is too slow to list, or whose rows are not known after an upgrade.
        """


@dataclass(frozen=True)
class ChangeMessages:
    """The output that every app has. See docs/messages.md."""

    max_bytes: int
    needs_replaced = False  # a reader empties its table at a reset

    @staticmethod
    def destination(app: Deployment) -> Destination:
        return Destination(app.config.output, app.config.output_partitions)

    def messages(
        self, changes: Changes, settings: WindowSettings, replaced: Changes | None
    ) -> list[tuple[str, bytes]]:
        return encode(changes, self.max_bytes, settings)


class Published(NamedTuple):
    """All that some steps give the outputs."""

    messages: list[tuple[str, bytes]]  # the change messages
    others: list[tuple[Output, Sequence[Message]]]
    size: int  # bytes of both
    added: int
    updated: int
    removed: int
    limited: set[str]  # keys whose count a limit has raised

    @property
    def changes(self) -> int:
        return self.added + self.updated + self.removed


class OutputEncoder:
    def __init__(self, max_bytes: int, others: Sequence[Output] = ()) -> None:
        self._change_messages, self._others = ChangeMessages(max_bytes), others
        self.needs_replaced = any(output.needs_replaced for output in others)

    def publish(
        self, changes: Changes, settings: WindowSettings, replaced: Changes | None = None
    ) -> Published:
        messages = self._change_messages.messages(changes, settings, replaced) if changes else []
        others = [(output, output.messages(changes, settings, replaced)) for output in self._others]
        size = sum([len(value) for _, value in messages])
        if size > self._change_messages.max_bytes:
            self._require_room(messages, settings)
        size += sum(len(key) + len(value or b"") for _, each in others for key, value in each)
        limited = {changes.keys[row] for row in np.flatnonzero(changes.reports["limited"]).tolist()}
        return Published(
            messages, others, size, changes.added, changes.updated, changes.removed, limited
        )

    def _require_room(self, messages: list[tuple[str, bytes]], settings: WindowSettings) -> None:
        """An itemset cannot be split. Kafka goes by the size of a record once it is compressed."""
        record_bytes = self._change_messages.max_bytes * 8 // 7  # see Deployment.value_bytes
        for key, value in messages:
            if len(value) > record_bytes and len(cramjam.zstd.compress(value)) > record_bytes:
                other_cure = ", or lower --max-items with a higher --revision" * settings.grouped
                raise MinerError(
                    f"an itemset of the key {key!r} needs a record of {len(value)} bytes. Raise "
                    f"--max-record-bytes, and the topics' max.message.bytes if need be{other_cure}"
                )
