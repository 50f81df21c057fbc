"""Decodes the bodies of one schema: by its kernel where that can, and else by its library."""

from collections.abc import Callable
from contextlib import suppress
from types import GenericAlias
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from stream_miner.columns.spans import Spans
from stream_miner.decoding.plan import COPIED, DAMAGED, CopyPlan, NoPlanError
from stream_miner.decoding.scanning.plan import ScanPlan
from stream_miner.decoding.scanning.scan import MESSAGE_PACK, Scan, scan
from stream_miner.decoding.shape import Shape, type_of
from stream_miner.jit.dialect import Bytes, Longs
from stream_miner.rejections import Reason

# From a plan, values laid end to end, their lengths and the bytes to skip of each, to: MessagePack
# with one document for each value, where each of those ends, and the verdicts.
Kernel = Callable[[CopyPlan, Bytes, Longs, int], tuple[Bytes, Longs, Bytes]]

_BAD_DATA = (msgspec.DecodeError, ValueError, RecursionError)


class Refusal(NamedTuple):
    reason: Reason
    detail: str


Decoded = tuple[list[Any], dict[int, Refusal]]  # each value's document or None, and each refusal


class BodyDecoder(Protocol):
    def decode(self, values: list[bytes], skip: int) -> Decoded:
        """Each body follows `skip` bytes of framing."""

    def scan(self, bodies: Spans, plan: ScanPlan) -> Scan | None: ...


class BinarySchema(Protocol):
    """An Avro schema, or a Protobuf message type."""

    name: str  # for messages
    reason: Reason

    @property
    def kernel(self) -> Kernel: ...

    def plan(self, shape: Shape | None) -> CopyPlan:
        """Raises NoPlanError, unless the shape is None: the kernel then only checks the body."""

    def read(self, body: bytes, shape: Shape) -> Any:
        """At least the shape's part of a body that the kernel has checked. Raises ValueError."""


class BinaryBodies:
    def __init__(self, schema: BinarySchema, shape: Shape) -> None:
        document_type = self._type = type_of(shape)
        self._schema, self._shape = schema, shape
        self._unpack = msgspec.msgpack.Decoder(document_type).decode
        self._unpack_all = msgspec.msgpack.Decoder(GenericAlias(list, document_type)).decode
        try:
            self._plan, self._copies = schema.plan(shape), True
        except (NoPlanError, RecursionError):
            self._plan, self._copies = schema.plan(None), False

    def decode(self, values: list[bytes], skip: int) -> Decoded:
        data = np.frombuffer(bytearray().join(values), np.uint8)
        lengths = np.fromiter(map(len, values), np.int64, len(values))
        packed, ends, verdicts = self._schema.kernel(self._plan, data, lengths, skip)
        documents: list[Any] = [None] * len(values)
        done = (verdicts == COPIED) & self._copies
        if self._copies:
            try:
                documents = self._unpack_all(packed[: ends[-1]].data)
            except _BAD_DATA:  # some text is not UTF-8
                for index in np.flatnonzero(done).tolist():
                    done[index] = False
                    with suppress(*_BAD_DATA):
                        documents[index] = self._unpack(packed[ends[index] : ends[index + 1]].data)
                        done[index] = True
        refusals = {}
        for index in np.flatnonzero(~done).tolist():
            try:
                documents[index] = self._read(values[index][skip:], verdicts[index])
            except _BAD_DATA as error:
                refusals[index] = Refusal(self._schema.reason, f"not {self._schema.name}: {error}")
        return documents, refusals

    def scan(self, bodies: Spans, plan: ScanPlan) -> Scan | None:
        """A body that the kernel does not copy is a null, which the scanner declines."""
        if not self._copies:
            return None
        lengths = (bodies.ends - bodies.starts).astype(np.int64)
        packed, ends, _ = self._schema.kernel(self._plan, bodies.joined(), lengths, 0)
        places = ends.astype(np.int32)
        return scan(MESSAGE_PACK, plan, Spans(packed, places[:-1], places[1:]))

    def _read(self, body: bytes, verdict: int) -> Any:
        if verdict == DAMAGED:
            raise ValueError("it is cut short, too long, nested too deeply or of another schema")
        return msgspec.convert(self._schema.read(body, self._shape), self._type)
