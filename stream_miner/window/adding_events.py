"""Takes one event of a basket as a step, without making a batch of it first.

As in adding.py, whatever is unusual about the event is left to `Windows`.
"""

from typing import Any

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.columns.labels import hash_values
from stream_miner.columns.texts import Texts
from stream_miner.settings.baskets import BasketSettings
from stream_miner.window.adding import KEY, NO_BASKETS, ItemNamer
from stream_miner.window.delta import Delta
from stream_miner.window.grouping import transfer
from stream_miner.window.grouping.event_log import ARRIVAL, EVENT
from stream_miner.window.windows import Windows


class EventAdder:
    """For windows that group events by their basket values."""

    def __init__(self, windows: Windows, settings: BasketSettings) -> None:
        self._windows, self._settings, self._namer = windows, settings, ItemNamer(settings)
        self._needs_time = windows.settings.timed or windows.settings.grouped_by_time
        self._store, self._events, self._slots = windows.stores_for(NO_BASKETS)
        self._event, self._verdict = np.zeros(1, EVENT), np.zeros(1, np.uint8)
        self._key_number = np.zeros(1, np.int32)

    def add(self, items: list[Any], time: int, basket: Any, id: Any) -> Delta | None:
        """The step's delta. Or None, with nothing changed, if the event may be refused."""
        if (time == NO_TIME and self._needs_time) or not (id is None or self._windows.settings.id):
            return None
        names, labels = self._namer.names(items), hash_values([basket, id])
        if names is None or len(names) > self._settings.max_items or labels.errors:
            return None
        basket_hash, id_hash = zip(labels.low.tolist(), labels.high.tolist(), strict=True)
        if not any(basket_hash) or not (id is None or any(id_hash)):
            return None
        texts = Texts.of(names)
        if len(texts.utf8) > self._settings.max_item_length:  # one of them may be too long
            return None
        self._event[0] = *basket_hash, *id_hash, time, 0, len(names), ARRIVAL
        columns = self._event, np.arange(len(names), dtype=np.int32)
        assert self._events
        refused = transfer.append(
            self._store,
            self._events,
            (*texts,),
            columns,
            self._key_number,
            self._slots,
            self._verdict,
        )
        return None if refused else Delta(self._windows.step_at(KEY), 0)
