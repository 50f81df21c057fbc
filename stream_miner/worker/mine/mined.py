"""What the mine agent makes of a batch, and how much one Kafka transaction has room for."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from stream_miner.events.parts import Write
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.signals.signal import Signal
from stream_miner.worker.mine.publishing import Published
from stream_miner.worker.outputs.dead_letters import DeadLetter

T = TypeVar("T")

# No further step begins past this much, in the foreground or in one turn of a slow key.
MAX_CHANGES = 100_000  # one with very long names counts as several
MAX_BYTES = 24 * 2**20

# Upkeep is snapshots, restatements and moves to a new revision. Each kind may take this much of one
# commit.
_UPKEEP_SECONDS = 0.05
_UPKEEP_BYTES = 4 * 2**20


def floods(published: Published) -> bool:
    """Whether one key's steps take most of a transaction."""
    return published.changes >= MAX_CHANGES // 2 or published.size >= MAX_BYTES // 2


@dataclass
class Mined:
    """What one Kafka transaction is to hold."""

    published: list[Published] = field(default_factory=list)
    snapshots: list[Write] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    signal_states: dict[str, bytes] = field(default_factory=dict)  # changed ones; b"" deletes
    stored: int = 0  # snapshots
    taken: int = 0  # baskets, as are the next two
    late: int = 0
    retimed: int = 0
    expired: int = 0  # keys
    forgotten: int = 0  # keys that `stream-miner forget` asked for
    size: int = 0  # bytes of messages and snapshots

    def add(self, published: Published) -> None:
        self.published.append(published)
        self.size += published.size

    def within_upkeep_budget(self, jobs: Iterable[T]) -> Iterator[T]:
        """At least one of the jobs, and more while there is time and room."""
        deadline, limit = time.monotonic() + _UPKEEP_SECONDS, self.size + _UPKEEP_BYTES
        for job in jobs:
            yield job
            if time.monotonic() > deadline or self.size > limit:
                return

    def messages(self) -> list[tuple[str, bytes]]:
        """The change messages."""
        return [message for each in self.published for message in each.messages]

    def dropped(self) -> Counter[str]:
        """The events that no window took, by reason."""
        return Counter(letter.reason for letter in self.dead_letters) + Counter(late=self.late)

    def tally(self, metrics: WorkerMetrics) -> None:
        for each in self.published:
            metrics.messages.inc(len(each.messages))
            metrics.changes["added"].inc(each.added)
            metrics.changes["updated"].inc(each.updated)
            metrics.changes["removed"].inc(each.removed)
        for reason, count in self.dropped().items():
            metrics.dropped[reason].inc(count)
        metrics.retimed.inc(self.retimed)
        metrics.transactions.inc(self.taken)
        metrics.snapshots.inc(self.stored)
        metrics.expired_keys.inc(self.expired)
