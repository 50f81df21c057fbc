"""JSON values, decoded whole or only as far as a mapping reads them."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np

from stream_miner.columns.spans import Spans
from stream_miner.decoding.bodies import Decoded, Refusal
from stream_miner.decoding.packed_records import RecordColumns
from stream_miner.decoding.records import Documents, Event, Record
from stream_miner.decoding.scanning.plan import ScanPlan
from stream_miner.decoding.scanning.scan import JSON, Scan, scan
from stream_miner.decoding.shape import WHOLE, Shape, can_narrow, type_of


class JsonDecoder:
    def __init__(self, shape: Shape = WHOLE) -> None:
        self._decode = msgspec.json.Decoder(type_of(shape)).decode

    def with_keys(self) -> Self:
        return self

    def narrowed(self, shape: Shape) -> "JsonDecoder | None":
        return JsonDecoder(shape) if can_narrow(shape) else None

    def scan(self, columns: RecordColumns, plan: ScanPlan) -> Scan | None:
        return scan(JSON, plan, columns.values)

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
            detail = "the value starts with a zero byte. Avro and Protobuf need --schema-registry"
            batch.reject(event, "bad_json", f"{detail} or --value-schema")
        elif isinstance(error, RecursionError):
            batch.reject(event, "bad_json", "the JSON is nested too deeply")
        else:
            try:
                return self._decode(value.removeprefix(BOM_UTF8))
            except (msgspec.DecodeError, ValueError, RecursionError):
                batch.reject(event, "bad_json", f"not valid JSON: {error}")
        return None


class JsonBodies:
    """JSON after a frame. It needs no schema to be read, so a JSON Schema is not checked."""

    def __init__(self, shape: Shape, advice: str = "") -> None:
        self._decoder, self._advice = JsonDecoder(shape), advice

    def scan(self, bodies: Spans, plan: ScanPlan) -> Scan | None:
        return scan(JSON, plan, bodies)

    def decode(self, values: list[bytes], skip: int) -> Decoded:
        batch = self._decoder.decode([Event(None, value[skip:]) for value in values])
        rejects = batch.rejects.values()
        refusals = {at: Refusal("bad_json", self._advice or detail) for at, _, detail in rejects}
        return batch.documents, refusals
