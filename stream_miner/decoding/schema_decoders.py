"""The decoders for events with schemas: named in each record, or given in a file."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np

from stream_miner.decoding.bodies import BinaryBodies, BinarySchema, Refusal
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.framed_reader import FramedReader, Run, WriterSchemas, header_frames
from stream_miner.decoding.framing import KEY_HEADER, VALUE_HEADER, schema_id
from stream_miner.decoding.json_decoder import JsonDecoder
from stream_miner.decoding.packed_records import RecordColumns
from stream_miner.decoding.records import Documents, Event, Record
from stream_miner.decoding.scanning.plan import ScanPlan
from stream_miner.decoding.scanning.scan import Scan
from stream_miner.decoding.shape import WHOLE, Shape, can_narrow


class FramedDecoder:
    """Values and keys in a registry's framing. A value that has none is read as JSON.

    Keys are left alone unless the mapping `reads_keys`, so that they cannot spoil an event.
    """

    def __init__(
        self, schemas: WriterSchemas | None, reads_keys: bool = False, shape: Shape = WHOLE
    ):
        self._schemas, self._reads_keys = schemas, reads_keys
        self._values, self._keys = FramedReader(schemas, shape), FramedReader(schemas, WHOLE)
        self._unframed = JsonDecoder(shape)

    def with_keys(self) -> "FramedDecoder":
        return FramedDecoder(self._schemas, reads_keys=True)

    def narrowed(self, shape: Shape) -> "FramedDecoder | None":
        return FramedDecoder(self._schemas, self._reads_keys, shape) if can_narrow(shape) else None

    def scan(self, columns: RecordColumns, plan: ScanPlan) -> Scan | None:
        """Keys with frames, and frames in headers, are left to `decode`."""
        if any(name.encode() in columns.headers for name in (KEY_HEADER, VALUE_HEADER)):
            return None
        keys = columns.keys
        if self._reads_keys and (keys.starting_with(b"\0") | keys.starting_with(b"\1")).any():
            return None
        return self._values.scan(columns, plan)

    def decode(self, records: Sequence[Record]) -> Documents:
        values = [record.value for record in records]
        runs, unframed = self._values.read(records, values, header_frames(records, VALUE_HEADER))
        batch = _gathered(records, runs)
        _decode_part(self._unframed, batch, unframed)
        if self._reads_keys:
            self._decode_keys(batch)
        return batch

    def _decode_keys(self, batch: Documents) -> None:
        """Each distinct key is decoded once."""
        records = batch.records
        keys, frames = [record.key for record in records], header_frames(records, KEY_HEADER)
        identities: list[Any] = list(zip(keys, frames, strict=True)) if frames else keys
        firsts = dict(zip(reversed(identities), reversed(records), strict=True))
        distinct, holders = list(firsts), list(firsts.values())
        texts = {identity: record.key for identity, record in firsts.items()}
        headers = [frame for _, frame in distinct] if frames else None
        runs, _ = self._keys.read(holders, list(texts.values()), headers)
        if not runs:
            return
        refused: dict[Any, Refusal] = {}
        for indexes, documents, refusals in runs:
            for position, (index, document) in enumerate(zip(indexes, documents, strict=True)):
                if position in refusals:
                    refused[distinct[index]] = refusals[position]
                else:
                    texts[distinct[index]] = _key_text(document)
        for event, identity in enumerate(identities if refused else ()):
            if refusal := refused.get(identity):
                batch.reject(event, "bad_key", f"the key cannot be decoded: {refusal.detail}")
        batch.records = [
            Event(texts[identity], each.value, each.timestamp, each.headers, each.offset)
            for identity, each in zip(identities, records, strict=True)
        ]


class JsonOrFramedDecoder:
    """JSON, with a registry's framing or without. JSON without it is decoded no slower."""

    def __init__(self, reads_keys: bool = False, shape: Shape = WHOLE) -> None:
        self._reads_keys = reads_keys
        self._bare, self._framed = JsonDecoder(shape), FramedDecoder(None, reads_keys, shape)

    def with_keys(self) -> "JsonOrFramedDecoder":
        return JsonOrFramedDecoder(reads_keys=True)

    def narrowed(self, shape: Shape) -> "JsonOrFramedDecoder | None":
        return JsonOrFramedDecoder(self._reads_keys, shape) if can_narrow(shape) else None

    def scan(self, columns: RecordColumns, plan: ScanPlan) -> Scan | None:
        is_framed = schema_id(columns.values.at(0))
        return (self._framed if is_framed else self._bare).scan(columns, plan)

    def decode(self, records: Sequence[Record]) -> Documents:
        if all(map(_may_be_framed, records)):
            return self._framed.decode(records)
        batch = self._bare.decode(records)
        again = [index for index in batch.rejects if _may_be_framed(records[index])]
        _decode_part(self._framed, batch, again)
        return batch


class FileSchemaDecoder:
    """Values that are bare bodies of one schema."""

    def __init__(self, schema: BinarySchema, shape: Shape = WHOLE) -> None:
        self._schema, self._bodies = schema, BinaryBodies(schema, shape)

    def with_keys(self) -> Self:
        return self

    def narrowed(self, shape: Shape) -> "FileSchemaDecoder | None":
        return FileSchemaDecoder(self._schema, shape) if can_narrow(shape) else None

    def scan(self, columns: RecordColumns, plan: ScanPlan) -> Scan | None:
        """An empty value may be a tombstone, so it is left to `decode`."""
        rows = np.flatnonzero(columns.values.ends > columns.values.starts)
        found = self._bodies.scan(columns.values.take(rows), plan)
        return found and found._replace(rows=rows[found.rows])

    def decode(self, records: Sequence[Record]) -> Documents:
        values = [record.value for record in records]
        indexes = [index for index, value in enumerate(values) if value is not None]
        bodies = [value for value in values if value is not None]
        run = Run(indexes, *self._bodies.decode(bodies, 0))
        for position, (reason, detail) in run.refusals.items():
            if bodies[position].startswith(b"\0\0"):
                advice = "If it has a schema's id first, give --schema-registry"
                run.refusals[position] = Refusal(reason, f"{detail}. {advice}")
        batch = _gathered(records, [run])
        for event, value in enumerate(values if len(bodies) < len(values) else ()):
            if value is None:
                batch.reject(event, "no_value", "the record has no value")
        return batch


def _may_be_framed(record: Record) -> bool:
    """A frame starts with the byte 0 or 1. A tombstone has no value, but its key may have one."""
    return record.value is None or record.value < b"\2"


def _key_text(document: Any) -> bytes | None:
    """Text as it is, and anything else as the JSON that a JSON topic would have there."""
    if document is None:
        return None
    return document.encode() if isinstance(document, str) else msgspec.json.encode(document)


def _gathered(records: Sequence[Record], runs: list[Run]) -> Documents:
    batch = Documents([None] * len(records), records, np.arange(len(records)), {})
    for indexes, documents, refusals in runs:
        if len(indexes) == len(records):
            batch.documents = documents
        else:
            for index, document in zip(indexes, documents, strict=True):
                batch.documents[index] = document
        for position, refusal in refusals.items():
            batch.reject(indexes[position], *refusal)
    return batch


def _decode_part(decoder: Decoder, batch: Documents, indexes: Sequence[int]) -> None:
    """Put another decoder's results in some of a batch's places."""
    if not indexes:
        return
    records = list(batch.records)
    part = decoder.decode([records[index] for index in indexes])
    for position, index in enumerate(indexes):
        batch.documents[index], records[index] = part.documents[position], part.records[position]
        batch.rejects.pop(index, None)
    for position, reason, detail in part.rejects.values():
        batch.reject(indexes[position], reason, detail)
    batch.records = records
