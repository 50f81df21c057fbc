"""The times of a table's rows. Unlike one event, a column can show which format it has."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import product
from typing import Any, cast

import numpy as np
import polars as pl

from stream_miner.columns.baskets import NO_TIME
from stream_miner.files.csv_rows import SAMPLE
from stream_miner.files.tables.cells import text_of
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
# Dates as digits that one value cannot tell from an epoch time. A number loses a leading zero.
_DIGITS = {
    **dict.fromkeys(("%d%m%Y", "%m%d%Y"), r"\d{3,4}(19|20)\d\d"),
    "%y%m%d": r"\d{6}",
    "%Y%m": r"(19|20)\d{4}",
    "%Y%m%d%H": r"(19|20)\d{8}",
}
_NUMERIC_FORMAT = re.compile(r"%[dmY][-/.]%[dmY][-/.]%[dmY](,?[ T]%H:%M(:%S)?)?")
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

    # Failures are slow, so the rest is read only if the first values can be.
    micros, errors = parse_times(values[:SAMPLE], time_format)
    if not errors and len(values) > SAMPLE:
        micros, errors = _parse(values, time_format)
    if errors:
        number, message = next(iter(errors.items()))
        readings = {} if time_format else _readings(values, str(values[number]).strip())
        if len(readings) > 1:
            doubt = f"the day and the month of {values[number]!r} could be swapped"
            message = f"{doubt}: give --time-format {' or '.join(map(repr, readings))}"
        if len(readings) != 1:
            raise table.value_error(numbers, number, message)
        (micros,) = readings.values()
    if time_format is None and (others := _other_readings(values, micros)):
        doubt = f"the time {values[0]!r} could be epoch seconds, or a date"
        choices = " or ".join([*others, "epoch"])
        raise table.value_error(numbers, 0, f"{doubt}: give --time-format {choices}")
    return np.append(micros, NO_TIME)[numbers]


def _parse(values: list[Any], time_format: str | None) -> tuple[Longs, dict[int, str]]:
    """As `parse_times`. Polars is much quicker than strptime, but also takes years of two digits
    and leap seconds, so it gets only texts on which the two agree."""
    if time_format and _NUMERIC_FORMAT.fullmatch(time_format) and isinstance(values[0], str):
        texts, pattern = pl.Series(values), time_format.replace(".", "[.]")
        pattern = pattern.replace("%Y", "[1-9][0-9]{3}").replace("%S", "[0-5]?[0-9]")
        if texts.str.contains(f"^{re.sub('%.', '[0-9]{1,2}', pattern)}$").all():
            moments = texts.str.to_datetime(time_format, strict=False, cache=False)
            if not moments.has_nulls():
                return moments.dt.epoch("us").to_numpy(), {}
    return parse_times(values, time_format)


def _joined(columns: list[pl.Series]) -> pl.Series:
    parts = [trimmed(_as_text(column)) for column in columns]
    if len(parts) == 2 and parts[1].str.contains(r"^\d{1,6}$").all():  # as a number, 0915 is 915
        longest = cast(int, parts[1].str.len_bytes().max() or 0)
        parts[1] = parts[1].str.zfill(longest + longest % 2)
    joined = pl.concat_str([pl.lit(part) for part in parts], separator=" ", ignore_nulls=True)
    return pl.select(joined).to_series()


def _as_text(column: pl.Series) -> pl.Series:
    """pandas keeps a date as a datetime at midnight, and an hour of the day as a duration."""
    if column.dtype == pl.Datetime:
        column = column.dt.date()
    elif column.dtype == pl.Duration:
        column = column.dt.total_nanoseconds().cast(pl.Time)
    return column.cast(pl.String)


def _readings(values: list[Any], example: str) -> dict[str, Longs]:
    """The times by each format that reads every value. Of formats that agree, only the first."""
    readings: dict[bytes, tuple[str, Longs]] = {}
    for time_format in _formats_of(example):
        # A sample rules out the wrong order quickly, and failures are slow.
        if not parse_times(_spread_sample(values), time_format)[1]:
            micros, errors = _parse(values, time_format)
            if not errors:
                readings.setdefault(micros.tobytes(), (time_format, micros))
    return dict(readings.values())


def _spread_sample(values: list[Any]) -> list[Any]:
    return values[:: len(values) // SAMPLE + 1]


def _formats_of(text: str) -> list[str]:
    """The date and the time of day are matched apart: together they have a thousand formats."""
    for cut in (end for end in range(len(text) + 1) if text[end : end + 1] in ("", " ", "T", ",")):
        dates = [each for each in _DATES if _follows(text[:cut], each)] if cut < 20 else []
        times = [each for each in _TIMES if _follows(text[cut:], each)] if dates else []
        if times:
            return [date + times[0] for date in dates]
    return []


def _follows(text: str, time_format: str) -> bool:
    try:
        datetime.strptime(text, time_format)
    except ValueError:
        return False
    return True


def _other_readings(values: list[Any], micros: Longs) -> list[str]:
    """The formats that would make dates of all of these numbers, which were read as epoch times."""
    seconds = micros[micros != NO_TIME] // 1_000_000
    if not len(seconds) or not 0 <= seconds.min() <= seconds.max() < 10**10:
        return []
    texts = [text for value in _spread_sample(values) if (text := text_of(value))]
    if not all(text.replace(".", "").isdecimal() for text in texts):
        return []
    if int(seconds.min()) in _EXCEL_DAYS and int(seconds.max()) in _EXCEL_DAYS:
        return ["excel"]
    if texts and str(seconds[0]) != texts[0].lstrip("0"):  # they were not read as epoch seconds
        return []
    return [
        repr(time_format)
        for time_format, digits in _DIGITS.items()
        if all(re.fullmatch(digits, text) and _follows(text, time_format) for text in texts)
    ]
