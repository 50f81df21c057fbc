"""Records as Kafka sent them. They become Python objects only if someone asks for one."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from stream_miner.columns.spans import Spans
from stream_miner.decoding.records import Record
from stream_miner.jit.dialect import Longs


class RecordColumns(NamedTuple):
    """A null is an empty span. A scanner may overwrite the byte after each value."""

    keys: Spans
    values: Spans
    timestamps: Longs
    headers: bytes  # of all records, as they were sent: enough to tell that none has some name


class PackedRecords(Sequence[Record]):
    @abstractmethod
    def columns(self) -> RecordColumns | None:
        """None if the records are damaged."""
