"""The places in a document that a mapping reads, as a table that a scanner can follow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream_miner.decoding.shape import Shape
from stream_miner.jit.dialect import Bytes, Records

Path = tuple[str, ...]

NOTHING = -1
UNREAD, ROOT = range(2)  # nodes. UNREAD stands for every place that the mapping does not read
SCALAR, LIST, OBJECT = 1, 2, 4

_MOST_DOTS = 4  # each dot in a field's name doubles its spellings

# A place in a document. Its fields are a linked list of nodes, which ends with UNREAD.
NODE = np.dtype(
    [
        ("name", np.int32),  # the name is names[name:name_end]
        ("name_end", np.int32),
        ("first_field", np.int32),
        ("next_field", np.int32),
        ("elements", np.int32),  # the node of a list's elements
        ("column", np.int32),  # where the value is kept, or NOTHING
        ("source", np.int32),  # which ItemSource makes an item of it, or NOTHING
        ("declines", np.int32),  # the kinds of value that the scanner leaves to the decoder
        ("same_as", np.int32),  # a document may have only one of the nodes that share this
    ]
)


class ItemSource(NamedTuple):
    """Items are at `path`, or with `within` at that path in each element of the list there."""

    path: Path
    within: Path | None = None
    may_be_scalar: bool = True
    field: str | None = None  # its name in --fields, whose dots may stand for nesting
    may_be_bare: bool = False  # a document that is a list is then the list of items


class ScanPlan(NamedTuple):
    nodes: Records
    names: Bytes
    columns: list[Path]
    sources: Sequence[ItemSource]


def scan_plan(values: Shape, sources: Sequence[ItemSource]) -> ScanPlan | None:
    """None if two sources share a place, or a name has too many spellings."""
    builder = _Builder()
    columns = list(_whole_paths(values, ()))
    for column, path in enumerate(columns):
        builder.nodes[builder.node_at(ROOT, path)]["column"] = column
    places: list[int] = []
    for number, source in enumerate(sources):
        if (source.field or "").count(".") > _MOST_DOTS:
            return None
        paths = _spellings(source.field) if source.field else [source.path]
        own = [builder.node_at(ROOT, path) for path in paths]
        for node in own:
            builder.take_items(node, number, source)
            builder.nodes[node]["same_as"] = own[0]
        places += own
    if ROOT in places or len(set(places)) < len(places):
        return None
    nodes = np.array([tuple(node.values()) for node in builder.nodes], NODE)
    return ScanPlan(nodes, np.frombuffer(builder.names, np.uint8), columns, sources)


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[dict[str, int]] = []
        self.names = bytearray()
        self._fields: dict[tuple[int, str], int] = {}
        for _ in (UNREAD, ROOT):
            self._add()
        self.nodes[ROOT]["declines"] = LIST

    def node_at(self, node: int, path: Path) -> int:
        for name in path:
            if (node, name) not in self._fields:
                field = self._fields[node, name] = self._add(name)
                self.nodes[field]["next_field"] = self.nodes[node]["first_field"]
                self.nodes[node]["first_field"] = field
            node = self._fields[node, name]
        return node

    def take_items(self, node: int, number: int, source: ItemSource) -> None:
        elements = self.nodes[node]["elements"] = self._add()
        self.nodes[elements]["declines"] = LIST
        item = self.node_at(elements, source.within or ())
        self.nodes[item].update(source=number, declines=LIST | OBJECT)
        if source.within is None:
            declines = OBJECT if source.may_be_scalar else OBJECT | SCALAR
            self.nodes[node].update(source=number, declines=declines)
        if source.may_be_bare:
            self.nodes[ROOT].update(elements=elements, declines=0)

    def _add(self, name: str = "") -> int:
        node, number = dict.fromkeys(NODE.names or (), UNREAD), len(self.nodes)
        node.update(name=len(self.names), column=NOTHING, source=NOTHING, same_as=number)
        self.names += name.encode(errors="surrogatepass")
        self.nodes.append(node | {"name_end": len(self.names)})
        return number


def _whole_paths(shape: Shape, path: Path) -> Iterator[Path]:
    if shape.whole:
        yield path
    for name, inner in shape.fields.items():
        yield from _whole_paths(inner, (*path, name))


def _spellings(name: str) -> list[Path]:
    """`a.b` is one field, or a field within another."""
    dots = [place for place, letter in enumerate(name) if letter == "."]
    return [(name,), *((name[:dot], *rest) for dot in dots for rest in _spellings(name[dot + 1 :]))]
