"""Decodes values or keys that name their schemas. A batch may hold several."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple, Protocol

import numpy as np

from stream_miner.decoding.bodies import BinaryBodies, BodyDecoder, Refusal
from stream_miner.decoding.framing import SchemaId, message_indexes, schema_id
from stream_miner.decoding.json_decoder import JsonBodies
from stream_miner.decoding.packed_records import RecordColumns
from stream_miner.decoding.records import Record
from stream_miner.decoding.scanning.plan import ScanPlan
from stream_miner.decoding.scanning.scan import Scan
from stream_miner.decoding.shape import Shape

_MOST_PLANS = 1024
_NO_REGISTRY = "it has a schema's id, and is not JSON: for Avro or Protobuf, give --schema-registry"


class WriterSchemas(Protocol):
    def get(self, wanted: dict[SchemaId, float]) -> dict[SchemaId, Any]:
        """For each id a Refusal, a BinarySchema, None for JSON, or a Protobuf file.

        Such a file is a function from message indexes to a BinarySchema.
        """


class Run(NamedTuple):
    """The decoded records of a batch that have the same frame."""

    indexes: Sequence[int]
    documents: list[Any]
    refusals: dict[int, Refusal]  # by position in `indexes`


class _Frame(NamedTuple):
    id: SchemaId
    length: int
    header: bytes | None  # the header's value, if the frame is there


class FramedReader:
    """With no schemas, it takes every body for JSON."""

    def __init__(self, schemas: WriterSchemas | None, shape: Shape) -> None:
        self._schemas = schemas
        self._json = JsonBodies(shape, "" if schemas else _NO_REGISTRY)
        self._bodies = lru_cache(_MOST_PLANS)(lambda schema: BinaryBodies(schema, shape))

    def read(
        self, records: Sequence[Record], parts: list[Any], headers: list[Any] | None
    ) -> tuple[list[Run], Sequence[int]]:
        """Also returns the indexes of those that have no frame.

        `parts` are the records' values or keys, and `headers` are from `header_frames`.
        """
        groups, unframed = _group(parts, headers)
        written = {frame.id: records[own[0]].timestamp / 1000 for frame, own in groups.items()}
        schemas = self._schemas.get(written) if self._schemas and written else {}
        runs = []
        for frame, indexes in groups.items():
            schema = schemas.get(frame.id)
            if isinstance(schema, Refusal):
                runs.append(_refused(indexes, schema))
            elif callable(schema):
                runs += self._messages(schema, frame, parts, indexes)
            else:
                bodies = self._bodies(schema) if schema else self._json
                runs.append(_run(bodies, parts, indexes, 0 if frame.header else frame.length))
        return runs, unframed

    def scan(self, columns: RecordColumns, plan: ScanPlan) -> Scan | None:
        """Scans the values that have the frame of the first. Usually that is all of them."""
        values = columns.values
        first = int(np.argmax(values.ends > values.starts))
        value = values.at(first)
        if not (frame := schema_id(value)):
            return self._json.scan(values, plan)
        (number, length), written = frame, columns.timestamps[first] / 1000
        schema = self._schemas.get({number: written})[number] if self._schemas else None
        if isinstance(schema, Refusal):
            return None
        if callable(schema):
            try:
                path, length = message_indexes(value, length)
                schema = schema(tuple(path))
            except ValueError:
                return None
        rows = np.flatnonzero(values.starting_with(value[:length]))
        framed = values.take(rows)
        bodies = self._bodies(schema) if schema else self._json
        found = bodies.scan(framed._replace(starts=framed.starts + length), plan)
        return found and found._replace(rows=rows[found.rows])

    def _messages(
        self, file: Callable[..., Any], frame: _Frame, parts: list[bytes], rest: Sequence[int]
    ) -> Iterator[Run]:
        """After the schema's id, a Protobuf frame says which of the schema's messages follows."""
        while rest:
            first, own, skip = frame.header or parts[rest[0]], rest, 0
            try:
                path, end = message_indexes(first, frame.length)
                bodies = self._bodies(file(tuple(path)))
            except ValueError as error:
                yield _refused(rest[:1], Refusal("bad_protobuf", f"schema {frame.id}: {error}"))
                rest = rest[1:]
                continue
            rest = ()
            if not frame.header:
                skip, start = end, first[:end]
                if not _all_start_with(_subset(parts, own), start):
                    rest = [index for index in own if not parts[index].startswith(start)]
                    own = [index for index in own if parts[index].startswith(start)]
            yield _run(bodies, parts, own, skip)


def header_frames(records: Sequence[Record], name: str) -> list[Any] | None:
    """Each record's last header of this name, or None. No list at all if no record has one."""
    headers = [record.headers for record in records]
    if not any(headers):
        return None
    frames = [dict(own).get(name) if own else None for own in headers]
    return frames if any(frames) else None


def _group(
    parts: list[Any], headers: list[Any] | None
) -> tuple[dict[_Frame, Sequence[int]], Sequence[int]]:
    found = schema_id(parts[0] or b"") if parts and not headers else None
    if found and all(parts) and _all_start_with(parts, parts[0][: found[1]]):
        return {_Frame(*found, None): range(len(parts))}, ()
    by_start: defaultdict[tuple[bytes, bool], list[int]] = defaultdict(list)
    unframed = []
    for index, (part, header) in enumerate(zip(parts, headers or repeat(None), strict=False)):
        if header and part is not None:
            by_start[header, True].append(index)
        elif part and part[0] < 2:
            by_start[part[: 17 if part[0] else 5], False].append(index)
        else:
            unframed.append(index)
    groups: dict[_Frame, Sequence[int]] = {}
    for (start, is_header), indexes in by_start.items():
        if found := schema_id(start):
            groups[_Frame(*found, start if is_header else None)] = indexes
        else:
            unframed += indexes
    return groups, unframed


def _all_start_with(parts: list[bytes], start: bytes) -> bool:
    return all(map(bytes.startswith, parts, repeat(start)))


def _subset(parts: list[bytes], indexes: Sequence[int]) -> list[bytes]:
    return parts if len(indexes) == len(parts) else [parts[index] for index in indexes]


def _run(bodies: BodyDecoder, parts: list[bytes], indexes: Sequence[int], skip: int) -> Run:
    return Run(indexes, *bodies.decode(_subset(parts, indexes), skip))


def _refused(indexes: Sequence[int], refusal: Refusal) -> Run:
    return Run(indexes, [None] * len(indexes), dict.fromkeys(range(len(indexes)), refusal))
