"""Which rows of a table make one basket, and the times at which they count."""

import logging
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from stream_miner.columns.baskets import LABEL, NO_TIME, Baskets
from stream_miner.columns.labels import hash_values
from stream_miner.files.tables import cells
from stream_miner.files.tables.table import InputTable, factorize, number_groups, trimmed
from stream_miner.jit.dialect import Ints, Longs, Records
from stream_miner.mapping.times import counted_times, retimed_notice
from stream_miner.settings.files import FileSettings

_NEVER = np.iinfo(np.int64).max

_log = logging.getLogger(__name__)


def group_rows(table: InputTable, ids: list[int], row_keys: Ints) -> tuple[Longs, Longs, Ints]:
    """Each basket's first row, each row's basket, and each basket's key.

    Receipts are often numbered by store, so one id under two keys is two baskets.
    """
    if not ids:
        return np.arange(len(table)), np.arange(len(table)), row_keys
    columns = [trimmed(table.columns[index]) for index in ids]
    for column in columns:
        if column.has_nulls():
            raise table.error(
                column.is_null().arg_true()[0],
                f"{column.name} is empty, so the row is in no basket. If it continues the row "
                f"above, give --fill-down {column.name!r}; if it is no data, leave it out with "
                f"--where '\"{column.name}\" != `null`'",
            )
    firsts, baskets = number_groups(columns)
    if (row_keys != row_keys[firsts][baskets]).any():
        firsts, baskets = number_groups([pl.Series(baskets), pl.Series(row_keys)])
    return firsts, baskets, row_keys[firsts]


def row_labels(table: InputTable, ids: list[int]) -> Records:
    """Each row's label, where rows are events that a window will group by time."""
    labels, columns = np.zeros(len(table), LABEL), []
    for values, numbers in (factorize(table.columns[index]) for index in ids):
        columns.append(np.array(list(map(cells.text_of, values)), object)[numbers].tolist())
    if columns:
        labels["basket_low"], labels["basket_high"], _ = hash_values(*columns)
    return labels


def earliest_times(times: Longs, baskets: Longs, size: int) -> Longs:
    earliest = np.full(size, _NEVER)
    np.minimum.at(earliest, baskets, np.where(times == NO_TIME, _NEVER, times))
    return np.where(earliest == _NEVER, NO_TIME, earliest)


def with_counted_times(
    table: InputTable, baskets: Baskets, rows: Longs, settings: FileSettings, span: timedelta
) -> Baskets:
    """The baskets with the times at which they count. `rows` are their first rows."""
    needing = "a session or a period" if settings.grouped_by_time else "a time window"
    for basket in np.flatnonzero(baskets.times == NO_TIME).tolist():
        raise table.error(rows[basket], f"{needing} needs a time, and {settings.time} is empty")
    counted = counted_times(baskets.times, None, span, settings.max_future)
    for basket, message in counted.errors.items():
        raise table.error(rows[basket], message)
    if len(counted.retimed):
        key = baskets.keys.at(baskets.key_numbers[counted.retimed[0]])
        _log.warning("%s", retimed_notice(len(counted.retimed), key))
    return replace(baskets, times=counted.times)
