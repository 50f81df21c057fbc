"""What the mine agent makes of a batch."""

from dataclasses import dataclass, field
from typing import NamedTuple

from stream_miner.events.messages import encode
from stream_miner.events.parts import Write
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.window.changes import Changes
from stream_miner.worker.dead_letters import DeadLetter


class Published(NamedTuple):
    messages: list[tuple[str, bytes]]
    added: int
    updated: int
    removed: int

    @staticmethod
    def of(changes: Changes, max_bytes: int | None) -> "Published":
        messages = encode(changes, max_bytes) if len(changes) else []
        return Published(messages, changes.added, changes.updated, changes.removed)


@dataclass
class Mined:
    """What one transaction is to hold."""

    published: list[Published] = field(default_factory=list)
    snapshots: list[Write] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    stored: int = 0
    taken: int = 0
    late: int = 0
    expired: int = 0
    size: int = 0  # bytes of restatements and snapshots

    def messages(self) -> list[tuple[str, bytes]]:
        return [message for each in self.published for message in each.messages]

    def tally(self, metrics: WorkerMetrics) -> None:
        for each in self.published:
            metrics.messages.inc(len(each.messages))
            for kind in ("added", "updated", "removed"):
                metrics.changes[kind].inc(getattr(each, kind))
        for letter in self.dead_letters:
            metrics.dropped[letter.reason].inc()
        metrics.dropped["late"].inc(self.late)
        metrics.transactions.inc(self.taken)
        metrics.snapshots.inc(self.stored)
        metrics.expired_keys.inc(self.expired)
