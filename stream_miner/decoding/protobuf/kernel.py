"""Copies the wanted fields of Protobuf messages, by a plan.

It takes what serializers write. Anything else goes to the library, which merges fields that come
twice and names the damage.
"""

import numpy as np

from stream_miner.decoding import wire
from stream_miner.decoding.plan import COPIED, LEFT_TO_LIBRARY, CopyPlan
from stream_miner.decoding.wire import put_byte, put_bytes, put_header, read_varint
from stream_miner.jit.dialect import Bytes, Longs, Records, hot, inline, kernel

BOOL, INT32, INT64, UINT32, UINT64, SINT32, SINT64, ENUM, DOUBLE = range(9)
STRING, TIMESTAMP, MESSAGE = range(9, 12)

# Protobuf's wire types, and two outcomes of a search for a field.
_VARINT, _FIXED64, _LENGTH, _FIXED32, _ABSENT, _ODD = 0, 1, 2, 5, -1, -2
_MOST_DEPTH = 64

# A message at `start:end`, whose field `link` is being copied. For a repeated field, `place` is
# where to look for more, and `count` is how many have been put after `header`.
_OPEN = np.dtype(
    [(name, np.int64) for name in ("node", "start", "end", "link", "place", "header", "count")]
)


@kernel
def copy_protobuf(
    plan: CopyPlan, data: Bytes, lengths: Longs, skip: int
) -> tuple[Bytes, Longs, Bytes]:
    out = wire.new_output(data, lengths, plan.labels)
    ends, verdicts = np.empty(len(lengths) + 1, np.int64), np.empty(len(lengths), np.uint8)
    stack = np.empty(_MOST_DEPTH, _OPEN)
    ends[0], start = put_header(out, 0, wire.LIST, len(lengths)), 0
    for index in range(len(lengths)):
        end = start + lengths[index]
        at = _walk(plan, stack, data, start + skip, end, out, ends[index])
        ends[index + 1] = at if at >= 0 else put_byte(out, ends[index], wire.NIL)
        verdicts[index], start = COPIED if at >= 0 else LEFT_TO_LIBRARY, end
    return out, ends, verdicts


@hot
def _walk(
    plan: CopyPlan, stack: Records, data: Bytes, start: int, end: int, out: Bytes, at: int
) -> int:
    """Where one message's copy ends. Here and below, -1 leaves the message to the library."""
    limit = at + wire.room_for(end - start)
    number, wire_type, depth = 0, _LENGTH, 0
    while True:
        node = plan.nodes[np.uint64(number)]
        if node["kind"] != MESSAGE:
            at = _scalar(plan, number, wire_type, data, start, end, out, at)
        elif wire_type != _LENGTH or depth == len(stack):
            return -1
        else:
            opened = stack[np.uint64(depth)]
            opened["node"], opened["start"], opened["end"] = number, start, end
            opened["link"], opened["place"] = node["first"], -1
            at = put_bytes(out, at, plan.labels, node["label"], node["label_end"])
            depth += 1
        wire_type = _ABSENT
        while wire_type == _ABSENT:
            if not 0 <= at <= limit:
                return -1
            if not depth:
                return at
            opened = stack[np.uint64(depth - 1)]
            if opened["link"] == plan.nodes[np.uint64(opened["node"])]["end"]:
                depth -= 1
                continue
            field = plan.links[np.uint64(opened["link"])]
            number = field["node"]
            if field["repeated"]:
                wire_type, start, end, at = _next_element(plan, stack, depth - 1, data, out, at)
            else:
                wire_type, start, end, at = _single(plan, stack, depth - 1, data, out, at)


@inline
def _single(
    plan: CopyPlan, stack: Records, depth: int, data: Bytes, out: Bytes, at: int
) -> tuple[int, int, int, int]:
    """Put a field's name and find its value, or put what stands for it."""
    opened = stack[np.uint64(depth)]
    field = plan.links[np.uint64(opened["link"])]
    opened["link"] += 1
    at = put_bytes(out, at, plan.labels, field["label"], field["label_end"])
    wire_type, start, end = _find_only(data, opened["start"], opened["end"], field["number"])
    if wire_type == _ABSENT:
        at = put_bytes(out, at, plan.labels, field["absent"], field["absent_end"])
    else:
        for rival in range(field["rivals"], field["rivals_end"]):
            if _find(data, end, opened["end"], plan.links[rival]["number"])[0] != _ABSENT:
                wire_type = _ODD
    return wire_type, start, end, at


@inline
def _next_element(
    plan: CopyPlan, stack: Records, depth: int, data: Bytes, out: Bytes, at: int
) -> tuple[int, int, int, int]:
    opened = stack[np.uint64(depth)]
    field = plan.links[np.uint64(opened["link"])]
    if opened["place"] < 0:
        at = put_bytes(out, at, plan.labels, field["label"], field["label_end"])
        opened["place"], opened["header"], opened["count"] = opened["start"], at, 0
        at += wire.HEADER
    wire_type, start, end = _find(data, opened["place"], opened["end"], field["number"])
    opened["place"] = end
    if wire_type == _ABSENT:
        put_header(out, opened["header"], wire.LIST, opened["count"])
        opened["link"], opened["place"] = opened["link"] + 1, -1
    elif wire_type == _LENGTH and plan.nodes[np.uint64(field["node"])]["kind"] < STRING:
        count, at = _packed(plan, field["node"], data, start, end, out, at)
        opened["count"] += count
        wire_type = _ABSENT
    else:
        opened["count"] += 1
    return wire_type, start, end, at


@hot
def _packed(
    plan: CopyPlan, number: int, data: Bytes, start: int, end: int, out: Bytes, at: int
) -> tuple[int, int]:
    """Put numbers that follow each other without tags, and count them."""
    wire_type = _FIXED64 if plan.nodes[number]["kind"] == DOUBLE else _VARINT
    count = 0
    while start < end and at >= 0:
        after = start + 8 if wire_type == _FIXED64 else read_varint(data, start, end)[1]
        if after > end or at + len(plan.labels) + 16 > len(out):
            return 0, -1
        at = _scalar(plan, number, wire_type, data, start, after, out, at)
        start, count = after, count + 1
    return count, at


@hot
def _find(data: Bytes, place: int, end: int, number: int) -> tuple[int, int, int]:
    """The wire type of a field's next value, and where that starts and ends."""
    while place < end:
        tag, start = read_varint(data, place, end)
        wire_type = tag & 7
        if wire_type == _LENGTH:
            length, start = read_varint(data, start, end)
            place = start + length if 0 <= length <= end else end + 1
        elif wire_type == _VARINT:
            place = read_varint(data, start, end)[1]
        elif wire_type in (_FIXED64, _FIXED32):
            place = start + (8 if wire_type == _FIXED64 else 4)
        else:
            place = end + 1
        if place > end or not 8 <= tag < 2**32:
            return _ODD, end, end
        if tag >> 3 == number:
            return wire_type, start, place
    return _ABSENT, end, end


@inline
def _find_only(data: Bytes, place: int, end: int, number: int) -> tuple[int, int, int]:
    wire_type, start, after = _find(data, place, end, number)
    return wire_type if _find(data, after, end, number)[0] == _ABSENT else _ODD, start, after


@hot
def _scalar(
    plan: CopyPlan,
    number: int,
    wire_type: int,
    data: Bytes,
    start: int,
    end: int,
    out: Bytes,
    at: int,
) -> int:
    node = plan.nodes[np.uint64(number)]
    kind = node["kind"]
    if wire_type != (_VARINT if kind < DOUBLE else _FIXED64 if kind == DOUBLE else _LENGTH):
        return -1
    if kind == STRING:
        return wire.put_text(out, at, data, start, end)
    if kind == DOUBLE:
        return wire.put_double(out, at, data, start)
    if kind == TIMESTAMP:
        return _timestamp(data, start, end, out, at)
    value = read_varint(data, start, end)[0]
    if kind == BOOL:
        return put_byte(out, at, wire.FALSE + (value != 0))
    if kind in (INT32, ENUM):
        value = int(np.int32(value))
    elif kind in (UINT32, SINT32):
        value &= 0xFFFF_FFFF
    if kind in (SINT32, SINT64):
        value = wire.unzigzag(value)
    if kind != ENUM:
        return wire.put_integer(out, at, value, kind != UINT64)
    for symbol in plan.links[node["first"] : node["end"]]:
        if symbol["number"] == value:
            return put_bytes(out, at, plan.labels, symbol["label"], symbol["label_end"])
    return -1


@hot
def _timestamp(data: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    seconds_type, seconds_at, seconds_end = _find_only(data, start, end, 1)
    nanos_type, nanos_at, nanos_end = _find_only(data, start, end, 2)
    if seconds_type not in (_VARINT, _ABSENT) or nanos_type not in (_VARINT, _ABSENT):
        return -1
    seconds = read_varint(data, seconds_at, seconds_end)[0]  # zero if it is absent
    nanos = read_varint(data, nanos_at, nanos_end)[0]
    if not wire.can_put_time(seconds) or not 0 <= nanos < 10**9:
        return -1
    return wire.put_time(out, at, seconds, nanos // 1000)
