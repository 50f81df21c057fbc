"""From the ways in which times are written to microseconds since the epoch."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import compress, repeat
from operator import floordiv, is_not, sub
from time import time_ns
from typing import Any, NamedTuple

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Flags, Longs
from stream_miner.mapping.time_texts import complaint, epoch_unit, may_hold_dates, read_time
from stream_miner.settings.declare import spell
from stream_miner.settings.grouping import GroupingSettings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EARLIEST = (datetime.min.replace(tzinfo=UTC) - EPOCH) // _MICROSECOND
_LATEST = (datetime.max.replace(tzinfo=UTC) - EPOCH) // _MICROSECOND
YEAR_1971 = 365 * 86_400 * 10**6  # an earlier time is likely a zero, or in the wrong unit


def to_micros(values: Sequence[Any], time_format: str | None = None) -> Longs:
    """Times from datetimes, text or epoch numbers. A null or a blank is NO_TIME."""
    micros, errors = parse_times(values, time_format)
    for error in errors.values():
        raise InputError(error)
    return micros


def one_time(value: Any, time_format: str | None = None) -> int:
    """As `to_micros`, for a single value and without an array's cost."""
    try:
        return _micros(value, time_format)
    except (ValueError, ArithmeticError):
        raise InputError(complaint(value, time_format)) from None


def parse_times(values: Sequence[Any], time_format: str | None) -> tuple[Longs, dict[int, str]]:
    """As `to_micros`, with what is wrong by position. No value affects how another is read."""
    if time_format is None and len(values):
        with suppress(ValueError, TypeError, OverflowError, LookupError):
            return _alike_or_null(values), {}
    parsed, errors = [], {}
    for position, value in enumerate(values):
        try:
            parsed.append(_micros(value, time_format))
        except (ValueError, ArithmeticError):
            parsed.append(NO_TIME)
            errors[position] = complaint(value, time_format)
    return np.array(parsed, np.int64), errors


def epoch_micros(numbers: Longs) -> Longs:
    """Whole numbers of one unit, at once. Raises ValueError if they must be read one by one."""
    least, most = int(numbers.min()), int(numbers.max())
    if least < 0 or (unit := epoch_unit(least)) != epoch_unit(most) or may_hold_dates(least, most):
        raise ValueError
    return numbers * (unit // 1000) if unit > 1 else numbers // 1000


def is_in_range(micros: Longs) -> Flags:
    """Which times fall in the years 1 to 9999, and so can be written."""
    return (micros >= _EARLIEST) & (micros <= _LATEST)


class CountedTimes(NamedTuple):
    times: Longs  # at which the events count
    retimed: Longs  # the positions of the events that count at their arrival
    errors: dict[int, str]  # by position


def leeway(span: timedelta) -> int:
    """How far ahead of its arrival an event may be dated, in microseconds."""
    return span // _MICROSECOND // 10


def counted_times(
    times: Longs, timestamps: Longs | None, span: timedelta, max_future: timedelta
) -> CountedTimes:
    """Guard a time window against fast clocks: an event from the future would empty it.

    An event's arrival is its record's timestamp or the clock, whichever is earlier. An event over
    a tenth of the span ahead of its arrival counts at its arrival, and one over `max_future` ahead
    is an error. Times and timestamps are microseconds or NO_TIME, and are not changed in place.
    """
    now = time_ns() // 1000
    arrivals = np.full(len(times), now)
    if timestamps is not None:
        np.minimum(arrivals, timestamps, out=arrivals, where=timestamps >= YEAR_1971)
    refused = times > arrivals + max_future // _MICROSECOND
    retimed = (times > arrivals + leeway(span)) & ~refused
    errors = {}
    for position in np.flatnonzero(refused).tolist():
        time, arrival = spell_times(np.array([times[position], arrivals[position]]))
        base = "the clock" if arrivals[position] == now else f"its record's timestamp, {arrival}"
        errors[position] = (
            f"the time {time} is over {spell(max_future)} ahead of {base} (--max-future)"
        )
    return CountedTimes(np.where(retimed, arrivals, times), np.flatnonzero(retimed), errors)


def clock_span(span: timedelta | None, grouping: GroupingSettings) -> timedelta | None:
    """The span for `counted_times`: a time window's, else a session's or a period's, or None."""
    return span or min(filter(None, (grouping.basket_gap, grouping.basket_every)), default=None)


def retimed_notice(count: int, key: str) -> str:
    return (
        "Events dated too far ahead of their arrival count at their arrival: "
        f"{count:,}, such as one of the key {key!r}. Check their producer's clock and time zone."
    )


def spell_times(micros: Longs) -> list[str]:
    """ISO 8601 in UTC, with a fraction only where there is one."""
    texts = np.datetime_as_string(micros.view("datetime64[us]")).tolist()
    return [text.removesuffix(".000000") + "Z" for text in texts]


def _alike_or_null(values: Sequence[Any]) -> Longs:
    """As `_all_alike`, with NO_TIME for a null. Raises if values must be read one by one."""
    try:
        micros = known = _all_alike(values)
    except TypeError:  # perhaps for nulls, which are usual where some events withdraw others
        is_known = bytes(map(is_not, values, repeat(None)))
        known = _all_alike(list(compress(values, is_known)))
        micros = np.full(len(values), NO_TIME, np.int64)
        micros[np.frombuffer(is_known, np.bool_)] = known
    if known.min() < _EARLIEST or known.max() > _LATEST:
        raise ValueError
    return micros


def _all_alike(values: Sequence[Any]) -> Longs:
    """The usual batches at once: whole numbers of one unit, or ISO 8601 all with a zone or none."""
    if set(map(type, values)) == {int}:
        return epoch_micros(np.array(values, np.int64))
    epoch = EPOCH
    if datetime.fromisoformat(values[0]).tzinfo is None:
        if {value[4] for value in values} != {"-"}:  # some epoch numbers also read as dates
            raise ValueError
        epoch = EPOCH.replace(tzinfo=None)
    spans = map(sub, map(datetime.fromisoformat, values), repeat(epoch))
    return np.fromiter(map(floordiv, spans, repeat(_MICROSECOND)), np.int64, len(values))


def _micros(value: Any, time_format: str | None) -> int:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        value = value.strip() or None
    if value is None or type(value).__name__ == "NAType" or value != value:
        return NO_TIME
    if not isinstance(value, date):
        if type(value) not in (str, int, float, Decimal):
            raise ValueError
        # A column with an empty cell holds 20240301 as a float.
        is_whole = type(value) is float and value.is_integer() and abs(value) < 2**53
        value = read_time(str(int(value) if is_whole else value), time_format)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        value = (moment - (EPOCH if moment.tzinfo else EPOCH.replace(tzinfo=None))) // _MICROSECOND
    if not _EARLIEST <= value <= _LATEST:
        raise ValueError
    return int(value)
