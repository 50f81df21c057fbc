"""Reads a file in any layout. Every command that takes a file comes through here."""

import logging
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import PurePath

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import pack
from stream_miner.errors import InputError
from stream_miner.files.options import refuse_columns
from stream_miner.files.source import Source, open_source
from stream_miner.files.whole_baskets import whole_baskets
from stream_miner.settings.files import FileSettings

_LAYOUTS = {
    **dict.fromkeys((".dat", ".txt"), "lines"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "events"),
}
_TABLES = (".csv", ".tsv", ".tab", ".psv", ".parquet", ".pq")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")

_log = logging.getLogger(__name__)


def read_file(
    path: str,
    settings: FileSettings,
    *,
    span: timedelta | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Baskets]:
    """A file's baskets, in chunks that are never empty. The path `-` is standard input.

    Lines and events are passed on as they arrive, with labels if they are parts of baskets. A time
    window's `span` requires a time of each, and `progress` is told the share that has been read.
    """
    with open_source(path, settings.encoding, progress) as source:
        yield from read_source(source, layout_of(path, source, settings), settings, span)


def read_source(
    source: Source, layout: str | None, settings: FileSettings, span: timedelta | None
) -> Iterator[Baskets]:
    baskets = items = 0
    for chunk in filter(None, _chunks(source, layout, settings, span)):
        baskets, items = baskets + len(chunk), items + len(chunk.items)
        yield chunk
    if baskets and not items and settings.items:
        _log.warning("Every basket is empty: --items finds nothing in them.")


def read_all(
    path: str,
    settings: FileSettings,
    *,
    span: timedelta | None = None,
    progress: Callable[[float], None] | None = None,
) -> Baskets:
    """A file's whole baskets, as they stand after its last event."""
    chunks = list(read_file(path, settings, span=span, progress=progress))
    return whole_baskets(Baskets.concat(chunks), settings) if chunks else pack([], settings).baskets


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
    source: Source, layout: str | None, settings: FileSettings, span: timedelta | None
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

        yield from read_events(source, settings, span)
    else:
        from stream_miner.files.delimited import read_delimited

        yield from read_delimited(source.read_text(), settings, span)
