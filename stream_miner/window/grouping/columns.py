"""Turns what a step's events did to the baskets into columns that leave and arrive."""

from stream_miner.jit.dialect import Ints, hot, inline
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.window.grouping.contents import (
    ItemUnion,
    all_collected,
    collect,
    is_within_limits,
)
from stream_miner.window.grouping.index import BasketIndex, BasketRecord
from stream_miner.window.store.bvtable import BVTable, add_basket
from stream_miner.window.store.policy import schedule_departure
from stream_miner.window.store.state import KeyWindow


@hot
def queue_changes(index: BasketIndex, window: KeyWindow, union: ItemUnion) -> None:
    """Queue one step. However often a basket has changed, it moves at most two columns."""
    table, departures = window.table, window.departures
    first, leaving = table.base + table.stored, departures.scheduled - departures.departed
    for number in index.changed[: index.changes]:
        _queue_basket(index, index.baskets[number], window, union, first)
    index.changes = 0
    # Columns leave when another arrives. If none does, an empty one comes and goes for them.
    if table.base + table.stored == first and departures.scheduled - departures.departed > leaving:
        schedule_departure(departures, _add_column(table, union.items[:0], 0), first)


@inline
def _queue_basket(
    index: BasketIndex, basket: BasketRecord, window: KeyWindow, union: ItemUnion, first: int
) -> None:
    table, most = window.table, index.rules.max_basket_size
    items = union.items[: collect(index, basket, union, most) if basket.events else 0]
    counts, basket.changed = basket.events > 0 and is_within_limits(union, items, most), False
    if basket.events and not counts:  # --max-basket-size is a wish, and so needs no warning
        index.outgrown |= len(items) <= most or len(items) > index.rules.max_items
    if basket.column != ABSENT:
        column = basket.column - table.base
        start, end = table.offsets[column], table.offsets[column + 1]
        is_as_long = counts and end - start == len(items)
        if is_as_long and all_collected(union, (table.items, table.wide), start, end):
            return
        schedule_departure(window.departures, basket.column, first)
        index.column_cells -= end - start + 1
        basket.column = ABSENT
    if counts:
        basket.column = _add_column(table, items, basket.earliest)
        index.column_cells += len(items) + 1


@inline
def _add_column(table: BVTable, items: Ints, time: int) -> int:
    """Returns the column's arrival number."""
    add_basket(table, items, time)
    return table.base + table.stored - 1
