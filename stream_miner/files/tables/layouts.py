"""From a table to baskets: its rows are filled, filtered and grouped, and their items packed."""

import logging
from dataclasses import replace
from datetime import timedelta

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import NO_ITEM, Packed, clean, pack
from stream_miner.columns.texts import Texts
from stream_miner.decoding.records import numbered
from stream_miner.errors import InputError
from stream_miner.files.options import no_effect, refuse
from stream_miner.files.tables import cells
from stream_miner.files.tables.cells import Cells
from stream_miner.files.tables.dates import times_of
from stream_miner.files.tables.filling import fill_baskets, fill_down
from stream_miner.files.tables.grouping import (
    earliest_times,
    group_rows,
    row_labels,
    with_counted_times,
)
from stream_miner.files.tables.item_cells import find_items
from stream_miner.files.tables.table import InputTable, factorize
from stream_miner.files.tables.where import columns_tested, filter_rows
from stream_miner.jit.dialect import Ints, Longs
from stream_miner.mapping.keys import number_keys
from stream_miner.mapping.times import clock_span
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import NONE, names

_log = logging.getLogger(__name__)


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
    if not time:
        no_effect(settings, "a table without --time", "time_format")
    table = _wanted_rows(table, ids, key, time, settings)
    has_cells = table.columns and (len(table) or not settings.where)
    found = find_items(table, {*ids, *key, *time}, settings) if has_cells else []
    if not len(table):
        return pack([], settings).baskets

    keys, row_keys = _keys(table, key, settings)
    firsts, baskets, key_numbers = group_rows(table, ids, row_keys)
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


def _wanted_rows(
    table: InputTable, ids: list[int], key: list[int], time: list[int], settings: FileSettings
) -> InputTable:
    table = fill_down(table, settings.fill_down)
    if not settings.where:
        no_effect(settings, "a table without --where", "decimal")
        # A basket takes its earliest time, so times need filling only where rows are events.
        return fill_baskets(table, ids, key, time if settings.grouped_by_time else [], [])
    tested = set() if settings.fill_down == (NONE,) else columns_tested(table, settings.where)
    items = {index for name in names(settings.items or "") for index in table.matches(name)}
    table = fill_baskets(table, ids, key, time, sorted(tested - items))
    kept = filter_rows(table, settings.where, settings.decimal)
    if len(table) and not len(kept):
        _log.warning("--where is true for no row. Text goes in single quotes, and its case counts")
    return kept


def _keys(table: InputTable, key: list[int], settings: FileSettings) -> tuple[Texts, Ints]:
    if not key:
        return Texts.of([""]), np.zeros(len(table), np.int32)
    values, numbers = factorize(table.columns[key[0]])
    texts = list(map(cells.text_of, values))
    keys, key_numbers, errors = number_keys(texts, settings.max_key_length)
    for number, message in errors.items():
        raise table.value_error(numbers, number, message)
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
    distinct, numbers = numbered(["", *names])
    return Texts.of(distinct[1:]), np.where(numbers[1:], numbers[1:] - 1, NO_ITEM)
