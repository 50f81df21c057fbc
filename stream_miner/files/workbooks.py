"""A workbook's sheets, each as the CSV that a spreadsheet would save, so that they read alike."""

import re
from collections.abc import Iterator
from io import BytesIO
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import fastexcel
import polars as pl

from stream_miner.errors import InputError
from stream_miner.files.csv_rows import SAMPLE
from stream_miner.files.source import Source
from stream_miner.settings.files import FileSettings

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,10})"')
_BYTES_A_CELL = 32  # for every cell up to the last, since the library keeps the empty ones too
# A spreadsheet keeps a time of day as a time on its day zero, and a date as a midnight.
_DAY_ZERO = r"^(1899-12-3[01]|1904-01-01) "
_MIDNIGHT = " 00:00:00"


def read_sheets(source: Source, settings: FileSettings) -> Iterator[tuple[str, bytes, str | None]]:
    """Each chosen sheet's name, its text, and its delimiter unless it has one column only."""
    data = source.read_bytes()
    try:
        if data.startswith(b"PK"):
            _require_room(source, ZipFile(BytesIO(data)))
        sheets = _chosen(fastexcel.read_excel(data), settings)
        while sheets:
            name, frame = sheets[0].name, sheets.pop(0).to_polars()
            text = BytesIO()
            pl.DataFrame(map(_plain_times, frame)).write_csv(text, include_header=False)
            yield name, text.getvalue(), "," if frame.width > 1 else None
    except (fastexcel.FastExcelError, BadZipFile, ZlibError, EOFError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the workbook is damaged, or has a password: {cause}") from None


def _require_room(source: Source, archive: ZipFile) -> None:
    """Before the library reads it, because that ends the process when it runs out of memory."""
    source.allowance.require(sum(part.file_size for part in archive.filelist))
    for part in archive.filelist:
        head = archive.open(part).read(4096) if "worksheets/" in part.filename else b""
        if last := _DIMENSION.search(head):
            letters, rows = last[1], int(last[2])
            columns = sum((letter - ord("@")) * 26**n for n, letter in enumerate(letters[::-1]))
            try:
                source.allowance.require(rows * columns * _BYTES_A_CELL)
            except InputError:
                raise InputError(
                    f"a sheet reaches to the cell {letters.decode()}{rows}, and is nearly empty: "
                    "delete the rows and columns past the data, or save it as CSV"
                ) from None


def _chosen(book: fastexcel.ExcelReader, settings: FileSettings) -> list[fastexcel.ExcelSheet]:
    def load(name: str) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names = {name.casefold(): name for name in book.sheet_names}
    for name in map(str, settings.sheet):
        if name.casefold() not in names:
            listing = ", ".join(map(repr, book.sheet_names))
            raise InputError(f"--sheet: there is no sheet {name!r} among {listing}")
    if settings.sheet:
        return [load(names[str(name).casefold()]) for name in settings.sheet]
    sheets = [
        each for each in map(load, names.values()) if each.width and each.visible == "visible"
    ]
    if len(sheets) > 1 and settings.named_columns:
        sheets = [each for each in sheets if _has_columns(each, settings.named_columns)] or sheets
    if len(sheets) > 1:
        choices = " or ".join(f"--sheet {each.name!r}" for each in sheets)
        raise InputError(f"it has several sheets: give {choices}. Repeat --sheet to join them")
    return sheets


def _has_columns(sheet: fastexcel.ExcelSheet, wanted: set[str]) -> bool:
    rows = sheet.to_polars().head(SAMPLE).iter_rows()
    return any(wanted <= {cell.strip().casefold() for cell in row if cell} for row in rows)


def _plain_times(column: pl.Series) -> pl.Series:
    if not column.drop_nulls().head(1000).str.contains(r"^\d{4}-\d\d-\d\d \d").any():
        return column
    column = column.str.replace(_DAY_ZERO, "")
    has_hours = column.str.contains(r" \d\d:\d\d:\d\d") & ~column.str.ends_with(_MIDNIGHT)
    return column if has_hours.any() else column.str.strip_suffix(_MIDNIGHT)
