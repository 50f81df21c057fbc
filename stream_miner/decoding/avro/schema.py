"""An Avro schema, with those that it refers to."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from fastavro.schema import SchemaParseException

from stream_miner.decoding.avro.kernel import copy_avro
from stream_miner.decoding.avro.logical_types import logical_attributes
from stream_miner.decoding.avro.planning import AvroPlanner
from stream_miner.decoding.plan import CopyPlan
from stream_miner.decoding.shape import WHOLE, Shape
from stream_miner.rejections import Reason

_HOLDER = "stream_miner.Body"
_BAD_SCHEMA = (
    SchemaParseException,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class AvroSchema:
    reason: Reason = "bad_avro"
    kernel = staticmethod(copy_avro)

    def __init__(self, text: str | bytes, references: Iterable[str] = ()) -> None:
        """A reference comes after those that it needs itself. Raises ValueError."""
        self._named: dict[str, Any] = {}
        try:
            for reference in references:
                fastavro.parse_schema(_essence(msgspec.json.decode(reference)), self._named)
            # fastavro keeps named types only in a record. Wrapping one field adds no bytes.
            field = {"name": "value", "type": _essence(msgspec.json.decode(text))}
            holder = {"type": "record", "name": _HOLDER, "fields": [field]}
            self._holder = fastavro.parse_schema(holder, self._named)
            self._schema = self._named[_HOLDER]["fields"][0]["type"]
            self.plan(None)
        except _BAD_SCHEMA as error:
            raise ValueError(f"not an Avro schema: {error!r}") from None
        name = self._schema.get("name") if isinstance(self._schema, dict) else None
        self.name = f"Avro of {name or 'its schema'}"

    def plan(self, shape: Shape | None) -> CopyPlan:
        return AvroPlanner(self._named).plan(self._schema, shape)

    def read(self, body: bytes, shape: Shape = WHOLE) -> Any:
        """It reads every field, since fastavro is no quicker when it skips some."""
        held: Any = fastavro.schemaless_reader(BytesIO(body), self._holder, None)
        return held["value"]


def _essence(schema: Any) -> Any:
    """Only what decoding needs. fastavro would refuse some defaults that registries allow."""
    if isinstance(schema, list):
        return [_essence(branch) for branch in schema]
    if isinstance(schema, str):
        schema = {"type": schema}
    names = {name: schema[name] for name in ("name", "namespace") if schema.get(name) is not None}
    match schema:
        case {"type": "record" | "error", "fields": fields}:
            kept = [{"name": str(each["name"]), "type": _essence(each["type"])} for each in fields]
            return {"type": "record", **names, "fields": kept}
        case {"type": "array", "items": element}:
            return {"type": "array", "items": _essence(element)}
        case {"type": "map", "values": value}:
            return {"type": "map", "values": _essence(value)}
        case {"type": "enum", "symbols": symbols}:
            return {"type": "enum", **names, "symbols": symbols}
        case {"type": "fixed", "size": int(size)} if size >= 0:
            return {"type": "fixed", **names, "size": size, **logical_attributes(schema)}
        case {"type": str(kind)}:
            logical = logical_attributes(schema)
            return {"type": kind, **logical} if logical else kind
    return _essence(schema["type"])
