"""The baskets that a whole file of events makes, with no window."""

from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.jit.dialect import Ints, kernel
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.window.grouping.contents import ItemUnion, add_counting_baskets, fit_union
from stream_miner.window.grouping.event_log import (
    EventColumns,
    add_rows,
    baskets_of,
    new_event_log,
    rows_of,
)
from stream_miner.window.grouping.rules import GroupingRules
from stream_miner.window.grouping.taking import index_of
from stream_miner.window.store.key_order import rows_by_key


def final_baskets(
    events: Baskets, grouping: GroupingSettings, max_basket_size: int | None = None
) -> Baskets:
    """The baskets that stand after all the events, in the order in which they began.

    Each has its key, and the time of its earliest event. Rows without labels are baskets already.
    """
    if events.labels is None:
        return events
    rules = GroupingRules.without_window(grouping, max_basket_size)
    columns, sizes = (rows_of(events, rules), events.items), (events.keys.size, events.names.size)
    rows, items = _group(rules, columns, events.key_numbers, sizes)
    baskets = baskets_of("", events.names, (rows, items), labelled=False)
    keyed = replace(baskets, keys=events.keys, key_numbers=events.key_numbers[rows["place"]])
    return keyed.take(np.argsort(rows["place"], kind="stable"))


@kernel
def _group(
    rules: GroupingRules, columns: EventColumns, keys: Ints, sizes: tuple[int, int]
) -> EventColumns:
    """A row for each basket, whose `place` is the row of the input that began it."""
    distinct_keys, names = sizes
    baskets, union = new_event_log(NO_TIME), ItemUnion()
    fit_union(union, names)
    rows, ends = rows_by_key(keys, distinct_keys)
    for key in range(distinct_keys):
        own = rows[ends[key - 1] if key else 0 : ends[key]]
        log, first = new_event_log(NO_TIME), baskets.size
        add_rows(log, columns, own)
        add_counting_baskets(baskets, index_of(log, rules, log.size), union)
        for basket in baskets.rows[first : baskets.size]:
            basket.place = own[basket.place]
    return baskets.rows[: baskets.size].copy(), baskets.items[: baskets.items_used].copy()
