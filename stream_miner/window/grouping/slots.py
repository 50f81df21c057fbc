"""The Python side of an `EventStore`."""

from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.texts import Texts
from stream_miner.errors import MinerError
from stream_miner.jit.dialect import Bytes, Ints, Longs
from stream_miner.settings.window import WindowSettings
from stream_miner.window.grouping import transfer
from stream_miner.window.grouping.event_log import baskets_of, rows_of
from stream_miner.window.grouping.event_store import (
    EventStore,
    blank_logs,
    memory_of_events,
    new_event_store,
)
from stream_miner.window.grouping.rules import GroupingRules
from stream_miner.window.key_state import KeyState, StandingEvents
from stream_miner.window.slots import Slots


class GroupedSlots(Slots):
    """Slots that take events, of which they make the baskets."""

    _events: EventStore

    def __init__(self, settings: WindowSettings) -> None:
        super().__init__(settings)
        self._rules = GroupingRules.of(settings)
        self._events = new_event_store(self._rules)

    def append(self, batch: Baskets, slots: Ints, verdicts: Bytes) -> int:
        names, columns = (*batch.names,), (rows_of(batch, self._rules), batch.items)
        return transfer.append(
            self._idle_store(), self._events, names, columns, batch.key_numbers, slots, verdicts
        )

    def settle(self, slot: int, state: KeyState) -> None:
        events, places = self._standing_in(state)
        names, columns = (*events.names,), (rows_of(events, self._rules, places), events.items)
        time = int(events.times.max(initial=state.time))
        self._set_scalars(slot, state)
        transfer.restore(self._idle_store(), self._events, slot, names, columns, time)
        self.skip_to(slot, state.seq)

    def skip_to(self, slot: int, seq: int) -> None:
        transfer.skip_to(self._idle_store(), self._events, slot, seq)

    def export(self, slot: int) -> KeyState:
        key, parts = self.keys[slot], transfer.export(self._idle_store(), self._events, slot)
        window, standing, waiting = (
            baskets_of(key, Texts(*names), columns, labelled=True) for names, columns in parts
        )
        _, (standing_rows, _) = parts[1]
        places = standing_rows["place"].astype(np.int64)
        return KeyState(
            key=key,
            window=replace(window, labels=None),
            waiting=waiting,
            standing=StandingEvents(standing, places, self._settings),
            **self._scalars_of(slot),
        )

    def memory(self, slots: Ints) -> int:
        return super().memory(slots) + memory_of_events(self._events, slots)

    def _standing_in(self, state: KeyState) -> tuple[Baskets, Longs]:
        """The state's standing events and their places, or else its baskets as whole ones."""
        standing = state.standing
        if standing and standing.suit(self._settings):
            events, places = standing.events, standing.places
            if len(places) != len(events) or (np.diff(places, append=0) > 0).any():
                raise MinerError(f"the stored events of the key {state.key!r} are out of order")
            if not (self._settings.timed and NO_TIME in events.times):
                return self._without_cut_baskets(standing)
        window = self._with_times(replace(state.window, labels=None))
        return window, np.arange(len(window))[::-1]

    def _without_cut_baskets(self, standing: StandingEvents) -> tuple[Baskets, Longs]:
        """Without ids, a basket over --max-items keeps only some of its items.

        A higher limit must not make those count, so such a basket leaves.
        """
        events, places, old = standing.events, standing.places, standing.grouping
        limit = self._settings.max_items
        if old.id or not isinstance(old, WindowSettings) or old.max_items >= limit:
            return events, places
        cut = places[np.diff(events.offsets) > old.max_items]
        rows = np.flatnonzero(~np.isin(places, cut))
        return events.take(rows), places[rows]

    def _make_blank(self, slots: list[int]) -> None:
        super()._make_blank(slots)
        blank_logs(self._events, np.array(slots, np.int32))
