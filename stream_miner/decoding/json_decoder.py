"""JSON values, decoded whole or only as far as a mapping reads them."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from stream_miner.decoding.records import Documents, Record
from stream_miner.decoding.shape import Shape

_SCALAR: Any = str | int | float | bool | None


class JsonDecoder:
    def __init__(self, document_type: Any = Any) -> None:
        self._decode = msgspec.json.Decoder(document_type).decode

    def narrowed(self, shape: Shape) -> "JsonDecoder | None":
        try:
            return JsonDecoder(_type_of(shape))
        except ValueError:  # also from msgspec, for a name with a quote or a backslash
            return None

    def decode(self, records: Sequence[Record]) -> Documents:
        batch = Documents([], records, np.arange(len(records)), {})
        values: list[Any] = [record.value for record in records]
        decoded = map(self._decode, values)
        while len(batch.documents) < len(records):
            try:
                batch.documents.extend(decoded)  # which goes on from where an error stopped it
            except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
                batch.documents.append(self._retry(batch, len(batch.documents), error))
        return batch

    def _retry(self, batch: Documents, event: int, error: Exception) -> Any:
        """Decode a value that starts with a byte-order mark, as .NET writes them, or reject it."""
        value = batch.records[event].value
        if not value:
            batch.reject(event, "no_value", "the record has no value")
        elif value[0] == 0:
            detail = "the value starts with a zero byte, as Avro and Protobuf from a schema"
            batch.reject(event, "bad_json", f"{detail} registry do; only JSON is read")
        elif isinstance(error, RecursionError):
            batch.reject(event, "bad_json", "the JSON is nested too deeply")
        else:
            try:
                return self._decode(value.removeprefix(BOM_UTF8))
            except (msgspec.DecodeError, ValueError, RecursionError):
                batch.reject(event, "bad_json", f"not valid JSON: {error}")
        return None


def _type_of(shape: Shape, in_list: bool = False) -> Any:
    """A type that any JSON decodes to, without the fields that nothing reads."""
    if not shape.fields and not shape.elements:
        return Any
    if shape.whole:
        raise ValueError("one value is read both whole and in part")
    names = {shape.attribute(name): name for name in shape.fields}
    fields = [(attribute, _type_of(shape.fields[name]), None) for attribute, name in names.items()]
    struct: Any = msgspec.defstruct("Part", fields, rename=names, gc=False)
    element: Any = _type_of(shape.elements, in_list=True) if shape.elements else Any
    if in_list:  # `[]` also opens the lists within a list
        element = struct | list[Any] | _SCALAR
    return struct | list[element] | _SCALAR
