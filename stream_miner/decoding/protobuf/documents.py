"""A parsed message as a document.

Protobuf's own JSON differs: it renames fields, leaves out zeros, and writes 64-bit numbers as text.
"""

from collections.abc import Callable
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from stream_miner.decoding import as_text

TIMESTAMP = "google.protobuf.Timestamp"
WRAPPERS = {
    f"google.protobuf.{name}Value"
    for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
}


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
    **dict.fromkeys(WRAPPERS, lambda wrapper: _fields(wrapper)["value"]),
    **{
        f"google.protobuf.{name}": _as_in_json
        for name in ("Struct", "Value", "ListValue", "Duration", "FieldMask")
    },
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
    "google.type.TimeOfDay": _time_of_day,
    "google.type.Decimal": lambda decimal: decimal.value,
    "confluent.type.Decimal": lambda decimal: as_text.decimal(decimal.value, decimal.scale),
}


def document_of(message: Any) -> Any:
    convert = WELL_KNOWN.get(message.DESCRIPTOR.full_name)
    return convert(message) if convert else _fields(message)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def absent_value(field: Any) -> Any:
    """proto3 does not write a zero, so a field is null only if it can tell that it was not set."""
    if field.has_presence and not field.has_default_value:
        return None
    return _value(field, field.default_value)


def _fields(message: Any) -> dict[str, Any]:
    present = {field.number: value for field, value in message.ListFields()}
    return {
        field.name: _field(field, present.get(field.number)) for field in message.DESCRIPTOR.fields
    }


def _field(field: Any, value: Any) -> Any:
    if not field.is_repeated:
        return absent_value(field) if value is None else _value(field, value)
    if not is_map(field):
        return [_value(field, each) for each in value or ()]
    values = field.message_type.fields_by_name["value"]
    # A map has no order of its own, and a key's text must be the same in every process.
    return {_map_key(key): _value(values, value[key]) for key in sorted(value or ())}


def _map_key(key: str | int | bool) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _value(field: Any, value: Any) -> Any:
    if field.message_type:
        return document_of(value)
    if field.enum_type:
        symbol = field.enum_type.values_by_number.get(value)
        return symbol.name if symbol else str(value)
    if field.type == FieldDescriptor.TYPE_BYTES:
        return as_text.base64(value)
    if field.type == FieldDescriptor.TYPE_FLOAT:
        return as_text.short_float(value)
    return value.decode() if isinstance(value, bytes) else value  # proto2 lets bad UTF-8 through
