"""A batch of records on its way through a mapping."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.rejections import Reason

NO_TIMESTAMP = -1  # as in Kafka


class Record(Protocol):
    """What a mapping reads of a Kafka record. The timestamp is in milliseconds."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def headers(self) -> Sequence[tuple[str, Any]]: ...  # values are bytes or None
    @property
    def offset(self) -> int: ...


class Event(msgspec.Struct, frozen=True, gc=False):
    """A record that is made here: a line of a file, or a changed copy of one from Kafka."""

    key: bytes | None
    value: bytes | None
    timestamp: int = NO_TIMESTAMP
    headers: Sequence[tuple[str, Any]] = ()
    offset: int = -1


class Reject(NamedTuple):
    record: int  # its index in the batch
    reason: Reason
    detail: str


@dataclass(slots=True)
class Documents:
    """Decoded events, each beside its record. Splitting makes several events of one record."""

    documents: list[Any]
    records: Sequence[Record]
    sources: Longs  # the index of each event's record
    rejects: dict[int, Reject]  # by that index

    def reject(self, event: int, reason: Reason, detail: str) -> None:
        """Reject an event's whole record. The first reason stands."""
        index = int(self.sources[event])
        self.rejects.setdefault(index, Reject(index, reason, detail[:300]))

    def take(self, events: list[int], documents: list[Any] | None = None) -> "Documents":
        if documents is None:
            documents = [self.documents[event] for event in events]
        records = [self.records[event] for event in events]
        return Documents(documents, records, self.sources[np.array(events, np.int64)], self.rejects)

    def subset(self, chosen: Flags) -> "Documents":
        if chosen.all():
            return self
        flags = chosen.tobytes()
        documents, records = (
            list(compress(each, flags)) for each in (self.documents, self.records)
        )
        return Documents(documents, records, self.sources[chosen], self.rejects)

    def timestamps(self) -> Longs:
        records = self.records
        return np.fromiter([record.timestamp for record in records], np.int64, len(records))

    def record_keys(self) -> tuple[list[Any], Ints]:
        """The distinct keys, and each event's number among them."""
        return numbered([record.key for record in self.records])


def numbered(values: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The distinct values, and each value's number among them."""
    distinct: defaultdict[Any, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(distinct.__getitem__, values), np.int32, len(values))
    return list(distinct), numbers
