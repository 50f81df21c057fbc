"""From a table to baskets: which cells are items, and which rows make one basket."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import NO_ITEM, Packed, clean, pack
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.files.options import refuse
from stream_miner.files.tables import cells
from stream_miner.files.tables.cells import Cells
from stream_miner.files.tables.dates import times_of
from stream_miner.files.tables.grouping import (
    earliest_times,
    group_rows,
    row_labels,
    with_counted_times,
)
from stream_miner.files.tables.table import InputTable, factorize
from stream_miner.files.tables.where import filter_rows
from stream_miner.jit.dialect import Ints, Longs
from stream_miner.mapping.keys import number_keys
from stream_miner.mapping.times import clock_span
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import NONE


def read_table(table: InputTable, settings: FileSettings, span: timedelta | None) -> Baskets:
    """The baskets in order of their earliest times, and otherwise of their first rows.

    With --basket-gap or --basket-every, each row is an event instead, with its label.
    """
    refuse(settings, "a table", "split", "id")
    ids = table.find_all("--basket", settings.basket_columns)
    key, time = (
        table.find_all(flag, "" if option in (None, NONE) else str(option))
        for flag, option in (("--key", settings.key), ("--time", settings.time))
    )
    if len(key) > 1:
        raise InputError("--key takes one column")
    needing = "a time window" if span else "a session or a period"
    if (span := clock_span(span, settings)) and not time:
        raise InputError(f"{needing} needs --time; the columns are {table.listing()}")
    if settings.where:
        table = filter_rows(table, settings.where, settings.decimal)
    has_cells = table.columns and (len(table) or not settings.where)
    found = _find_items(table, {*ids, *key, *time}, settings) if has_cells else []
    if not len(table):
        return pack([], settings).baskets

    keys, row_keys = _keys(table, key, settings)
    firsts, baskets, key_numbers = group_rows(table, ids, keys, row_keys)
    labels = None
    if settings.grouped_by_time:
        labels, key_numbers = row_labels(table, ids), key_numbers[baskets]
        firsts = baskets = np.arange(len(table))
        settings = replace(settings, max_basket_size=None)  # which applies to the whole basket
    packed = _pack(found, baskets, len(firsts), settings)
    for basket, reason in packed.refused.items():
        raise table.error(firsts[basket], reason)
    kept = replace(packed.baskets, keys=keys, key_numbers=key_numbers[packed.rows], labels=labels)
    order = np.arange(len(kept))
    if time:
        times = earliest_times(times_of(table, time, settings.time_format), baskets, len(firsts))
        kept = replace(kept, times=times[packed.rows])
        if span:
            kept = with_counted_times(table, kept, firsts[packed.rows], settings, span)
        order = np.argsort(kept.times, kind="stable")
    return kept.take(order)


def _find_items(table: InputTable, taken: set[int], settings: FileSettings) -> list[Cells]:
    """`taken` are the columns that hold the basket's id, key and time."""
    columns, layout = table.columns, settings.layout
    if layout in ("lines", "events"):
        raise InputError(f"--layout {layout} does not apply to a table")
    if settings.items or settings.fields or layout == "items":
        return _named_items(table, settings)
    rest = [n for n, name in enumerate(table.header) if n not in taken and not cells.is_index(name)]
    if layout == "baskets" or (not layout and len(rest) == 1 and cells.is_list(columns[rest[0]])):
        return [cells.values_of(columns[index]) for index in rest]
    if layout is None:
        _require_one_hot(table, rest)
    cells.require_names(table, rest)
    if layout == "table":
        return [cells.values_of(columns[index], f"{table.header[index]}=") for index in rest]
    return [cells.ticks_of(table, index) for index in rest]


def _require_one_hot(table: InputTable, indexes: list[int]) -> None:
    others = [table.header[n] for n in indexes if not cells.is_one_hot(table.columns[n])]
    if others or not indexes:
        nearly = f" ({others[0]!r} is not 0/1)" if 0 < 2 * len(others) < len(indexes) else ""
        raise InputError(
            f"cannot tell the layout of a table with the columns {table.listing()}. Give one of:\n"
            "  --basket COL --items COL   one item a row\n"
            "  --layout baskets           one basket a row, with no header\n"
            f"  --layout onehot            a column for each item{nearly}\n"
            "  --layout table             column=value items; or choose columns with --fields A,B"
        )


def _named_items(table: InputTable, settings: FileSettings) -> list[Cells]:
    items = [table.columns[index] for index in table.find_all("--items", settings.items or "")]
    fields = [table.columns[index] for index in table.find_all("--fields", settings.fields)]
    if not items and not fields:
        raise InputError(f"one item a row needs --basket and --items, of {table.listing()}")
    if settings.layout == "onehot":
        return [cells.ticks_of(table, table.find("--items", each.name)) for each in items + fields]
    one_a_row = len(items) == 1 and not (
        fields or settings.item_separator or cells.is_list(items[0])
    )
    if one_a_row and not settings.grouped:
        raise InputError(
            f"--items needs --basket, the column that rows of one basket share, of "
            f"{table.listing()}; or --item-separator, if one cell lists a basket's items"
        )
    return [
        *(cells.values_of(column, separator=settings.item_separator) for column in items),
        *(cells.values_of(column, prefix=f"{column.name}=") for column in fields),
    ]


def _keys(table: InputTable, key: list[int], settings: FileSettings) -> tuple[Texts, Ints]:
    if not key:
        return Texts.of([""]), np.zeros(len(table), np.int32)
    values, numbers = factorize(table.columns[key[0]])
    names = list(map(cells.text_of, values))
    keys, key_numbers, errors = number_keys(names, settings.max_key_length)
    for number, message in errors.items():
        raise table.error(int(np.argmax(numbers == number)), message)
    return keys, key_numbers[numbers]


def _pack(found: list[Cells], baskets: Longs, size: int, settings: FileSettings) -> Packed:
    names, numbers = _number_names([name for each in found for name in each.names])
    starts = np.cumsum([0, *(len(each.names) for each in found)])
    parts = [numbers[start:][each.numbers] for each, start in zip(found, starts, strict=False)]
    items = np.concatenate([np.full(0, NO_ITEM, np.int32), *parts])
    owners = baskets[np.concatenate([baskets[:0], *(each.rows for each in found)])]
    offsets = np.concatenate([[0], np.bincount(owners, minlength=size).cumsum()])
    return clean(names, items[np.argsort(owners, kind="stable")], offsets, settings)


def _number_names(names: list[str]) -> tuple[Texts, Ints]:
    """The distinct names, and the number of each given one. A blank is NO_ITEM."""
    distinct = dict.fromkeys(names)
    distinct.pop("", None)
    numbers = {"": NO_ITEM} | {name: number for number, name in enumerate(distinct)}
    return Texts.of(distinct), np.fromiter(map(numbers.__getitem__, names), np.int32, len(names))
