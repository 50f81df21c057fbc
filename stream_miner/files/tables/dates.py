"""The times of a table's rows. Unlike one event, a column can show which format it has."""

from collections.abc import Sequence
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from stream_miner.columns.baskets import NO_TIME
from stream_miner.files.tables.table import InputTable, factorize, trimmed
from stream_miner.jit.dialect import Longs
from stream_miner.mapping.times import is_in_range, parse_times

_ORDERS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d")
_DATES = (
    *(order.replace("/", sign) for order, sign in product(_ORDERS, "/-.")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_TIMES = ("", *map("".join, product((" ", "T", ", "), _CLOCKS, ("", "%z", " %z"))))
_EXCEL_DAYS = range(20_000, 80_000)  # 1954 to 2119; as epoch seconds, all of them are one day


def times_of(table: InputTable, indexes: Sequence[int], time_format: str | None) -> Longs:
    """Each row's time, or NO_TIME. Several columns, such as a date and an hour, are joined."""
    columns = [table.columns[index] for index in indexes]
    if len(columns) == 1 and columns[0].dtype in (pl.Datetime, pl.Date):
        micros = columns[0].dt.epoch("us").fill_null(NO_TIME).to_numpy(writable=True)
        for row in np.flatnonzero(~is_in_range(micros) & (micros != NO_TIME)).tolist():
            raise table.error(row, "the time is not in the years 1 to 9999")
        return micros
    values, numbers = factorize(columns[0] if len(columns) == 1 else _joined(columns))

    values.pop()  # the null

    def fail(number: int, message: str) -> Exception:
        return table.error(int(np.argmax(numbers == number)), message)

    micros, errors = parse_times(values, time_format)
    if errors and time_format is None:
        readings = _readings(values, next(iter(errors)))
        if len(readings) == 1:
            micros, errors = next(iter(readings.values()))
        elif readings:
            number, choices = next(iter(errors)), " or ".join(map(repr, readings))
            doubt = f"the day and the month of {values[number]!r} could be swapped"
            raise fail(number, f"{doubt}: give --time-format {choices}")
    for number, message in errors.items():
        raise fail(number, message)
    if time_format is None and _could_be_excel(micros):
        doubt = f"the time {values[0]!r} could be a spreadsheet's days or epoch seconds"
        raise fail(0, f"{doubt}: give --time-format excel or --time-format epoch")
    return np.append(micros, NO_TIME)[numbers]


def _joined(columns: list[pl.Series]) -> pl.Series:
    parts = [trimmed(_as_text(column)) for column in columns]
    joined = pl.concat_str([pl.lit(part) for part in parts], separator=" ", ignore_nulls=True)
    return pl.select(joined).to_series()


def _as_text(column: pl.Series) -> pl.Series:
    """pandas keeps a date as a datetime at midnight, and an hour of the day as a duration."""
    if column.dtype == pl.Datetime:
        column = column.dt.date()
    elif column.dtype == pl.Duration:
        column = column.dt.total_nanoseconds().cast(pl.Time)
    return column.cast(pl.String)


def _readings(values: list[Any], example: int) -> dict[str, tuple[Longs, dict[int, str]]]:
    """The formats that read every value, one for each different result."""
    text = str(values[example]).strip()
    readings: dict[bytes, tuple[str, tuple[Longs, dict[int, str]]]] = {}
    for layout in _layouts_of(text):
        # A sample rules out the wrong order quickly, and failures are slow.
        if not parse_times(values[:: len(values) // 200 + 1], layout)[1]:
            micros, errors = parse_times(values, layout)
            if not errors:
                readings.setdefault(micros.tobytes(), (layout, (micros, errors)))
    return dict(readings.values())


def _layouts_of(text: str) -> list[str]:
    """The date and the time of day are matched apart: together they have a thousand formats."""
    for cut in (end for end in range(len(text) + 1) if text[end : end + 1] in ("", " ", "T", ",")):
        dates = [each for each in _DATES if _follows(text[:cut], each)] if cut < 20 else []
        times = [each for each in _TIMES if _follows(text[cut:], each)] if dates else []
        if times:
            return [date + times[0] for date in dates]
    return []


def _follows(text: str, layout: str) -> bool:
    try:
        datetime.strptime(text, layout)
    except ValueError:
        return False
    return True


def _could_be_excel(micros: Longs) -> bool:
    seconds = micros[micros != NO_TIME] // 1_000_000
    return bool(len(seconds)) and all(
        int(end) in _EXCEL_DAYS for end in (seconds.min(), seconds.max())
    )
