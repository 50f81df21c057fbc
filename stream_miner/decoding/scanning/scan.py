"""Runs a scanner, and has msgspec decode what it found."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_miner.columns.spans import Spans
from stream_miner.decoding.scanning.json_scanner import scan_json
from stream_miner.decoding.scanning.message_pack_scanner import scan_message_pack
from stream_miner.decoding.scanning.plan import Path, ScanPlan
from stream_miner.decoding.scanning.scanner import Found
from stream_miner.decoding.wire import LIST, NIL
from stream_miner.jit.dialect import Flags, Ints, Longs


class Scan(NamedTuple):
    rows: Longs  # the records that were not declined. All else is by place among these
    columns: dict[Path, list[Any]]
    has_items: Flags  # false where no source has a list, or a value that is not null
    item_values: list[list[Any]]  # the distinct values of each source
    items: Ints  # numbers that count through all of `item_values`
    offsets: Longs


class Syntax(NamedTuple):
    scanner: Callable[..., Found]
    decode: Callable[[Spans], list[Any]]  # an empty span is a null


def scan(syntax: Syntax, plan: ScanPlan, values: Spans) -> Scan:
    width = len(plan.columns)
    found = syntax.scanner(plan.nodes, plan.names, width, *values)
    rows, cell_starts, cell_ends, has_items, offsets, item_starts, item_ends, sources = found

    columns: dict[Path, list[Any]] = {}
    for column, path in enumerate(plan.columns):
        cells = Spans(
            values.data, cell_starts[column::width].copy(), cell_ends[column::width].copy()
        )
        columns[path] = syntax.decode(cells) if cells.ends.any() else [None] * len(rows)

    spans, item_values = Spans(values.data, item_starts, item_ends), []
    if len(plan.sources) == 1:
        distinct, items = spans.distinct()
        item_values.append(syntax.decode(distinct))
    else:
        items = np.empty(len(sources), np.int32)
        for source in range(len(plan.sources)):
            own = np.flatnonzero(sources == source)
            distinct, numbers = spans.take(own).distinct()
            items[own] = numbers + sum(map(len, item_values))
            item_values.append(syntax.decode(distinct))
    return Scan(rows, columns, has_items, item_values, items, offsets)


def _decode_json(spans: Spans) -> list[Any]:
    return msgspec.json.decode(b"[" + spans.joined(b",", b"null").data + b"]", type=list)


def _decode_message_pack(spans: Spans) -> list[Any]:
    header = bytes([LIST]) + len(spans.starts).to_bytes(4)
    return msgspec.msgpack.decode(header + spans.joined(b"", bytes([NIL])).data, type=list)


JSON = Syntax(scan_json, _decode_json)
MESSAGE_PACK = Syntax(scan_message_pack, _decode_message_pack)
