"""What the scanners of all formats share: following a plan, and noting what it asks for."""

from typing import Annotated

import numpy as np

from stream_miner.decoding.scanning.plan import LIST, NODE, NOTHING, SCALAR, UNREAD
from stream_miner.jit.dialect import (
    Bytes,
    Flags,
    Ints,
    Longs,
    Records,
    grown,
    hot,
    inline,
    subroutine,
)
from stream_miner.jit.structs import struct

DECLINED = -1  # in place of a node, or of a place in the data
MOST_DEPTH = 64

# A list or an object that is being read. `scope` is where the document or the list element that
# holds it starts: a field comes once in its scope. `left` counts members, where the format does.
_OPEN = np.dtype([(name, np.int64) for name in ("node", "kind", "start", "scope", "left")])

# The rows, their cells' starts and ends, whether they have items, and those items: their offsets by
# row, their starts, their ends and their sources.
Found = tuple[Longs, Ints, Ints, Flags, Longs, Ints, Ints, Ints]


@struct
class Scanner:
    nodes: Annotated[Records, NODE]
    names: Bytes
    stack: Annotated[Records, _OPEN]
    seen_in: Longs  # the last scope that had each node
    columns: int
    taken: int  # records that have been scanned, and not declined
    items: int
    rows: Longs
    cell_starts: Ints  # `columns` for each row
    cell_ends: Ints
    has_items: Flags
    offsets: Longs
    item_starts: Ints
    item_ends: Ints
    item_sources: Ints


@subroutine
def new_scanner(nodes: Records, names: Bytes, columns: int, records: int, items: int) -> Scanner:
    scanner = Scanner()
    scanner.nodes, scanner.names, scanner.columns = nodes, names, columns
    scanner.stack, scanner.seen_in = np.empty(MOST_DEPTH, _OPEN), np.zeros(len(nodes), np.int64)
    scanner.rows, scanner.offsets = np.empty(records, np.int64), np.zeros(records + 1, np.int64)
    scanner.cell_starts = np.zeros(records * columns, np.int32)
    scanner.cell_ends = np.zeros(records * columns, np.int32)
    scanner.has_items = np.zeros(records, np.bool_)
    scanner.item_starts, scanner.item_ends = np.empty(items, np.int32), np.empty(items, np.int32)
    scanner.item_sources = np.empty(items, np.int32)
    return scanner


@inline
def lacks_room(scanner: Scanner, size: int) -> bool:
    """For the items of a record of so many bytes. Each takes one at least."""
    return scanner.items + size > len(scanner.item_starts)


@subroutine
def make_room(scanner: Scanner, size: int) -> None:
    scanner.item_starts = grown(scanner.item_starts, scanner.items + size)
    scanner.item_ends = grown(scanner.item_ends, scanner.items + size)
    scanner.item_sources = grown(scanner.item_sources, scanner.items + size)


@subroutine
def found_by(scanner: Scanner) -> Found:
    rows, cells, items = scanner.taken, scanner.taken * scanner.columns, scanner.items
    return (
        scanner.rows[:rows],
        scanner.cell_starts[:cells],
        scanner.cell_ends[:cells],
        scanner.has_items[:rows],
        scanner.offsets[: rows + 1],
        scanner.item_starts[:items],
        scanner.item_ends[:items],
        scanner.item_sources[:items],
    )


@inline
def end_record(scanner: Scanner, row: int, is_taken: bool) -> None:
    """Keep what was noted of a record, or forget it."""
    if is_taken:
        scanner.rows[scanner.taken] = row
        scanner.taken += 1
        scanner.offsets[scanner.taken] = scanner.items
    else:
        scanner.items, scanner.has_items[scanner.taken] = scanner.offsets[scanner.taken], False
        for cell in range(scanner.taken * scanner.columns, (scanner.taken + 1) * scanner.columns):
            scanner.cell_starts[cell] = scanner.cell_ends[cell] = 0


@inline
def note_scalar(scanner: Scanner, number: int, start: int, end: int) -> bool:
    """A null needs no note. False if the record is declined."""
    node = scanner.nodes[np.uint64(number)]
    _note_cell(scanner, node.column, start, end)
    if node.source != NOTHING:
        item = np.uint64(scanner.items)
        scanner.item_starts[item], scanner.item_ends[item] = start, end
        scanner.item_sources[item] = node.source
        scanner.has_items[np.uint64(scanner.taken)] = True
        scanner.items += 1
    return not node.declines & SCALAR


@inline
def enter(scanner: Scanner, depth: int, number: int, kind: int, start: int) -> bool:
    """Open a list or an object within `depth` others. False if the record is declined."""
    node = scanner.nodes[np.uint64(number)]
    if depth == MOST_DEPTH or node.declines & kind:
        return False
    opened, outer = scanner.stack[np.uint64(depth)], scanner.stack[np.uint64(max(depth - 1, 0))]
    opened.scope = start + 1 if depth == 0 or outer.kind == LIST else outer.scope
    opened.node, opened.kind, opened.start = number, kind, start
    if kind == LIST and node.elements != UNREAD:
        scanner.has_items[np.uint64(scanner.taken)] = True
    return True


@inline
def leave(scanner: Scanner, depth: int, end: int) -> None:
    opened = scanner.stack[np.uint64(depth)]
    _note_cell(scanner, scanner.nodes[np.uint64(opened.node)].column, opened.start, end)


@inline
def field_named(scanner: Scanner, depth: int, data: Bytes, start: int, end: int) -> int:
    """The node of a field of the object at this depth. DECLINED if the field has come before."""
    opened = scanner.stack[np.uint64(depth)]
    number = int(scanner.nodes[np.uint64(opened.node)].first_field)
    while number != UNREAD:
        field = scanner.nodes[np.uint64(number)]
        if field.name_end - field.name == end - start and _has_name(scanner, number, data, start):
            if scanner.seen_in[np.uint64(field.same_as)] == opened.scope:
                return DECLINED
            scanner.seen_in[np.uint64(field.same_as)] = opened.scope
            return number
        number = int(field.next_field)
    return UNREAD


@hot
def character_end(data: Bytes, at: int) -> int:
    """The place after a character that is not ASCII, or DECLINED if it is not UTF-8 (RFC 3629)."""
    first = data[at]
    if not 0xC2 <= first <= 0xF4:
        return DECLINED
    least = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    most = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    end = at + 2 + (first >= 0xE0) + (first >= 0xF0)
    for place in range(at + 1, end):
        if not least <= data[place] <= most:
            return DECLINED
        least, most = 0x80, 0xBF
    return int(end)


@inline
def _note_cell(scanner: Scanner, column: int, start: int, end: int) -> None:
    if column != NOTHING:
        cell = np.uint64(scanner.taken * scanner.columns + column)
        scanner.cell_starts[cell], scanner.cell_ends[cell] = start, end


@inline
def _has_name(scanner: Scanner, number: int, data: Bytes, start: int) -> bool:
    field, difference = scanner.nodes[np.uint64(number)], 0
    for index in range(field.name_end - field.name):
        difference |= scanner.names[np.uint64(field.name + index)] ^ data[np.uint64(start + index)]
        if difference:
            break
    return difference == 0
