"""The kernel that takes every look that a batch has made due. One call serves all its keys."""

from typing import Annotated

import numpy as np

from stream_miner.columns.dictionary import find
from stream_miner.jit.dialect import Bytes, Ints, Longs, Records, kernel, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.settings.signals import SMALLEST_WINDOW
from stream_miner.signals.bit_rows import choose_rows, row_for, set_bits
from stream_miner.signals.cursor import (
    Cursor,
    next_grouped_look,
    next_plain_look,
    open_grouped,
    open_plain,
)
from stream_miner.signals.firing import fire_new, fire_ramps, fire_relapse, hints_at_ramp
from stream_miner.signals.layout import has_baseline, lay_out
from stream_miner.signals.look import FIRST_ITEM_ROW, Look
from stream_miner.signals.parameters import MOST_FIRING, MOST_ITEMS, LookParameters
from stream_miner.signals.resolving import update_watches
from stream_miner.signals.watches import (
    RECOVERED,
    WATCH,
    WatchList,
    add_watch,
    count_firing,
    forget_finished,
    new_watch_list,
)
from stream_miner.window.grouping.event_store import EventStore
from stream_miner.window.store.window_store import WindowStore

Watched = tuple[Annotated[Records, WATCH], Longs]  # all keys' watches, and the end of each key's


@kernel
def scan_keys(
    store: WindowStore,
    events: EventStore | None,
    parameters: LookParameters,
    target: Bytes,
    slots: Ints,
    arrivals: Longs,
    watched: Watched,
) -> tuple[Watched, Records, Records, tuple[Bytes, Longs]]:
    """Take the looks among each slot's last `arrivals` events.

    Returns the updated watches, the reports with their subjects, and the items' names.
    Where `events` is None, numba compiles none of the code for grouping.
    """
    look, watch_list = _new_look(store, parameters, target), new_watch_list()
    look.grouped, cursor = events is not None, look.cursor
    (watches, ends), new_ends, start = watched, np.empty(len(slots), np.int64), 0
    for key, slot in enumerate(slots):
        watch_list.key, watch_list.first = key, watch_list.end
        for number in range(start, ends[key]):
            add_watch(watch_list, watches[number])
        watching, start, summary = ends[key] > start, ends[key], store.summaries[slot]
        if events is None:
            if watching or summary.size + summary.waiting >= SMALLEST_WINDOW:
                open_plain(cursor, store, slot, arrivals[key])
                while next_plain_look(cursor):
                    _take_look(look, watch_list)
        elif watching or events.logs[slot].size >= SMALLEST_WINDOW:
            open_grouped(cursor, store, events, slot, arrivals[key])
            while next_grouped_look(cursor, events, slot):
                _take_look(look, watch_list)
        new_ends[key] = watch_list.end
    reported, names = watch_list.reported, (store.names.utf8, store.names.offsets)
    reports, subjects = watch_list.reports[:reported], watch_list.subjects[:reported]
    return (watch_list.watches, new_ends), reports, subjects, names


@subroutine
def _new_look(store: WindowStore, parameters: LookParameters, target: Bytes) -> Look:
    look = Look()
    look.cursor, look.names = Cursor(), store.names
    look.parameters = look.cursor.parameters = parameters
    look.growth = parameters.growth_millionths / 1e6
    look.target = find(store.names, target) if parameters.targeted else ABSENT
    look.name_hashes, look.by_item = store.names.hashes, store.index.counts
    return look


@subroutine
def _take_look(look: Look, watch_list: WatchList) -> None:
    """Update the key's watches, and then search for new signals."""
    lay_out(look)
    look.rows = look.searched_rows = FIRST_ITEM_ROW
    may_fire, watches = has_baseline(look) and choose_rows(look), watch_list.end - watch_list.first
    if not (may_fire or watches):
        return
    rows = np.empty((watches, MOST_ITEMS), np.int32)
    for number in range(watches):
        watch = watch_list.watches[watch_list.first + number]
        for position in range(watch.length):
            rows[number, position] = row_for(look, watch.hashes[position])
    set_bits(look)
    if watches:
        update_watches(look, watch_list, rows)
    for number in range(watches if may_fire else 0):
        if watch_list.watches[watch_list.first + number].state == RECOVERED:
            fire_relapse(look, watch_list, number, rows[number])
    if may_fire and count_firing(watch_list) < MOST_FIRING:
        fire_new(look, watch_list)
        if look.parameters.targeted and hints_at_ramp(look):
            fire_ramps(look, watch_list)
    forget_finished(watch_list)
