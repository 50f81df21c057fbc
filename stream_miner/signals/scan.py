"""The kernel that takes every look that a batch has made due. One call serves all its keys."""

from typing import Annotated

import numpy as np

from stream_miner.columns.dictionary import find
from stream_miner.jit.dialect import Bytes, Ints, Longs, Records, kernel, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.settings.signals import SMALLEST_WINDOW
from stream_miner.signals.cursor import (
    Cursor,
    next_grouped_look,
    next_plain_look,
    open_grouped,
    open_plain,
)
from stream_miner.signals.look import Look
from stream_miner.signals.looking import take_look
from stream_miner.signals.parameters import LookParameters
from stream_miner.signals.watch_list import add_watch, new_watch_list
from stream_miner.signals.watches import WATCH
from stream_miner.window.grouping.event_store import EventStore
from stream_miner.window.store.window_store import WindowStore

Watched = tuple[Annotated[Records, WATCH], Longs]  # watches, and where each key's end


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

    Returns the watches as they then are, the news with its subjects, and the items' names.
    Where `events` is None, numba compiles none of the code for grouping.
    """
    look, listed = _new_look(store, parameters, target), new_watch_list()
    look.grouped, cursor = events is not None, look.cursor
    (watches, ends), new_ends, start = watched, np.empty(len(slots), np.int64), 0
    for key, slot in enumerate(slots):
        listed.key, listed.first = key, listed.end
        for number in range(start, ends[key]):
            add_watch(listed, watches[number])
        watching, start, summary = ends[key] > start, ends[key], store.summaries[slot]
        if events is None:
            if watching or summary.size + summary.waiting >= SMALLEST_WINDOW:
                open_plain(cursor, store, slot, arrivals[key])
                while next_plain_look(cursor):
                    take_look(look, listed)
        elif watching or events.logs[slot].size >= SMALLEST_WINDOW:
            open_grouped(cursor, store, events, slot, arrivals[key])
            while next_grouped_look(cursor, events, slot):
                take_look(look, listed)
        new_ends[key] = listed.end
    news, subjects = listed.news[: listed.told], listed.subjects[: listed.told]
    return (listed.watches, new_ends), news, subjects, (store.names.utf8, store.names.offsets)


@subroutine
def _new_look(store: WindowStore, parameters: LookParameters, target: Bytes) -> Look:
    look = Look()
    look.cursor, look.names = Cursor(), store.names
    look.parameters = look.cursor.parameters = parameters
    look.growth = parameters.growth_millionths / 1e6
    look.target = find(store.names, target) if parameters.targeted else ABSENT
    look.name_hashes, look.by_item = store.names.hashes, store.index.counts
    return look
