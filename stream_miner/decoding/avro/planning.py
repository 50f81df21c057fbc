"""The plan for an Avro schema, as fastavro has parsed it."""

from typing import Any

from stream_miner.decoding.avro import kernel
from stream_miner.decoding.avro.logical_types import TIMESTAMP_UNITS, meaning_of
from stream_miner.decoding.plan import (
    CopyPlan,
    NoPlanError,
    PlanBuilder,
    map_header,
    shape_of_elements,
    shape_of_field,
)
from stream_miner.decoding.shape import WHOLE, Shape

_SCALARS = {
    "null": {"kind": kernel.NULL},
    "boolean": {"kind": kernel.BOOLEAN, "size": 1},
    "int": {"kind": kernel.LONG},
    "long": {"kind": kernel.LONG},
    "float": {"kind": kernel.FIXED, "size": 4},
    "double": {"kind": kernel.DOUBLE, "size": 8},
    "bytes": {"kind": kernel.STRING},
    "string": {"kind": kernel.STRING},
}


class AvroPlanner:
    def __init__(self, named: dict[str, Any]) -> None:
        self._named, self._builder = named, PlanBuilder()

    def plan(self, schema: Any, shape: Shape | None) -> CopyPlan:
        self._node(schema, shape)
        return self._builder.plan()

    def _node(self, schema: Any, shape: Shape | None) -> int:
        if isinstance(schema, str) and schema not in _SCALARS:
            schema = self._named[schema]
        return self._builder.node(
            (id(schema), shape), lambda: {"wanted": bool(shape), **self._describe(schema, shape)}
        )

    def _describe(self, schema: Any, shape: Shape | None) -> dict[str, int]:
        builder = self._builder
        if shape and (meaning := meaning_of(schema)):
            if meaning not in TIMESTAMP_UNITS:
                raise NoPlanError
            return {"kind": kernel.TIMESTAMP, "size": TIMESTAMP_UNITS[meaning]}
        match schema:
            case list(branches):
                links = [{"node": self._node(branch, shape)} for branch in branches]
                return {"kind": kernel.UNION, **builder.links(links)}
            case {"type": "record", "fields": fields}:
                links = [self._field(field, shape) for field in fields]
                header = map_header(sum("label" in link for link in links)) if shape else b""
                return {"kind": kernel.RECORD, **builder.links(links), **builder.packed(header)}
            case {"type": "array", "items": element}:
                links = [{"node": self._node(element, shape_of_elements(shape))}]
                return {"kind": kernel.ARRAY, **builder.links(links)}
            case {"type": "map", "values": value}:
                links = [{"node": self._node(value, shape and WHOLE)}]
                return {"kind": kernel.MAP, **builder.links(links)}
            case {"type": "enum", "symbols": symbols}:
                links = [builder.label(symbol) if shape else {} for symbol in symbols]
                return {"kind": kernel.ENUM, **builder.links(links)}
            case {"type": "fixed", "size": size}:
                return {"kind": kernel.FIXED, "size": size}
        return _SCALARS[schema if isinstance(schema, str) else schema["type"]]

    def _field(self, field: dict[str, Any], record_shape: Shape | None) -> dict[str, int]:
        shape = shape_of_field(record_shape, field["name"])
        label = self._builder.label(field["name"]) if shape else {}
        return {"node": self._node(field["type"], shape), **label}
