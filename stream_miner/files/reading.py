"""Reads a file in any layout. Every command that takes a file comes through here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.files.options import refuse_columns
from stream_miner.files.source import Source, open_source
from stream_miner.files.whole_baskets import joined
from stream_miner.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_miner.files.jsonl import MapLines

_LAYOUTS = {
    **dict.fromkeys((".dat", ".txt"), "lines"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "events"),
}
_TABLES = (".csv", ".tsv", ".tab", ".psv", ".parquet", ".pq")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class Chunk(NamedTuple):
    baskets: Baskets
    layout: str  # events, lines or table; a table comes whole


@dataclass
class Reader:
    settings: FileSettings
    span: timedelta | None = None
    progress: Callable[[float], None] | None = None
    map_lines: "MapLines | None" = None

    def chunks(self, paths: str | Sequence[str]) -> Iterator[Chunk]:
        for path in [paths] if isinstance(paths, str) else paths:
            with open_source(path, self.settings.encoding, self.progress) as source:
                layout = layout_of(path, source, self.settings)
                kind = {"events": "events", "lines": "lines", "baskets": "lines"}.get(str(layout))
                for baskets in _chunks(source, layout, self.settings, self.span, self.map_lines):
                    yield Chunk(baskets, kind or "table")


def read_file(
    paths: str | Sequence[str],
    settings: FileSettings,
    *,
    span: timedelta | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Baskets]:
    """The files' baskets, in chunks that are never empty. The path `-` is standard input.

    Lines and events are passed on as they arrive, with labels if they are parts of baskets. A time
    window's `span` requires a time of each, and `progress` is told the share that has been read.
    """
    return filter(None, (each.baskets for each in Reader(settings, span, progress).chunks(paths)))


def read_all(
    paths: str | Sequence[str],
    settings: FileSettings,
    *,
    span: timedelta | None = None,
    progress: Callable[[float], None] | None = None,
) -> Baskets:
    """The files' whole baskets, as they stand after the last event."""
    return joined(read_file(paths, settings, span=span, progress=progress), settings)


def layout_of(path: str, source: Source, settings: FileSettings) -> str | None:
    """The layout that the options or the name give; None for a table whose cells must tell."""
    if settings.layout:
        return settings.layout
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    named = "events" if path == "-" else _LAYOUTS.get(suffix)
    groups_rows = settings.basket or settings.grouped_by_time  # or events, if that is what it holds
    if groups_rows and suffix not in _TABLES and source.looks_like_json():
        return "events"
    has_columns = groups_rows or settings.delimiter or settings.no_header
    if suffix in _TABLES or (has_columns and (named != "events" or path == "-")):
        return None
    if named == "lines" and settings.fields:
        return None
    return named or "unknown"


def _chunks(
    source: Source,
    layout: str | None,
    settings: FileSettings,
    span: timedelta | None,
    map_lines: "MapLines | None",
) -> Iterator[Baskets]:
    # Each reader is imported when it is needed: Polars alone takes longer than a small file.
    if source.starts_with(b"PAR1"):
        from stream_miner.files.tables.layouts import read_table
        from stream_miner.files.tables.sources import parquet_table

        yield read_table(parquet_table(source.read_bytes()), settings, span)
    elif source.starts_with(*_ARCHIVES):
        raise InputError("this is a workbook or an archive: save it as CSV, or compress with gzip")
    elif layout == "unknown":
        raise InputError(
            "the name does not tell the layout: end it in .csv, .jsonl, .dat or .parquet, "
            "or give --layout"
        )
    elif layout == "lines":
        from stream_miner.files.lines import read_lines

        refuse_columns(settings, "a file with one basket a line", span)
        yield from read_lines(source, settings)
    elif layout == "events":
        from stream_miner.files.jsonl import read_events

        yield from read_events(source, settings, span, map_lines)
    else:
        from stream_miner.files.delimited import read_delimited

        yield from read_delimited(source.read_text(), settings, span)
