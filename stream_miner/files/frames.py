"""What the library takes as baskets: an iterable of baskets or of events, or a frame."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import msgspec

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_name
from stream_miner.columns.packing import pack
from stream_miner.decoding.records import Event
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
    if settings.grouped:
        return _from_events(list(baskets), settings, span)
    refuse_columns(settings, "a list of baskets", span=None)
    if type(baskets).__module__.startswith("polars"):
        baskets = baskets.to_list()
    return pack(baskets, settings).or_raise()


def _from_events(events: list[Any], settings: FileSettings, span: timedelta | None) -> Baskets:
    """Dictionaries are mapped as the lines of a file of events are."""
    from stream_miner.files.jsonl import file_mapper

    if not all(isinstance(event, Mapping) for event in events):
        refuse_columns(settings, "a list of baskets", span=None)
    records = []
    for number, event in enumerate(events, 1):
        try:
            records.append(Event(None, msgspec.json.encode(dict(event), enc_hook=_plain_value)))
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"event {number}: {error}") from None
    mapped = file_mapper(settings, span).map(records)
    for reject in mapped.rejects:
        raise InputError(f"event {reject.record + 1}: {reject.detail}")
    return mapped.baskets


def _plain_value(value: Any) -> Any:
    """For what a frame's `to_dict` leaves: pandas' times, and NumPy's numbers and arrays."""
    if hasattr(value, "isoformat"):
        return value.isoformat() if value == value else None
    return value.tolist() if hasattr(value, "tolist") else item_name(value)
