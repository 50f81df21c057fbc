"""A sample of the input, mapped. Unlike other readers, this one goes on past a bad event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.decoding.records import Record
from stream_miner.files.jsonl import event_lines, file_mapper
from stream_miner.files.reading import layout_of, read_source
from stream_miner.files.source import Source, open_source
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.proposals import Proposer
from stream_miner.settings.files import FileSettings

_EVENTS_TO_PROPOSE_FROM = 10_000


@dataclass
class Rejected:
    """The records that were rejected for one reason, and the first of them."""

    reason: str
    place: str
    detail: str
    value: bytes
    count: int = 0


@dataclass
class Sample:
    chunks: list[Baskets] = field(default_factory=list)
    records: int = 0  # of events; a table's rows are not counted
    filtered: int = 0
    skipped: int = 0
    tombstones: int = 0
    retimed: int = 0
    retimed_key: str = ""
    rejected: dict[str, Rejected] = field(default_factory=dict)
    proposer: Proposer = field(default_factory=lambda: Proposer(_EVENTS_TO_PROPOSE_FROM))

    def add(self, mapper: Mapper, records: Sequence[Record], place: Callable[[int], str]) -> None:
        mapped = mapper.map(records)
        self.proposer.look_at(mapper, records, mapped)
        self.chunks.append(mapped.baskets)
        self.records += len(records)
        self.filtered += mapped.filtered
        self.skipped += mapped.skipped
        self.tombstones += mapped.tombstones
        if mapped.retimed.any():
            self.retimed += int(mapped.retimed.sum())
            self.retimed_key = mapped.retimed_key()
        for index, reason, detail in mapped.rejects:
            if reason not in self.rejected:
                value = records[index].value or b""
                self.rejected[reason] = Rejected(reason, place(index), detail, value)
            self.rejected[reason].count += 1


def sample_file(path: str, settings: FileSettings, span: timedelta | None, size: int) -> Sample:
    sample = Sample()
    with open_source(path, settings.encoding) as source:
        layout = layout_of(path, source, settings)
        if layout == "events":
            return _sample_events(source, settings, span, size)
        for chunk in read_source(source, layout, settings, span):
            is_table = not sample.chunks and layout not in ("lines", "baskets")
            first = np.arange(min(size, len(chunk)))
            sample.chunks.append(chunk if is_table else chunk.take(first))
            size -= len(chunk)
            if size <= 0:
                break
    return sample


def _sample_events(
    source: Source, settings: FileSettings, span: timedelta | None, size: int
) -> Sample:
    sample, mapper = Sample(), file_mapper(settings, span)
    for lines in event_lines(source, settings):
        sample.add(mapper, lines.events[: size - sample.records], lines.place)
        if sample.records >= size:
            break
    return sample
