"""How values that JSON lacks appear in a document. Each raises ValueError for a damaged one."""

from base64 import b64encode
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np

_EPOCH = datetime(1970, 1, 1)
_MOST_DECIMAL_BYTES, _MOST_SCALE = 1000, 2000


def timestamp(micros: int, zone: str = "Z") -> str:
    """ISO 8601 of one width, so that times compare as text. Some use a huge number for "never"."""
    try:
        return (_EPOCH + timedelta(microseconds=micros)).isoformat(timespec="microseconds") + zone
    except OverflowError:
        return f"{micros} microseconds from 1970"


def day(days: int) -> str:
    try:
        return (date(1970, 1, 1) + timedelta(days)).isoformat()
    except OverflowError:
        return f"{days} days from 1970"


def time_of_day(micros: int) -> str:
    seconds, fraction = divmod(micros, 10**6)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06}"


def decimal(unscaled: bytes, scale: int) -> str:
    if len(unscaled) > _MOST_DECIMAL_BYTES or abs(scale) > _MOST_SCALE:
        raise ValueError("a decimal has too many digits")
    return f"{Decimal(f'{int.from_bytes(unscaled, signed=True)}E{-scale}'):f}"


def base64(data: bytes) -> str:
    return b64encode(data).decode()


def short_float(widened: float) -> float:
    """A 32-bit float as its producer wrote it: 2.41, and not 2.4100000858306885."""
    return float(str(np.float32(widened)))
