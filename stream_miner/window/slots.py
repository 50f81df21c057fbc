"""The Python side of a `WindowStore`, in which keys are known by the numbers of their slots."""

import threading
from typing import Any

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.texts import Texts
from stream_miner.errors import MinerError
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs
from stream_miner.settings.window import WindowSettings
from stream_miner.window import commands
from stream_miner.window.changes import Cancelled, Changes
from stream_miner.window.grouping.event_store import EventStore
from stream_miner.window.key_numbers import KeyNumbers
from stream_miner.window.key_state import SCALARS
from stream_miner.window.key_states import KeyStates, only_rows
from stream_miner.window.store import transfer
from stream_miner.window.store.budget import CANCELLED, UNLIMITED
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.store.state import blank_summary
from stream_miner.window.store.window_store import WindowStore, blank_slots, memory_of, new_store


def lacks_time(baskets: Baskets) -> Flags:
    """A withdrawal needs none."""
    lacking: Flags = baskets.times == NO_TIME
    return lacking if baskets.labels is None else lacking & ~baskets.labels["withdraws"]


class Slots:
    _events: EventStore | None = None  # see GroupedSlots

    def __init__(self, settings: WindowSettings) -> None:
        self._settings = settings
        wanted = Texts.of(item_names(settings.containing))
        parameters = Parameters.of(settings, wanted.size)
        self._numbers = KeyNumbers()
        self.keys = self._numbers.keys  # by slot
        self._cancelled = np.zeros(1, np.bool_)
        self._store = new_store(parameters, (*wanted,), self._cancelled)
        self._stepping = False
        self._blank = blank_summary(parameters)
        self.summaries = self._blank[:0]  # by slot

    def claim(self, keys: list[str]) -> list[int]:
        """A slot with an empty window for each key."""
        slots = self._numbers.claim(keys)
        self._make_blank(slots)
        return slots

    def release(self, slots: list[int]) -> None:
        self._make_blank(slots)
        self._numbers.release(slots)

    def keys_in(self, slots: Ints) -> list[str]:
        return list(map(self.keys.__getitem__, slots.tolist()))

    def append(self, batch: Baskets, slots: Ints, verdicts: Bytes) -> int:
        """Queue baskets, given the slot of each of their keys. Returns how many were refused."""
        names, columns = (*batch.names,), (batch.items, batch.offsets, batch.times)
        return transfer.append(
            self._idle_store(), names, columns, batch.key_numbers, slots, verdicts
        )

    def refill(self, slots: Ints, baskets: Baskets) -> None:
        """Queue exported baskets."""
        if len(baskets := self._with_times(baskets)):
            self.append(baskets, slots, np.empty(len(baskets), np.uint8))

    def settle(self, slots: Ints, states: KeyStates) -> None:
        """Give new slots the states' windows, and take their tables to be those of the states."""
        self.refill(slots, states.window)
        transfer.settle(self._idle_store(), slots, np.array(states.scalars["seq"], np.int64))
        self._set_scalars(slots, states)

    def skip_to(self, slot: int, seq: int) -> None:
        transfer.skip_to(self._idle_store(), slot, seq)

    def export(self, slots: Ints) -> KeyStates:
        keys = self.keys_in(slots)
        texts = Texts.of(keys)
        window, waiting = (self._baskets_of(slots, texts, waiting) for waiting in (False, True))
        return KeyStates(keys, self._scalars_of(slots), window, waiting)

    def stores(self) -> tuple[WindowStore, EventStore | None]:
        return self._idle_store(), self._events

    def memory(self, slots: Ints) -> int:
        return memory_of(self._store, slots)

    def cancel(self) -> None:
        self._cancelled[0] = True

    def step(
        self, mode: int, slots: Ints, seqs: Longs, max_changes: int | None, seconds: float | None
    ) -> Changes:
        nanoseconds = UNLIMITED if seconds is None else int(min(seconds * 1e9, UNLIMITED))
        in_main_thread = threading.get_ident() == threading.main_thread().ident
        store = self._idle_store()
        try:
            self._stepping = True
            arrays, stopped, more = commands.step(
                store,
                self._events,
                mode,
                slots,
                seqs,
                max_changes or UNLIMITED,
                nanoseconds,
                in_main_thread,
            )
        finally:
            self._stepping = False
        changes = Changes(*arrays, [], [], [], more)
        changes.keys = self.keys_in(changes.reports["key"])
        if mode == commands.RESTATE:
            changes.reports["sends"] = changes.reports["reset"] = True
        if stopped:
            changes.unfinished = self.keys_in(slots[self.summaries["unfinished"][slots]])
        if stopped == CANCELLED:
            self._cancelled[0] = False
            raise Cancelled(changes)
        return changes

    def _scalars_of(self, slots: Ints) -> dict[str, list[Any]]:
        summaries = self.summaries[slots]
        return {name: summaries[name].tolist() for name in SCALARS}

    def _set_scalars(self, slots: Ints, states: KeyStates) -> None:
        for name, column in states.scalars.items():
            self.summaries[name][slots] = column

    def _with_times(self, baskets: Baskets) -> Baskets:
        """Without those from a count window that lack the time that a span needs."""
        if self._settings.timed and NO_TIME in baskets.times:
            return only_rows(baskets, np.flatnonzero(~lacks_time(baskets)))
        return baskets

    def _baskets_of(self, slots: Ints, keys: Texts, waiting: bool) -> Baskets:
        names, (items, offsets, times) = transfer.export(self._idle_store(), slots, waiting)
        lengths = self.summaries["waiting" if waiting else "size"][slots]
        numbers = np.repeat(np.arange(len(slots), dtype=np.int32), lengths)
        return Baskets(Texts(*names), items, offsets, keys, numbers, times)

    def _make_blank(self, slots: list[int]) -> None:
        self.summaries = blank_slots(self._idle_store(), np.array(slots, np.int32), self._blank)

    def _idle_store(self) -> WindowStore:
        """A long step runs signal handlers, which must not change the arrays that it is reading."""
        if self._stepping:
            raise MinerError("a window cannot be used while it is taking a step")
        return self._store
