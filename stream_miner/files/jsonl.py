"""A file of events: one JSON value a line, or one array of them."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import chain, repeat
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.decoding.records import Event, Record
from stream_miner.errors import InputError
from stream_miner.files.line_records import LineRecords
from stream_miner.files.notes import without_skipped
from stream_miner.files.source import Source
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.times import retimed_notice
from stream_miner.settings.files import FileSettings

_BATCH = 10_000
_WORTH_SCANNING = 1 << 18  # bytes at once. A small file is not worth compiling the scanner for
_ARRAY_OF_EVENTS = re.compile(rb"\s*\[\s*[\[{]")
_INDENTED = re.compile(rb"\s*[\[{] *[\r\n]")

_log = logging.getLogger(__name__)


class Lines(NamedTuple):
    events: Sequence[Record]
    numbers: Sequence[int]  # of their lines, or of their places in an array
    unit: str

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"


MapLines = Callable[[Mapper, Lines], Mapped]


def file_mapper(settings: FileSettings, span: timedelta | None) -> Mapper:
    return Mapper(settings, span=span, key_field="key")


def read_events(
    source: Source, settings: FileSettings, span: timedelta | None, map_lines: MapLines | None
) -> Iterator[Baskets]:
    """The events before a bad one are passed on first, so the result is the same however the
    file is cut into blocks."""
    mapper = file_mapper(settings, span)
    retimed, retimed_key = 0, ""
    for lines in event_lines(source, settings):
        mapped = map_lines(mapper, lines) if map_lines else mapper.map(lines.events)
        if mapped.retimed.any():
            retimed, retimed_key = retimed + int(mapped.retimed.sum()), mapped.retimed_key()
        for reject in mapped.rejects:
            yield mapped.baskets.take(np.flatnonzero(mapped.sources < reject.record))
            raise InputError(f"{lines.place(reject.record)}: {reject.detail}")
        yield mapped.baskets
    if retimed:
        _log.warning("%s", retimed_notice(retimed, retimed_key))


def event_lines(source: Source, settings: FileSettings) -> Iterator[Lines]:
    blocks = without_skipped(source.blocks(is_json=True), settings)
    block = next(blocks, b"")
    reads_arrays = (settings.split or settings.items or "").startswith(("@", "["))
    if _INDENTED.match(block) or (_ARRAY_OF_EVENTS.match(block) and not reads_arrays):
        block = b"".join([block, *blocks])
        if (values := _document(block, reads_arrays)) is not None:
            for start in range(0, len(values), _BATCH):
                events = list(map(Event, repeat(None), values[start : start + _BATCH]))
                yield Lines(events, range(start + 1, start + 1 + len(events)), "event")
            return
    first_line = 1
    for each in chain([block], blocks):
        lines = each.splitlines()
        numbers: Sequence[int] = range(first_line, first_line + len(lines))
        first_line += len(lines)
        if not all(map(bytes.strip, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        records = LineRecords(lines)
        yield Lines(records if len(each) >= _WORTH_SCANNING else list(records), numbers, "line")


def _document(text: bytes, reads_arrays: bool) -> list[bytes] | None:
    """The events of a text that is one JSON value, or None if it is not."""
    try:
        if _ARRAY_OF_EVENTS.match(text) and not reads_arrays:
            return list(map(bytes, msgspec.json.decode(text, type=list[msgspec.Raw])))
        return [bytes(msgspec.json.decode(text, type=msgspec.Raw))]
    except (msgspec.DecodeError, RecursionError) as error:
        if _INDENTED.match(text):
            raise InputError(f"neither one JSON value a line nor one in all: {error}") from None
        return None
