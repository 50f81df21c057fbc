"""The scanner for the MessagePack that the Avro and Protobuf kernels write.

Its structure is ours, so it is trusted. Its texts are not: they are copied unchecked.
"""

import numpy as np

from stream_miner.decoding.scanning.plan import LIST, OBJECT, ROOT, SCALAR
from stream_miner.decoding.scanning.scanner import (
    DECLINED,
    Found,
    Scanner,
    character_end,
    end_record,
    enter,
    field_named,
    found_by,
    lacks_room,
    leave,
    make_room,
    new_scanner,
    note_scalar,
)
from stream_miner.decoding.wire import NIL
from stream_miner.jit.dialect import Bytes, Ints, Records, hot, inline, kernel

_OTHER, _TEXT = 0, 8

# By a value's first byte: its kind, the bytes after it that give its size, or else that size.
_MARKERS = np.zeros((256, 3), np.int64)
_MARKERS[[*range(0x80), NIL, 0xC2, 0xC3, *range(0xE0, 0x100)]] = SCALAR, 0, 0
_MARKERS[[0xCB, 0xCF, 0xD3]] = SCALAR, 0, 8
_MARKERS[0x80:0x90] = [(OBJECT, 0, size) for size in range(16)]
_MARKERS[0x90:0xA0] = [(LIST, 0, size) for size in range(16)]
_MARKERS[0xA0:0xC0] = [(_TEXT, 0, size) for size in range(32)]
_MARKERS[0xD9:0xDC] = [(_TEXT, width, 0) for width in (1, 2, 4)]
_MARKERS[0xDC:0xE0] = [(kind, width, 0) for kind in (LIST, OBJECT) for width in (2, 4)]


@kernel
def scan_message_pack(
    nodes: Records, names: Bytes, columns: int, data: Bytes, starts: Ints, ends: Ints
) -> Found:
    scanner = new_scanner(nodes, names, columns, len(starts), 16 * len(starts))
    for row in range(len(starts)):
        if lacks_room(scanner, int(ends[row] - starts[row])):
            make_room(scanner, int(ends[row] - starts[row]))
        is_object = _MARKERS[data[starts[row]], 0] == OBJECT
        end_record(
            scanner, row, is_object and _document_end(scanner, data, int(starts[row])) == ends[row]
        )
    return found_by(scanner)


@hot
def _document_end(scanner: Scanner, data: Bytes, at: int) -> int:
    """Each turn reads a value, or opens one, and then finds the next."""
    node, depth = ROOT, 0
    while True:
        start = at
        kind, size, at = _header(data, at)
        if kind & (LIST | OBJECT):
            if not enter(scanner, depth, node, kind, start):
                return DECLINED
            scanner.stack[depth].left = size
            depth += 1
        elif kind == _OTHER or (kind == _TEXT and not _is_utf8(data, at, at + size)):
            return DECLINED
        else:
            at += size
            if data[start] != NIL and not note_scalar(scanner, node, start, at):
                return DECLINED

        while not scanner.stack[depth - 1].left:
            depth -= 1
            leave(scanner, depth, at)
            if not depth:
                return at
        opened = scanner.stack[depth - 1]
        opened.left -= 1
        if opened.kind == LIST:
            node = int(scanner.nodes[opened.node].elements)
        else:
            kind, size, at = _header(data, at)
            is_name = kind == _TEXT and _is_utf8(data, at, at + size)
            node = field_named(scanner, depth - 1, data, at, at + size) if is_name else DECLINED
            at += size
            if node == DECLINED:
                return DECLINED


@inline
def _header(data: Bytes, at: int) -> tuple[int, int, int]:
    """A value's kind, its size in bytes or members, and where those start."""
    marker = data[np.uint64(at)]
    width, size = _MARKERS[marker, 1], _MARKERS[marker, 2]
    for place in range(at + 1, at + 1 + width):
        size = size << 8 | data[np.uint64(place)]
    return _MARKERS[marker, 0], size, at + 1 + width


@inline
def _is_utf8(data: Bytes, at: int, end: int) -> bool:
    while at != DECLINED and at < end:
        at = at + 1 if data[np.uint64(at)] < 0x80 else character_end(data, at)
    return at == end
