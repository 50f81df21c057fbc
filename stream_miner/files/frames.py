"""What the library takes as baskets: any iterable of iterables, or a pandas or Polars frame."""

from datetime import timedelta
from typing import Any

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import pack
from stream_miner.errors import InputError
from stream_miner.files.options import refuse_columns
from stream_miner.settings.files import FileSettings


def is_frame(value: Any) -> bool:
    """Whether a value is a pandas or Polars frame, told without importing either."""
    return any(
        kind.__name__ in ("DataFrame", "LazyFrame")
        and kind.__module__.partition(".")[0] in ("pandas", "polars")
        for kind in type(value).__mro__
    )


def to_baskets(baskets: Any, settings: FileSettings, *, span: timedelta | None = None) -> Baskets:
    """A time window's `span` requires times of a frame. Plain baskets come back without any."""
    if is_frame(baskets):
        from stream_miner.files.tables.layouts import read_table
        from stream_miner.files.tables.sources import frame_table

        return read_table(frame_table(baskets, settings), settings, span)
    if isinstance(baskets, str | bytes) or not hasattr(baskets, "__iter__"):
        kind = type(baskets).__name__
        raise InputError(f"baskets must be an iterable of iterables or a frame, not a {kind}")
    refuse_columns(settings, "a list of baskets", span=None)
    if type(baskets).__module__.startswith("polars"):
        baskets = baskets.to_list()
    return pack(baskets, settings).or_raise()
