"""A parsed message as a document.

Protobuf's own JSON differs: it renames fields, leaves out zeros, and writes 64-bit numbers as text.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from stream_miner.decoding import as_text
from stream_miner.decoding.plan import shape_of_field
from stream_miner.decoding.shape import WHOLE, Shape

TIMESTAMP = "google.protobuf.Timestamp"
WRAPPERS = {
    f"google.protobuf.{name}Value"
    for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
}

_MOST_FIELDS = 2_000_000


def _as_in_json(message: Any) -> Any:
    try:
        return json_format.MessageToDict(message)
    except json_format.Error as error:
        raise ValueError(str(error)) from None


def _time_of_day(time: Any) -> str:
    seconds = 3600 * time.hours + 60 * time.minutes + time.seconds
    return as_text.time_of_day(seconds * 10**6 + time.nanos // 1000)


# The messages that stand for one value.
WELL_KNOWN: dict[str, Callable[[Any], Any]] = {
    TIMESTAMP: lambda time: as_text.timestamp(time.seconds * 10**6 + time.nanos // 1000),
    **dict.fromkeys(
        WRAPPERS, lambda each: _scalar(each.DESCRIPTOR.fields_by_name["value"], each.value)
    ),
    **{
        f"google.protobuf.{name}": _as_in_json
        for name in ("Struct", "Value", "ListValue", "Duration", "FieldMask")
    },
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
    "google.type.TimeOfDay": _time_of_day,
    "google.type.Decimal": lambda decimal: decimal.value,
    "confluent.type.Decimal": lambda decimal: as_text.decimal(decimal.value, decimal.scale),
}


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def absent_value(field: Any) -> Any:
    """proto3 does not write a zero, so an absent field is null only if it tracks presence."""
    if field.has_presence and not field.has_default_value:
        return None
    return _scalar(field, field.default_value)


class DocumentBuilder:
    """For one record. Fields are limited, since two bytes can stand for a message with many."""

    def __init__(self) -> None:
        self._fields_left = _MOST_FIELDS

    def document(self, message: Any, shape: Shape) -> Any:
        if convert := WELL_KNOWN.get(message.DESCRIPTOR.full_name):
            return convert(message)
        fields = fields_read(message.DESCRIPTOR, shape)
        self._fields_left -= len(fields)
        if self._fields_left < 0:
            raise ValueError(f"its messages have over {_MOST_FIELDS:,} fields in all")
        present = dict(message.ListFields())
        return {field.name: self._field(field, present.get(field), read) for field, read in fields}

    def _field(self, field: Any, value: Any, shape: Shape) -> Any:
        if not field.is_repeated:
            return absent_value(field) if value is None else self._value(field, value, shape)
        if not is_map(field):
            return [self._value(field, each, shape.elements or WHOLE) for each in value or ()]
        values = field.message_type.fields_by_name["value"]
        # A map has no order of its own, and a record's key must have one text in every process.
        return {
            _map_key(key): self._value(values, value[key], WHOLE) for key in sorted(value or ())
        }

    def _value(self, field: Any, value: Any, shape: Shape) -> Any:
        return self.document(value, shape) if field.message_type else _scalar(field, value)


@lru_cache(maxsize=4096)
def fields_read(message_type: Any, shape: Shape) -> list[tuple[Any, Shape]]:
    """The fields that a shape reads, each with what is read of it."""
    pairs = ((field, shape_of_field(shape, field.name)) for field in message_type.fields)
    return [(field, read) for field, read in pairs if read]


def _map_key(key: str | int | bool) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _scalar(field: Any, value: Any) -> Any:
    if field.enum_type:
        symbol = field.enum_type.values_by_number.get(value)
        return symbol.name if symbol else str(value)
    if field.type == FieldDescriptor.TYPE_BYTES:
        return as_text.base64(value)
    if field.type == FieldDescriptor.TYPE_FLOAT:
        return as_text.short_float(value)
    return value.decode() if isinstance(value, bytes) else value  # proto2 lets bad UTF-8 through
