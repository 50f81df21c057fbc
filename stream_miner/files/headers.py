"""Whether a CSV has a header, and on which row."""

import re

from stream_miner.files.csv_rows import Row
from stream_miner.settings.files import FileSettings

LETTER = re.compile(r"[^\W\d]")
NUMBER = re.compile(r"\s*[-+]?\d[-\d.,:/ ]*")  # or a date


def find_header(sample: list[Row], settings: FileSettings) -> int:
    """Which row is the header. Reports put titles and dates above it."""
    if settings.skip_lines or settings.no_header:
        return 0
    wanted = settings.named_columns
    for index, row in enumerate(sample):
        if wanted and wanted <= {cell.strip().casefold() for cell in row.cells}:
            return index
    if sum(not cell.strip() for cell in sample[0].cells) == 1 and _is_over_index(sample):
        return 0
    # The first cell is not counted, since an index column has no name.
    filled = [sum(map(bool, map(str.strip, row.cells[1:]))) for row in sample]
    usual = sorted(filled)[(len(filled) - 1) // 2]
    first_full = next(index for index, count in enumerate(filled) if count >= usual)
    # A first row with a name or two missing is still the header.
    return 0 if filled[0] > usual / 2 and len(sample[0].cells) > usual else first_full


def _is_over_index(sample: list[Row]) -> bool:
    """Whether the first row's empty cell is above the rows' numbers."""
    index = [cell.strip() for cell in sample[0].cells].index("")
    return all(row.cell(index).isdecimal() for row in sample[1:])


def looks_like_table(rows: list[Row], by_numbers_only: bool = False) -> bool:
    """Whether the first row is a header, though a stray line may make the rows uneven.

    No cell repeats one of its names, and below it are many rows of its width, or a column of
    numbers under a word.
    """
    names = rows[0].cells
    body = [row.cells for row in rows if row.cells != names]
    even = [cells for cells in body if len(cells) == len(names)]
    if len(names) < 2 or len(even) < max(2, min(len(body) - 1, 0.9 * len(body))):
        return False
    if not {cell for cells in body for cell in cells if cell}.isdisjoint(names):
        return False
    return (len(even) >= 4 and not by_numbers_only) or any(
        LETTER.search(name) and all(NUMBER.fullmatch(cells[index]) for cells in even)
        for index, name in enumerate(names)
    )
