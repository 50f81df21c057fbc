"""The scanner for JSON."""

import numpy as np

from stream_miner.decoding.scanning import json_tokens
from stream_miner.decoding.scanning.json_tokens import QUOTE, byte_at, skip_space
from stream_miner.decoding.scanning.plan import LIST, OBJECT, ROOT, UNREAD
from stream_miner.decoding.scanning.scanner import (
    DECLINED,
    Found,
    Scanner,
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
from stream_miner.jit.dialect import Bytes, Ints, Records, hot, inline, kernel

_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT, _COMMA, _COLON, _NULL = b"[]{},:n"


@kernel
def scan_json(
    nodes: Records, names: Bytes, columns: int, data: Bytes, starts: Ints, ends: Ints
) -> Found:
    """Overwrites the byte after each value with zero, so that no loop has to test for the end."""
    scanner = new_scanner(nodes, names, columns, len(starts), 16 * len(starts))
    for row in range(len(starts)):
        if lacks_room(scanner, int(ends[row] - starts[row])):
            make_room(scanner, int(ends[row] - starts[row]))
        data[ends[row]] = 0
        at = skip_space(data, int(starts[row]))
        opens = _is_opener(byte_at(data, at))
        end_record(scanner, row, opens and _document_end(scanner, data, at) == ends[row])
    return found_by(scanner)


@hot
def _document_end(scanner: Scanner, data: Bytes, at: int) -> int:
    """Each turn reads a value, or opens one, and then finds the next."""
    node, depth, closer = ROOT, 0, 0
    while True:
        byte = byte_at(data, at)
        has_opened = _is_opener(byte)
        if has_opened:
            if not enter(scanner, depth, node, LIST if byte == _OPEN_LIST else OBJECT, at):
                return DECLINED
            at, depth, closer = at + 1, depth + 1, _closer(scanner, depth)
        else:
            start, at = at, _scalar_end(data, at)
            if at == DECLINED:
                return DECLINED
            if node != UNREAD and byte != _NULL and not note_scalar(scanner, node, start, at):
                return DECLINED

        at = skip_space(data, at)
        while byte_at(data, at) == closer:
            depth, has_opened = depth - 1, False
            leave(scanner, depth, at + 1)
            at = skip_space(data, at + 1)
            if not depth:
                return at
            closer = _closer(scanner, depth - 1)
        if not has_opened:
            if byte_at(data, at) != _COMMA:
                return DECLINED
            at = skip_space(data, at + 1)

        if closer == _CLOSE_LIST:
            node = int(scanner.nodes[np.uint64(scanner.stack[np.uint64(depth - 1)].node)].elements)
        else:
            node, at = _field(scanner, depth - 1, data, at)
            if node == DECLINED:
                return DECLINED


@inline
def _is_opener(byte: int) -> bool:
    return byte | 0x20 == _OPEN_OBJECT  # [ and { differ in that bit alone


@inline
def _closer(scanner: Scanner, depth: int) -> int:
    return _CLOSE_LIST if scanner.stack[np.uint64(depth)].kind == LIST else _CLOSE_OBJECT


@inline
def _scalar_end(data: Bytes, at: int) -> int:
    if byte_at(data, at) == QUOTE:
        return json_tokens.string_end(data, at, True)
    if byte_at(data, at) > ord("9"):
        return json_tokens.literal_end(data, at)
    return json_tokens.number_end(data, at)


@inline
def _field(scanner: Scanner, depth: int, data: Bytes, at: int) -> tuple[int, int]:
    """Read a name and its colon. Returns the field's node, and where its value starts."""
    if byte_at(data, at) != QUOTE:
        return DECLINED, at
    # Names are compared as they are written, so an escape could hide one that the mapping reads.
    end = json_tokens.string_end(data, at, scanner.stack[np.uint64(depth)].node == UNREAD)
    if end == DECLINED:
        return DECLINED, at
    colon = end if byte_at(data, end) == _COLON else skip_space(data, end)
    if byte_at(data, colon) != _COLON:
        return DECLINED, at
    return field_named(scanner, depth, data, at + 1, end - 1), skip_space(data, colon + 1)
