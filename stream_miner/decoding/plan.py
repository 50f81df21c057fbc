"""A writer's schema and a mapping's shape, as tables that a kernel can follow.

The libraries build every field of a record as a Python object, which costs several times as much
as the rest of the worker. So a kernel copies the fields that are read into MessagePack, and msgspec
builds just those. Whatever a kernel does not handle, it leaves to the format's library.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.decoding.shape import WHOLE, Shape
from stream_miner.jit.dialect import Bytes, Records

# What a kernel says of a body.
COPIED, LEFT_TO_LIBRARY, DAMAGED = range(3)

# A type. `label:label_end` is MessagePack to put before its value, and `first:end` are its links.
# `size` is the bytes of a value of fixed size, or the units of a timestamp in a second.
NODE = np.dtype(
    [(name, np.int64) for name in ("kind", "wanted", "size", "label", "label_end", "first", "end")]
)
# A field, a union's branch, a list's element or an enum's symbol. The last five are Protobuf's:
# `absent:absent_end` stands for a field that is not there, and `rivals:rivals_end` are the links of
# the other fields of its oneof.
LINK = np.dtype(
    [(name, np.int64) for name in ("node", "label", "label_end", "number", "repeated")]
    + [(name, np.int64) for name in ("absent", "absent_end", "rivals", "rivals_end")]
)


class CopyPlan(NamedTuple):
    nodes: Records  # the first is the body's own type
    links: Records
    labels: Bytes


class NoPlanError(Exception):
    """The mapping reads a type that only the library decodes."""


def shape_of_field(shape: Shape | None, name: str) -> Shape | None:
    """What is read of a field. None means nothing."""
    if shape is None or shape.fields or shape.elements:
        return shape and shape.fields.get(name)
    return WHOLE


def shape_of_elements(shape: Shape | None) -> Shape | None:
    """What is read of a list's elements. To copy more than is read does no harm."""
    return shape and (shape.elements or WHOLE)


def map_header(entries: int) -> bytes:
    return b"\xdf" + entries.to_bytes(4)


class PlanBuilder:
    def __init__(self) -> None:
        self._nodes: list[dict[str, int]] = []
        self._links: list[dict[str, int]] = []
        self._labels = bytearray()
        self._numbers: dict[Hashable, int] = {}

    def node(self, identity: Hashable, describe: Callable[[], dict[str, int]]) -> int:
        """A node's number. It is described once, so a type may contain itself."""
        if identity not in self._numbers:
            number = self._numbers[identity] = len(self._nodes)
            self._nodes.append({})
            self._nodes[number] = describe()
        return self._numbers[identity]

    def links(self, links: list[dict[str, int]], name: str = "") -> dict[str, int]:
        """Store links side by side. Returns the fields that point to them."""
        first = len(self._links)
        self._links += links
        return {name or "first": first, f"{name}_end" if name else "end": len(self._links)}

    def packed(self, message_pack: bytes, name: str = "label") -> dict[str, int]:
        """Store bytes for the kernel to copy. Returns the fields that point to them."""
        start = len(self._labels)
        self._labels += message_pack
        return {name: start, f"{name}_end": len(self._labels)}

    def label(self, value: object, name: str = "label") -> dict[str, int]:
        return self.packed(msgspec.msgpack.encode(value), name)

    def plan(self) -> CopyPlan:
        labels = np.frombuffer(self._labels, np.uint8).copy()
        return CopyPlan(_table(self._nodes, NODE), _table(self._links, LINK), labels)


def _table(rows: list[dict[str, int]], dtype: np.dtype[np.void]) -> Records:
    return np.array([tuple(row.get(name, 0) for name in dtype.names or ()) for row in rows], dtype)
