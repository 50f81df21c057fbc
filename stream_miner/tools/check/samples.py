"""The first baskets of the input, and what became of the events that they were made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.files.reading import Chunk, Reader
from stream_miner.files.whole_baskets import joined
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import MappingSettings

if TYPE_CHECKING:  # only events need the mapping, which takes a while to import
    from stream_miner.decoding.records import Record
    from stream_miner.files.jsonl import Lines
    from stream_miner.mapping.mapped import Mapped
    from stream_miner.mapping.mapper import Mapper
    from stream_miner.mapping.proposals import Proposer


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
    room: int = 0  # how many more of a file's lines to keep
    events_to_propose_from: int = 10_000
    chunks: list[Baskets] = field(default_factory=list)
    records: int = 0  # of events; a table's rows are not counted
    filtered: int = 0
    skipped: int = 0
    tombstones: int = 0
    retimed: int = 0
    retimed_key: str = ""
    rejected: dict[str, Rejected] = field(default_factory=dict)
    proposer: "Proposer | None" = None

    def add(
        self, mapper: "Mapper", records: Sequence["Record"], place: Callable[[int], str]
    ) -> "Mapped":
        from stream_miner.mapping.proposals import Proposer

        mapped = mapper.map(records)
        self.proposer = self.proposer or Proposer(self.events_to_propose_from)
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
        return mapped

    def map_past_rejects(self, mapper: "Mapper", lines: "Lines") -> "Mapped":
        """For `check`, which counts bad events and reads no further than its sample."""
        mapped = self._add_lines(mapper, lines)
        return mapped._replace(rejects=[], retimed=np.zeros_like(mapped.retimed))

    def map_and_keep(self, mapper: "Mapper", lines: "Lines") -> "Mapped":
        """Map all of the lines, and keep those that there is room for."""
        room, indexes = self.room, np.arange(len(lines.events))
        if not room:
            return mapper.map(lines.events)
        first = self._add_lines(mapper, lines)
        self.retimed = 0  # the reader tells of these at the end, with the whole file's count
        if room >= len(indexes):
            return first
        rest = mapper.map(lines.events[room:])
        return first.concat([(first, indexes[:room]), (rest, indexes[room:])])

    def take(self, chunk: Chunk) -> None:
        """Keep a table whole, or the lines that fit. Events were kept when they were mapped."""
        baskets = chunk.baskets
        if chunk.made_of == "lines" and len(baskets) > self.room:
            baskets = _first(baskets, self.room)
        if chunk.made_of != "events":
            self.chunks.append(baskets)
            self.room = max(0, self.room - len(baskets))

    def whole_baskets(self, settings: MappingSettings) -> Baskets:
        return joined(self.chunks, settings)

    def _add_lines(self, mapper: "Mapper", lines: "Lines") -> "Mapped":
        events = lines.events[: self.room]
        self.room -= len(events)
        return self.add(mapper, events, lines.place)


def _first(lines: Baskets, count: int) -> Baskets:
    """Unlike `Baskets.take`, this keeps the item numbers, so chunks are still quick to join."""
    return Baskets.unkeyed(
        lines.names, lines.items[: lines.offsets[count]], lines.offsets[: count + 1]
    )


def sample_files(
    paths: Sequence[str], settings: FileSettings, span: timedelta | None, size: int
) -> Sample:
    sample = Sample(room=size)
    for chunk in Reader(settings, span, map_lines=sample.map_past_rejects).chunks(paths):
        sample.take(chunk)
        if not sample.room:
            break
    return sample
