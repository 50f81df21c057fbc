"""The plan for a Protobuf message type."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from stream_miner.decoding.plan import (
    CopyPlan,
    NoPlanError,
    PlanBuilder,
    map_header,
)
from stream_miner.decoding.protobuf import kernel
from stream_miner.decoding.protobuf.documents import (
    TIMESTAMP,
    WELL_KNOWN,
    WRAPPERS,
    absent_value,
    fields_read,
    is_map,
)
from stream_miner.decoding.shape import WHOLE, Shape

_KINDS = {
    FieldDescriptor.TYPE_BOOL: kernel.BOOL,
    FieldDescriptor.TYPE_INT32: kernel.INT32,
    FieldDescriptor.TYPE_INT64: kernel.INT64,
    FieldDescriptor.TYPE_UINT32: kernel.UINT32,
    FieldDescriptor.TYPE_UINT64: kernel.UINT64,
    FieldDescriptor.TYPE_SINT32: kernel.SINT32,
    FieldDescriptor.TYPE_SINT64: kernel.SINT64,
    FieldDescriptor.TYPE_ENUM: kernel.ENUM,
    FieldDescriptor.TYPE_DOUBLE: kernel.DOUBLE,
    FieldDescriptor.TYPE_STRING: kernel.STRING,
}


class ProtobufPlanner:
    def __init__(self) -> None:
        self._builder = PlanBuilder()

    def plan(self, message: Any, shape: Shape | None) -> CopyPlan:
        if shape:
            self._message(message, shape)
        else:  # the library is safe on any bytes, so nothing needs checking
            self._builder.node(None, lambda: {"kind": kernel.MESSAGE})
        return self._builder.plan()

    def _message(self, message: Any, shape: Shape) -> int:
        return self._builder.node((message, shape), lambda: self._describe(message, shape))

    def _describe(self, message: Any, shape: Shape) -> dict[str, int]:
        builder = self._builder
        if message.full_name == TIMESTAMP:
            return {"kind": kernel.TIMESTAMP}
        if message.full_name in WRAPPERS and len(message.fields) == 1:
            return {
                "kind": kernel.MESSAGE,
                **builder.links([self._field(message.fields[0], WHOLE)]),
            }
        if message.full_name in WELL_KNOWN:
            raise NoPlanError
        links = [
            {**self._field(field, read), **builder.label(field.name)}
            for field, read in fields_read(message, shape)
        ]
        header = builder.packed(map_header(len(links)))
        return {"kind": kernel.MESSAGE, **builder.links(links), **header}

    def _field(self, field: Any, shape: Shape) -> dict[str, int]:
        builder = self._builder
        if field.is_repeated:
            node = self._value(field, shape.elements or WHOLE)
            return {"node": node, "number": field.number, "repeated": True}
        members = field.containing_oneof.fields if field.containing_oneof else ()
        rivals = [{"number": each.number} for each in members if each.number != field.number]
        return {
            "node": self._value(field, shape),
            "number": field.number,
            **builder.label(absent_value(field), "absent"),
            **builder.links(rivals, "rivals"),
        }

    def _value(self, field: Any, shape: Shape) -> int:
        builder = self._builder
        if field.type == FieldDescriptor.TYPE_MESSAGE and not is_map(field):
            return self._message(field.message_type, shape)
        if field.type not in _KINDS:
            raise NoPlanError
        symbols = field.enum_type.values_by_number if field.enum_type else {}

        def describe() -> dict[str, int]:
            links = [{"number": n, **builder.label(symbols[n].name)} for n in symbols]
            return {"kind": _KINDS[field.type], **builder.links(links)}

        return builder.node(field.enum_type or field.type, describe)
