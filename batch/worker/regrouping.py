"""Makes a window's baskets again from its stored events, with no code of the window's.

The audit mines these baskets, so a table also fails it if the worker has grouped events wrongly.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.quoting import quoted_widths
from stream_miner.events.snapshots import Snapshot
from stream_miner.jit.dialect import Longs, Records
from stream_miner.settings.window import WindowSettings
from stream_miner.window.grouping.rules import MAX_BASKET_BYTES

_MICROSECOND = timedelta(microseconds=1)
_ALONE = np.uint64(2**64 - 1)  # both words of the basket value of an event that joins no other


def regrouped(snapshot: Snapshot) -> Snapshot:
    """The snapshot, with a window that is worked out from the values, ids and times of events."""
    standing, settings = snapshot.state.standing, snapshot.settings
    if not standing or standing.events.labels is None or not len(standing.events):
        return snapshot
    events, labels = standing.events, standing.events.labels
    rows = _last_of_each_id(labels) if settings.id else np.arange(len(events))
    numbers = _basket_numbers(labels[rows], events.times[rows], standing.places[rows], settings)
    most = min(settings.max_basket_size or settings.max_items, settings.max_items)
    window = _unions(events.take(rows), numbers, most)
    return replace(snapshot, state=replace(snapshot.state, window=window))


def _last_of_each_id(labels: Records) -> Longs:
    order = np.lexsort((labels["id_high"], labels["id_low"]))
    low, high = labels["id_low"][order], labels["id_high"][order]
    is_last = np.append((low[1:] != low[:-1]) | (high[1:] != high[:-1]), True)
    return order.compress(is_last | ((low | high) == 0))


def _basket_numbers(
    labels: Records, times: Longs, places: Longs, settings: WindowSettings
) -> Longs:
    """Each event's basket, numbered from 0."""
    low, high = labels["basket_low"], labels["basket_high"]
    shared = [low, high]
    if settings.basket_every:
        shared.append(times // (settings.basket_every // _MICROSECOND))
    order = np.lexsort([times, *shared] if settings.basket_gap else shared)
    begins = (low & high)[order] == _ALONE
    begins[0] = True
    for column in shared:
        begins[1:] |= np.diff(column[order]) != 0
    if settings.basket_gap:
        apart = np.diff(times[order]) > settings.basket_gap // _MICROSECOND
        # Without ids, only the first and the last time of a session are stored.
        begins[1:] |= apart if settings.id else apart & (np.diff(places[order]) != 0)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = begins.cumsum() - 1
    return numbers


def _unions(events: Baskets, numbers: Longs, most: int) -> Baskets:
    """Join the events' items by basket. Leave out baskets with too many items or bytes."""
    names = max(events.names.size, 1)
    pairs = np.sort(np.repeat(numbers, np.diff(events.offsets)) * names + events.items)
    owners, items = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], names)
    sizes = np.bincount(owners, minlength=numbers.max() + 1)
    widths = np.bincount(owners, quoted_widths(events.names)[items], len(sizes))
    is_kept = (sizes <= most) & (widths <= MAX_BASKET_BYTES)
    offsets = np.append(0, sizes[is_kept].cumsum())
    return Baskets.unkeyed(events.names, items[is_kept[owners]].astype(np.int32), offsets)
