"""What the commit protocol asks of an agent's work on one partition."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from aiokafka import TopicPartition

from stream_miner.events.parts import Write
from stream_miner.kafka.runtime.backlog import Slice
from stream_miner.kafka.runtime.column_batches import ColumnBatch

Writes = dict[TopicPartition, list[Write | ColumnBatch]]


class Cut(NamedTuple):
    """The result of one round of work: output, snapshots and progress, as of one instant.

    All of `writes` is committed, or none. `committed` is called afterwards.
    """

    writes: Writes
    committed: Callable[[], None]


class Stage(Protocol):
    """An agent's work on one partition. After any error, it and its producer are replaced."""

    async def restore(self, first: int) -> int:
        """Load the state, and return the offset to go on from. `first` is the oldest there is."""

    def accepting(self) -> bool:
        """Whether the next cut may bring input."""

    def has_work(self) -> bool:
        """Whether the last cut ran out of budget, so that the next should follow at once."""

    def due(self, closing: bool) -> bool:
        """Whether there is something to commit even without input."""

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        """Work on the slice's records. Once they are read, `taken.position` is the one to store."""

    def close(self) -> None: ...
