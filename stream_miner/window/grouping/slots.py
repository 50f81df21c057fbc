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
from stream_miner.window.key_state import StandingEvents
from stream_miner.window.key_states import KeyStates, in_runs, only_rows, run_lengths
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

    def settle(self, slots: Ints, states: KeyStates) -> None:
        events, places = self._standing_in(states)
        names, columns = (*events.names,), (rows_of(events, self._rules, places), events.items)
        times = np.array(states.scalars["time"], np.int64)
        np.maximum.at(times, events.key_numbers, events.times)
        self._set_scalars(slots, states)
        store, lengths = self._idle_store(), run_lengths(events)
        transfer.restore(store, self._events, slots, names, columns, lengths, times)

    def skip_to(self, slot: int, seq: int) -> None:
        transfer.skip_to(self._idle_store(), self._events, slot, seq)

    def export(self, slots: Ints) -> KeyStates:
        keys, parts = self.keys_in(slots), transfer.export(self._idle_store(), self._events, slots)
        texts = Texts.of(keys)
        window, standing, waiting = (
            in_runs(baskets_of("", Texts(*names), columns, True), texts, np.diff(ends, prepend=0))
            for names, columns, ends in parts
        )
        _, (standing_rows, _), _ = parts[1]
        places = standing_rows["place"].astype(np.int64)
        return KeyStates(
            keys=keys,
            scalars=self._scalars_of(slots),
            window=replace(window, labels=None),
            waiting=waiting,
            standing=StandingEvents(standing, places, self._settings),
        )

    def memory(self, slots: Ints) -> int:
        return super().memory(slots) + memory_of_events(self._events, slots)

    def _standing_in(self, states: KeyStates) -> tuple[Baskets, Longs]:
        """The standing events and their places, or else the windows' baskets as whole ones."""
        standing = states.standing
        if standing and standing.suit(self._settings):
            if not standing.in_order():
                raise MinerError(f"the stored events of {states.keys[0]!r} are out of order")
            if not (self._settings.timed and NO_TIME in standing.events.times):
                return self._without_cut_baskets(standing)
        window = self._with_times(replace(states.window, labels=None))
        ends = np.cumsum(run_lengths(window))
        return window, ends[window.key_numbers] - 1 - np.arange(len(window))

    def _without_cut_baskets(self, standing: StandingEvents) -> tuple[Baskets, Longs]:
        """Without ids, a basket over --max-items keeps only some of its items.

        A higher limit must not make those count, so such a basket leaves.
        """
        events, places, old = standing.events, standing.places, standing.grouping
        limit = self._settings.max_items
        if old.id or not isinstance(old, WindowSettings) or old.max_items >= limit:
            return events, places
        baskets = (events.key_numbers.astype(np.int64) << 32) + places
        cut = baskets[np.diff(events.offsets) > old.max_items]
        rows = np.flatnonzero(~np.isin(baskets, cut))
        return only_rows(events, rows), places[rows]

    def _make_blank(self, slots: list[int]) -> None:
        super()._make_blank(slots)
        blank_logs(self._events, np.array(slots, np.int32))
