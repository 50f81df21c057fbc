"""Makes fastavro give JSON's types: each value that JSON lacks gets a logical type of our own."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from fastavro.read import LOGICAL_READERS

from stream_miner.decoding import as_text

TIMESTAMP_UNITS = {"timestamp-millis": 10**3, "timestamp-micros": 10**6, "timestamp-nanos": 10**9}

_OURS = "stream-miner"

Reader = Callable[[Any, dict[str, Any]], Any]  # takes a value and its schema


def _timestamp(units: int, zone: str) -> Reader:
    return lambda value, _: as_text.timestamp(value * 10**6 // units, zone)


def _decimal(value: bytes, schema: dict[str, Any]) -> str:
    return as_text.decimal(value, schema["scale"])


# By a value's type and its logical type. As Avro asks, one that is not known is ignored.
_READERS: dict[tuple[str, str], Reader] = {
    **{("long", name): _timestamp(units, "Z") for name, units in TIMESTAMP_UNITS.items()},
    **{("long", f"local-{name}"): _timestamp(units, "") for name, units in TIMESTAMP_UNITS.items()},
    ("int", "date"): lambda value, _: as_text.day(value),
    ("int", "time-millis"): lambda value, _: as_text.time_of_day(value * 1000),
    ("long", "time-micros"): lambda value, _: as_text.time_of_day(value),
    ("bytes", "decimal"): _decimal,
    ("fixed", "decimal"): _decimal,
    ("fixed", "uuid"): lambda value, _: str(UUID(bytes=value)),
    ("bytes", "plain"): lambda value, _: as_text.base64(value),
    ("fixed", "plain"): lambda value, _: as_text.base64(value),
    ("float", "plain"): lambda value, _: as_text.short_float(value),
}


def _read(value: Any, schema: Any, _: object) -> Any:
    return _READERS[schema["type"], schema["meaning"]](value, schema)


LOGICAL_READERS.update({f"{kind}-{_OURS}": _read for kind, _ in _READERS})


def logical_attributes(schema: dict[str, Any]) -> dict[str, Any]:
    """What to put in a schema in place of its own logical type."""
    for meaning in (str(schema.get("logicalType")), "plain"):
        if (schema["type"], meaning) in _READERS:
            return {"logicalType": _OURS, "meaning": meaning, "scale": int(schema.get("scale", 0))}
    return {}


def meaning_of(schema: Any) -> str | None:
    return schema.get("meaning") if isinstance(schema, dict) else None
