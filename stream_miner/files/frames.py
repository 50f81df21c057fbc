"""What the library takes as baskets: an iterable of baskets or of events, or a frame."""

import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from threading import get_ident
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_name
from stream_miner.columns.packing import pack
from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.files.options import TEXT_OPTIONS, no_effect, refuse_columns
from stream_miner.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_miner.mapping.mapper import Mapper

_FRAMES = {
    *(("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame")),
    *(("pyarrow", "Table"), ("pyarrow", "RecordBatch"), ("scipy", "_spbase")),
}
_TICKS = ({"0", "1"}, {"false", "true"})

_log = logging.getLogger(__name__)


def is_frame(value: Any) -> bool:
    """Whether a value is a frame or a one-hot matrix, told without importing its library."""
    if isinstance(value, np.ndarray):
        return bool(value.dtype.names) or _is_one_hot(value)
    if isinstance(value, list | tuple):
        return _has_rows_of_booleans(value)
    return any(
        (kind.__module__.partition(".")[0], kind.__name__) in _FRAMES
        for kind in type(value).__mro__
    )


def to_baskets(baskets: Any, settings: FileSettings, *, span: timedelta | None = None) -> Baskets:
    """A time window's `span` requires times of a frame. Plain baskets come back without any."""
    is_matrix = isinstance(baskets, np.ndarray) and baskets.ndim == 2
    if settings.layout == "onehot" or (is_frame(baskets) and not (is_matrix and settings.layout)):
        from stream_miner.files.tables.dataframes import frame_table
        from stream_miner.files.tables.layouts import read_table

        no_effect(settings, "a frame", *TEXT_OPTIONS, "sheet", "member")
        return read_table(frame_table(baskets, settings), settings, span)
    if isinstance(baskets, str | bytes) or not hasattr(baskets, "__iter__"):
        kind = type(baskets).__name__
        raise InputError(f"baskets must be an iterable of iterables or a frame, not a {kind}")
    if settings.grouped:
        return events_to_baskets(list(baskets), settings, span)
    refuse_columns(settings, "a list of baskets", span=None)
    unused = ("sheet", "member") if settings.layout == "baskets" else ("sheet", "member", "layout")
    no_effect(settings, "a list of baskets", *TEXT_OPTIONS, *unused)
    if type(baskets).__module__.startswith("polars"):
        baskets = baskets.to_list()
    packed = pack(baskets, settings).or_raise()
    if not settings.layout and packed.names.size == 2 and set(packed.names.to_list()) in _TICKS:
        _log.warning("The items look like ticks. For a one-hot matrix, give layout='onehot'")
    return packed


def _is_one_hot(array: Any) -> bool:
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        return False
    if array.dtype.kind == "b":
        return True
    parts = (array[:1], array)  # the first row rules out nearly any matrix of items' numbers
    return array.shape[1] > 1 and all(
        ((part == 0) | (part == 1) | (part != part)).all() for part in parts
    )


def _has_rows_of_booleans(rows: Sequence[Any]) -> bool:
    """As from a one-hot matrix's `tolist()`. Three booleans repeat one, so they are no basket."""
    if len(rows) < 2 or not isinstance(rows[0], list | np.ndarray) or len(rows[0]) < 3:
        return False
    return all(
        isinstance(row, list | np.ndarray)
        and len(row) == len(rows[0])
        and all(isinstance(cell, bool | np.bool_) for cell in row)
        for row in rows
    )


def events_to_baskets(events: list[Any], settings: FileSettings, span: timedelta | None) -> Baskets:
    """Dictionaries are mapped as the lines of a file of events are."""
    if not all(isinstance(event, Mapping) for event in events):
        refuse_columns(settings, "a list of baskets", span=None)
    records = []
    for number, event in enumerate(events, 1):
        try:
            records.append(Event(None, msgspec.json.encode(dict(event), enc_hook=_plain_value)))
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"event {number}: {error}") from None
    mapped = _mapper(settings, span, get_ident()).map(records)
    for reject in mapped.rejects:
        raise InputError(f"event {reject.record + 1}: {reject.detail}")
    return mapped.baskets


@lru_cache(32)
def _mapper(settings: FileSettings, span: timedelta | None, thread: int) -> "Mapper":
    """Making one costs more than mapping a few events. Each thread needs its own."""
    from stream_miner.files.jsonl import file_mapper

    return file_mapper(settings, span)


def _plain_value(value: Any) -> Any:
    """For what a frame's `to_dict` leaves: pandas' times, and NumPy's numbers and arrays."""
    if hasattr(value, "isoformat"):
        return value.isoformat() if value == value else None
    return value.tolist() if hasattr(value, "tolist") else item_name(value)
