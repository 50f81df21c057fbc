"""Chooses the items that have a row in a look, and sets their bits."""

from math import log

import numpy as np

from stream_miner.jit.bits import bit
from stream_miner.jit.dialect import Ints, Words, grown, hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, find_word
from stream_miner.jit.sorting import sorter
from stream_miner.jit.vectors import clear, fill
from stream_miner.signals.look import (
    EVERY_BASKET,
    FIRST_ITEM_ROW,
    NOTHING,
    TARGET,
    UNEXPLAINED,
    UNEXPLAINED_TARGET,
    UNUSED,
    Look,
    bar_for,
    copy_row,
    old_start,
)
from stream_miner.signals.statistics import Tally, item_cost_among, score_of
from stream_miner.window.store.stored_items import item_at

_FEWEST_HITS = 5
_MOST_ROWS = 4096
_FREE_WORDS = 1 << 20  # the rows may take this many words, or as much memory as the baskets do


@hot
def fewest_hits(look: Look, items: int) -> int:
    """The fewest recent hits with which a combination of this many items could fire."""
    hits = _FEWEST_HITS
    while hits < 64 and not look.parameters.targeted:
        best = Tally(float(hits), float(max(look.recent, hits)), 0.0, float(look.old))
        if score_of(best, look.growth) >= bar_for(look, items):
            break
        hits += 1
    return hits


@subroutine
def choose_rows(look: Look) -> bool:
    """List the items that have enough recent hits. Returns whether anything could fire."""
    listed, hits = _count_hits(look)
    look.item_cost = item_cost_among(0)
    least = fewest_hits(look, 1) if hits >= _FEWEST_HITS else _FEWEST_HITS
    counts, items = look.by_item, look.row_items
    look.cells = _cells_at(look, 0, look.recent) + _cells_at(look, old_start(look), look.old)
    most = min(_MOST_ROWS, max(_FREE_WORDS, look.cells // 2) // look.words)
    while True:  # raise the least number of hits until few enough items have it
        rows = FIRST_ITEM_ROW
        for position in range(FIRST_ITEM_ROW, listed):
            item = items[np.uint64(position)]
            if counts[np.uint64(item)] >= least and item != look.target:
                items[rows] = item
                rows += 1
            else:
                counts[np.uint64(item)] = 0
        if rows - FIRST_ITEM_ROW <= most:
            break
        listed, least = rows, least + 1 + least // 8
    for item in items[FIRST_ITEM_ROW:rows]:
        counts[np.uint64(item)] = 0
    # Items' numbers depend on other keys and on restarts, so they must not decide any tie.
    _sort_by_hash(items, FIRST_ITEM_ROW, rows, look.name_hashes)
    look.rows = look.searched_rows = rows
    look.item_cost = item_cost_among(rows - FIRST_ITEM_ROW)
    # In a wide basket, there are many items that all of a few hits may share by luck.
    width = look.cells / (look.recent + look.old)
    look.name_cost = max(look.item_cost + 1, 1.6 * log(width + 1))
    return hits >= _FEWEST_HITS if look.parameters.targeted else rows > FIRST_ITEM_ROW


@inline
def _has_lower_hash(one: int, other: int, hashes: Words) -> bool:
    return bool(hashes[np.uint64(one)] < hashes[np.uint64(other)])


_sort_by_hash = sorter(_has_lower_hash)


@hot
def _cells_at(look: Look, start: int, baskets: int) -> int:
    offsets, cells = look.cursor.offsets, 0
    if baskets and not look.parameters.timed:
        return int(offsets[look.columns[start] + baskets] - offsets[look.columns[start]])
    for column in look.columns[start : start + baskets]:
        cells += offsets[np.uint64(column + 1)] - offsets[np.uint64(column)]
    return cells


@subroutine
def _count_hits(look: Look) -> tuple[int, int]:
    """Count and list the items of the recent baskets that hold the target.

    Returns the end of that list in `row_items`, and how many such baskets there are.
    """
    room = FIRST_ITEM_ROW + 1 + min(_cells_at(look, 0, look.recent), len(look.by_item))
    if room > len(look.row_items):
        look.row_items = np.empty(2 * room, np.int32)
    return _count_into(look, look.row_items)


@hot
def _count_into(look: Look, distinct: Ints) -> tuple[int, int]:
    cursor, counts = look.cursor, look.by_item
    items, offsets = (cursor.items, cursor.wide), cursor.offsets
    listed, hits, target = FIRST_ITEM_ROW, 0, look.target
    for column in look.columns[: look.recent]:
        start, end = offsets[np.uint64(column)], offsets[np.uint64(column + 1)]
        is_hit = not look.parameters.targeted
        if target != ABSENT:
            for cell in range(start, end):
                is_hit |= item_at(items, cell) == target
        if is_hit:
            hits += 1
            for cell in range(start, end):
                item = item_at(items, cell)
                distinct[np.uint64(listed)] = item
                listed += counts[np.uint64(item)] == 0
                counts[np.uint64(item)] += 1
    return listed, hits


@subroutine
def row_for(look: Look, hashed: np.uint64) -> int:
    """The row of the item whose name has this hash, added if need be. Call it before `set_bits`."""
    slots = look.names.slots
    item = entry_at(slots, find_word(slots, hashed, (look.name_hashes, hashed)))
    if item == ABSENT:
        return NOTHING
    for row in range(FIRST_ITEM_ROW, look.rows):
        if look.row_items[row] == item:
            return row
    if look.rows >= len(look.row_items):  # it is still empty if `choose_rows` has never run
        look.row_items = grown(look.row_items, look.rows + 1)
    look.row_items[look.rows] = item
    look.rows += 1
    return look.rows - 1


@subroutine
def set_bits(look: Look) -> None:
    if look.rows * look.words > len(look.bits):
        look.bits = np.empty(look.rows * look.words * 5 // 4, np.uint64)
    clear(look.bits, 0, look.rows * look.words)
    _point_at_rows(look, True)
    _set_columns(look, 0, look.recent)
    _set_columns(look, old_start(look), look.old)
    _point_at_rows(look, False)
    fill(look.bits, EVERY_BASKET * look.words, look.recent)
    fill(look.bits, EVERY_BASKET * look.words + look.recent_words, look.old)
    if not look.parameters.targeted:
        copy_row(look, TARGET, EVERY_BASKET)
    copy_row(look, UNEXPLAINED, EVERY_BASKET)
    copy_row(look, UNEXPLAINED_TARGET, TARGET)


@hot
def _point_at_rows(look: Look, pointing: bool) -> None:
    """Store the first word of each item's row in `by_item`, or if not `pointing`, zero it again."""
    for row in range(FIRST_ITEM_ROW, look.rows):
        look.by_item[look.row_items[row]] = row * look.words if pointing else UNUSED
    if look.target != ABSENT:
        look.by_item[look.target] = TARGET * look.words if pointing else UNUSED


@hot
def _set_columns(look: Look, start: int, baskets: int) -> None:
    items, offsets = (look.cursor.items, look.cursor.wide), look.cursor.offsets
    bits, row_starts, columns = look.bits, look.by_item, look.columns
    for position in range(start, start + baskets):
        column, word, mask = columns[np.uint64(position)], position >> 6, bit(position)
        for cell in range(offsets[np.uint64(column)], offsets[np.uint64(column + 1)]):
            row_start = row_starts[np.uint64(item_at(items, cell))]
            bits[np.uint64(row_start + word)] |= mask
