"""Walks Avro bodies by a plan: checks every byte's place, and copies what is wanted.

fastavro believes the counts that it reads, so a few damaged bytes could keep it busy for ever. It
gets only the bodies that have passed here.
"""

import numpy as np

from stream_miner.decoding import wire
from stream_miner.decoding.plan import COPIED, DAMAGED, LEFT_TO_LIBRARY, CopyPlan
from stream_miner.decoding.wire import put_byte, put_bytes, put_header
from stream_miner.jit.dialect import Bytes, Longs, Records, hot, inline, kernel

NULL, BOOLEAN, LONG, TIMESTAMP, DOUBLE, FIXED, STRING, ENUM, UNION, RECORD, ARRAY, MAP = range(12)

# A record, array or map that is being read. `left` counts its fields, or the elements in its block.
_OPEN = np.dtype([(name, np.int64) for name in ("node", "left", "header", "count")])


@kernel
def copy_avro(plan: CopyPlan, data: Bytes, lengths: Longs, skip: int) -> tuple[Bytes, Longs, Bytes]:
    out = wire.new_output(data, lengths, plan.labels)
    ends, verdicts = np.empty(len(lengths) + 1, np.int64), np.empty(len(lengths), np.uint8)
    stack = np.empty(wire.MOST_DEPTH, _OPEN)
    ends[0], start = put_header(out, 0, wire.LIST, len(lengths)), 0
    for index in range(len(lengths)):
        end = start + lengths[index]
        verdict, at = _walk(plan, stack, data, start + skip, end, out, ends[index])
        ends[index + 1] = at if verdict == COPIED else put_byte(out, ends[index], wire.NIL)
        verdicts[index], start = verdict, end
    return out, ends, verdicts


@hot
def _walk(
    plan: CopyPlan, stack: Records, data: Bytes, place: int, end: int, out: Bytes, at: int
) -> tuple[int, int]:
    """One body's verdict, and where its copy ends."""
    begin, limit = at, at + wire.room_for(end - place)
    verdict, number, depth = COPIED, 0, 0
    for _ in range(4 * (end - place) + 8192):  # a null takes no bytes, so bytes bound nothing
        node = plan.nodes[np.uint64(number)]
        if node["kind"] == UNION:
            branch, place = _read_long(data, place, end)
            if not 0 <= branch < node["end"] - node["first"]:
                break
            number = plan.links[node["first"] + branch]["node"]
            continue
        if node["kind"] < RECORD:
            place, at = _scalar(plan, number, data, place, end, out, at)
        elif depth == len(stack):
            break
        else:
            at = _open(plan, number, stack, depth, out, at)
            depth += 1
        if not 0 <= at <= limit:
            verdict, at = LEFT_TO_LIBRARY, begin
        number = -1
        while depth and number < 0 and place <= end:
            number, place, at = _next_part(plan, stack, depth - 1, data, place, end, out, at)
            depth -= number < 0
        if number < 0:
            return (verdict if place == end else DAMAGED), at
    return DAMAGED, at


@inline
def _read_long(data: Bytes, place: int, end: int) -> tuple[int, int]:
    value, place = wire.read_varint(data, place, end)
    return wire.unzigzag(value), place


@inline
def _string(wanted: int, data: Bytes, place: int, end: int, out: Bytes, at: int) -> tuple[int, int]:
    length, place = _read_long(data, place, end)
    if not 0 <= length <= end - place:
        return end + 1, at
    return place + length, wire.put_text(out, at, data, place, place + length) if wanted else at


@inline
def _scalar(
    plan: CopyPlan, number: int, data: Bytes, place: int, end: int, out: Bytes, at: int
) -> tuple[int, int]:
    """The places after it: past `end` if it is damaged, and -1 in `out` if it cannot be copied."""
    node = plan.nodes[np.uint64(number)]
    kind, wanted, size = node["kind"], node["wanted"], node["size"]
    if kind == STRING:
        return _string(wanted, data, place, end, out, at)
    if kind == NULL:
        return place, put_byte(out, at, wire.NIL) if wanted else at
    if kind in (DOUBLE, FIXED, BOOLEAN):
        if size > end - place or (kind == BOOLEAN and data[place] > 1):
            return end + 1, at
        if wanted and kind == DOUBLE:
            at = wire.put_double(out, at, data, place)
        elif wanted:
            at = put_byte(out, at, wire.FALSE + data[place])
        return place + size, at
    value, place = _read_long(data, place, end)
    if kind == ENUM:
        if not 0 <= value < node["end"] - node["first"]:
            return end + 1, at
        symbol = plan.links[node["first"] + value]
        return place, put_bytes(out, at, plan.labels, symbol["label"], symbol["label_end"])
    if not wanted:
        return place, at
    if kind == LONG:
        return place, wire.put_integer(out, at, value, True)
    if not wire.can_put_time(value // size):
        return place, -1
    return place, wire.put_time(out, at, value // size, value % size * 1_000_000 // size)


@inline
def _open(plan: CopyPlan, number: int, stack: Records, depth: int, out: Bytes, at: int) -> int:
    node, opened = plan.nodes[np.uint64(number)], stack[np.uint64(depth)]
    opened["node"], opened["header"], opened["count"] = number, at, 0
    if node["kind"] == RECORD:
        opened["left"] = node["end"] - node["first"]
        return put_bytes(out, at, plan.labels, node["label"], node["label_end"])
    opened["left"] = 0
    return at + wire.HEADER if node["wanted"] else at


@inline
def _next_part(
    plan: CopyPlan,
    stack: Records,
    depth: int,
    data: Bytes,
    place: int,
    end: int,
    out: Bytes,
    at: int,
) -> tuple[int, int, int]:
    """The node of the next field or element, or -1 if there is none; and both places."""
    opened = stack[np.uint64(depth)]
    node = plan.nodes[np.uint64(opened["node"])]
    if node["kind"] == RECORD:
        if not opened["left"]:
            return -1, place, at
        field = plan.links[np.uint64(node["end"] - opened["left"])]
        opened["left"] -= 1
        at = put_bytes(out, at, plan.labels, field["label"], field["label_end"])
        return field["node"], place, at
    if not opened["left"]:
        count, place = _read_long(data, place, end)
        if count < 0:  # the block's size in bytes follows
            place = _read_long(data, place, end)[1]
        opened["left"] = abs(count)
    if not opened["left"]:
        if node["wanted"]:
            marker = wire.MAP if node["kind"] == MAP else wire.LIST
            put_header(out, opened["header"], marker, opened["count"])
        return -1, place, at
    opened["left"] -= 1
    opened["count"] += 1
    if node["kind"] == MAP:
        place, at = _string(node["wanted"], data, place, end, out, at)
    return plan.links[np.uint64(node["first"])]["node"], place, at
