"""Reads files in any layout. Each reader is imported when it is needed, since Polars alone takes
longer to import than a small file takes to read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import timedelta
from io import BufferedReader, BytesIO
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.files.formats import format_of
from stream_miner.files.options import TABLE_OPTIONS, TEXT_OPTIONS, no_effect, refuse_columns
from stream_miner.files.source import Allowance, Source, naming
from stream_miner.files.unpacking import is_archive, is_workbook, open_sources
from stream_miner.files.whole_baskets import joined
from stream_miner.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_miner.files.jsonl import MapLines
    from stream_miner.files.tables.table import InputTable

_COLUMNAR = (b"PAR1", b"ARROW1\0", b"FEA1", b"\xff\xff\xff\xff")


class Chunk(NamedTuple):
    baskets: Baskets
    made_of: Literal["events", "lines", "table"]


@dataclass
class Reader:
    """For one use. Tables are joined and come last, since a basket's rows may be in several."""

    settings: FileSettings
    span: timedelta | None = None
    progress: Callable[[float], None] | None = None  # is told the share that has been read
    map_lines: "MapLines | None" = None
    _tables: "list[tuple[str, InputTable]]" = field(default_factory=list)

    def chunks(self, paths: str | Sequence[str]) -> Iterator[Chunk]:
        paths = [paths] if isinstance(paths, str) else paths
        with closing(open_sources(paths, self.settings, self.progress)) as sources:
            for source in sources:
                yield from self._read(source)
        if self._tables:
            from stream_miner.files.tables.joining import join_tables
            from stream_miner.files.tables.layouts import read_table

            with naming(self._tables[0][0] if len(self._tables) == 1 else ", ".join(paths[:3])):
                table, self._tables = join_tables(self._tables), []
                baskets = read_table(table, self.settings, self.span)
            yield Chunk(baskets, "table")

    def _read(self, source: Source) -> Iterator[Chunk]:
        settings = self.settings
        with naming(source.name):
            if is_archive(source):
                raise InputError("an archive within an archive is not read: unpack the outer one")
            if is_workbook(source):
                yield from self._read_workbook(source)
                return
            no_effect(settings, "a file that is no workbook", "sheet")
            if source.first_bytes.startswith(_COLUMNAR):
                from stream_miner.files.tables.parsing import columnar_table

                no_effect(settings, "Parquet and Arrow", *TEXT_OPTIONS)
                self._keep(source, columnar_table(source.read_bytes()))
            elif (kind := format_of(source, settings)) == "events":
                from stream_miner.files.jsonl import read_events

                no_effect(settings, "events", "no_header", "delimiter", *TABLE_OPTIONS)
                for baskets in read_events(source, settings, self.span, self.map_lines):
                    yield Chunk(baskets, "events")
            elif kind == "lines":
                from stream_miner.files.lines import read_lines

                refuse_columns(settings, "a file with one basket a line", self.span)
                no_effect(settings, "--layout lines", "delimiter")
                yield from (Chunk(baskets, "lines") for baskets in read_lines(source, settings))
            else:
                yield from self._read_rows(source, settings, is_txt=kind == "text")

    def _read_workbook(self, book: Source) -> Iterator[Chunk]:
        from stream_miner.files.workbooks import read_sheets

        if self.settings.layout == "events":
            raise InputError("--layout events does not apply to a workbook")
        no_effect(self.settings, "a workbook", "delimiter", "encoding")
        for name, text, delimiter in read_sheets(book, self.settings):
            raw = cast(BufferedReader, BufferedReader(BytesIO(text)))
            sheet = Source(f"{book.name}, sheet {name!r}", raw, Allowance(len(text)))
            yield from self._read_rows(sheet, replace(self.settings, delimiter=delimiter))

    def _read_rows(
        self, source: Source, settings: FileSettings, is_txt: bool = False
    ) -> Iterator[Chunk]:
        from stream_miner.files.delimited import read_delimited

        for part in read_delimited(source, settings, self.span, is_txt):
            if isinstance(part, Baskets):
                yield Chunk(part, "lines")
            else:
                self._keep(source, part)

    def _keep(self, source: Source, table: "InputTable") -> None:
        self._tables.append((source.name, table.with_constants(source.folder_columns)))


def read_file(
    paths: str | Sequence[str], settings: FileSettings, *, span: timedelta | None = None
) -> Iterator[Baskets]:
    """The files' baskets, in chunks that are never empty. The path `-` is standard input.

    Lines and events are passed on as they arrive, with labels if they are parts of baskets. A time
    window's `span` requires a time of each.
    """
    return filter(None, (each.baskets for each in Reader(settings, span).chunks(paths)))


def read_all(
    paths: str | Sequence[str], settings: FileSettings, *, span: timedelta | None = None
) -> Baskets:
    """The files' whole baskets, as they stand after the last event."""
    return joined(read_file(paths, settings, span=span), settings)
