"""One time as text: ISO 8601, digits, an epoch number, or what --time-format describes."""

import re
from datetime import datetime
from decimal import Decimal
from reprlib import repr as brief
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_EXCEL_DAYS_TO_EPOCH = 25_569
# An epoch number is in the first unit whose bound is above it: (bound, nanoseconds in the unit).
_UNITS = (
    (10**11, 10**9),
    (10**14, 10**6),
    (10**17, 10**3),
    (10**20, 1),
)

_NUMBER = re.compile(r"[-+]?[0-9]{1,20}(\.[0-9]{0,20})?([eE]\+?[0-9]{1,2})?")
# A date, perhaps with minutes, seconds and milliseconds. As epoch numbers these would be in 1970,
# 1976 or past 2500. A date with hours alone is left out: it is also an epoch second after 2030.
_DIGITS = re.compile(
    r"((?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01]))"
    r"(?:([0-9]{4})|([0-9]{6})(?:\.?([0-9]{3})|\.([0-9]+))?)?(?:\.0*)?"
)
_DIGIT_COUNTS = (8, 12, 14, 17)
_ZONE_NAME = re.compile(r"(.{1,40}\d[Zz]?)(?:\[!?([^\]=]+)\](?:\[[^\]]*\])*| (\w+/[\w/+-]+))")
_YEAR_LAST = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2}")
_LEADING_ZERO = re.compile(r"0[0-9]{5}([0-9]{2})?")


def read_time(text: str, time_format: str | None) -> datetime | int:
    """A moment, or microseconds since the epoch. Raises ValueError."""
    if time_format == "excel":  # days, which a spreadsheet keeps to the millisecond
        return round((float(text) - _EXCEL_DAYS_TO_EPOCH) * 86_400_000) * 1000
    if time_format in ("%d%m%Y", "%m%d%Y"):  # a number has lost its leading zero
        text = text.zfill(8)
    if time_format not in (None, "epoch"):
        return datetime.strptime(text, str(time_format))
    if _NUMBER.fullmatch(text):
        if time_format is None and (digits := _DIGITS.fullmatch(text)):
            day, minutes, seconds, millis, fraction = digits.groups("")
            clock = (minutes + seconds).ljust(6, "0")
            return datetime.fromisoformat(f"{day}T{clock}.{millis or fraction or 0}")
        if time_format is None and _LEADING_ZERO.fullmatch(text):
            raise ValueError
        number = Decimal(text)
        return int(number * epoch_unit(number) // 1000)
    if ("[" in text or "/" in text) and (named := _ZONE_NAME.fullmatch(text)):
        return _in_zone(datetime.fromisoformat(named[1].upper()), named[2] or named[3])
    return datetime.fromisoformat(text.upper().removesuffix(" UTC"))


def epoch_unit(number: int | Decimal) -> int:
    """The nanoseconds in the unit of an epoch number."""
    for bound, nanoseconds in _UNITS:
        if -bound < number < bound:
            return nanoseconds
    raise ValueError


def may_hold_dates(least: int, most: int) -> bool:
    """Whether a whole number in this range could be a date as digits."""
    scales = (10 ** (count - 2) for count in _DIGIT_COUNTS)
    return any(least < 21 * scale and most >= 19 * scale for scale in scales)


def complaint(value: Any, time_format: str | None) -> str:
    try:
        shown = brief(value)
    except ValueError:  # Python refuses to write a number of thousands of digits
        shown = "that was found"
    if time_format:
        return f"the time {shown} does not follow --time-format {time_format!r}"
    text = value.strip() if isinstance(value, str) else ""
    match = _YEAR_LAST.match(text)
    if match or (len(text) == 8 and _LEADING_ZERO.fullmatch(text)):
        sign = match[1] if match else ""
        return (
            f"the time {shown} could have the day or the month first: give --time-format, "
            f"starting '%d{sign}%m{sign}%Y' or '%m{sign}%d{sign}%Y'"
        )
    return f"the time {shown} is neither ISO 8601 nor an epoch number: see --time-format"


def _in_zone(moment: datetime, zone: str) -> datetime:
    """Java, JavaScript and Trino write a zone's name. An offset beside it is the more exact."""
    try:
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError from None
