"""The windows of many keys: baskets go in, and changes to each key's table come out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Ints, Longs
from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Cancelled, Changes, Mismatch
from stream_miner.window.commands import AT_SEQS, FLUSH, MUTE, RESTATE, STEP
from stream_miner.window.grouping.event_store import EventStore
from stream_miner.window.grouping.slots import GroupedSlots
from stream_miner.window.key_state import UNKNOWN_SIZE, KeyState
from stream_miner.window.key_states import KeyStates
from stream_miner.window.outcomes import Intake, Status, WindowTotals
from stream_miner.window.search.change_log import REPORT
from stream_miner.window.slots import Slots, lacks_time
from stream_miner.window.store.budget import UNLIMITED
from stream_miner.window.store.policy import FULL, LATE, TOO_MANY_KEYS
from stream_miner.window.store.state import SUMMARY
from stream_miner.window.store.transfer import NO_SLOT
from stream_miner.window.store.window_store import WindowStore

__all__ = ["Cancelled", "Intake", "KeyState", "Status", "Windows"]

_TO_THE_END = np.array([UNLIMITED])
_STATUS_COLUMNS = [name for name in Status._fields if name in (SUMMARY.names or ())]


class Windows:
    """For one thread at a time, except for `cancel`. Steps release the GIL.

    `seconds` is roughly the processor time that one call may spend on each key. A key whose step
    would take longer stays as it was before that step, and is listed in `Changes.unfinished`.
    In the main thread, Ctrl-C ends a step in the same way, and raises KeyboardInterrupt.
    """

    def __init__(self, settings: WindowSettings, max_keys: int = 2**31 - 1) -> None:
        self.settings = settings
        self._max_keys = max_keys
        self._slots = GroupedSlots(settings) if settings.grouped else Slots(settings)
        self._slot_of: dict[str, int] = {}
        self._recent: tuple[Texts, Ints] | None = None  # the last keys looked up, and their slots

    def __len__(self) -> int:
        return len(self._slot_of)

    def __contains__(self, key: str) -> bool:
        return key in self._slot_of

    def append(self, baskets: Baskets) -> Intake:
        """Queue baskets for later steps. The verdicts do not depend on the batching."""
        if self.settings.timed and NO_TIME in baskets.times and lacks_time(baskets).any():
            raise InputError("a time window needs a time for every basket")
        verdicts = np.empty(len(baskets.times), np.uint8)
        if not self._slots.append(baskets, self._slots_for(baskets), verdicts):
            return Intake(0, {}, verdicts, {})
        reasons = {
            FULL: f"the window is full at {self.settings.max_window_size} (--max-window-size)",
            TOO_MANY_KEYS: "there are too many keys (--max-keys)",
        }
        refused = {row: reasons[verdicts[row]] for row in np.flatnonzero(verdicts > LATE).tolist()}
        numbers, counts = np.unique(baskets.key_numbers[verdicts == LATE], return_counts=True)
        late = dict(zip(baskets.keys.take(numbers).to_list(), counts.tolist(), strict=True))
        return Intake(sum(late.values()), refused, verdicts, late)

    def step(
        self,
        keys: Iterable[str] | None = None,
        *,
        flush: bool = False,
        mute: bool = False,
        until: Mapping[str, int] | None = None,
        max_changes: int | None = None,
        seconds: float | None = None,
    ) -> Changes:
        """Take what waits for these keys, or for all: in one step, or in every whole slide.

        `flush` takes a slide's remainder too. `mute` goes as far in one step and reports nothing.
        `until` holds keys at a seq. Past `max_changes`, the other steps are left for another call,
        and `Changes.more` says so. A change with very long names counts as several.
        """
        slots = self._lookup(keys)
        seqs = np.full(len(slots), UNLIMITED)
        if until:
            seqs[:] = [until.get(key, UNLIMITED) for key in self._slots.keys_in(slots)]
        mode = MUTE if mute else FLUSH if flush else STEP
        return self._slots.step(mode, slots, seqs, max_changes, seconds)

    def step_at(self, key: str, seqs: Longs = _TO_THE_END, max_changes: int = 0) -> Changes:
        """Take a step to each of these seqs, or to the end of the queue, even if none is taken."""
        slots = np.array([self._slot_of[key]], np.int32)
        return self._slots.step(AT_SEQS, slots, seqs, max_changes, None)

    def skip_to(self, key: str, seq: int) -> None:
        """Take what waits up to this seq, without a search. The key must then be restated."""
        self._slots.skip_to(self._slot_of[key], seq)

    def cancel(self) -> None:
        """From any thread: make the running step raise `Cancelled`, or else the next one."""
        self._slots.cancel()

    def behind(self, keys: Iterable[str] | None = None) -> dict[str, int]:
        """The keys that have a step ready, with their seqs so far."""
        slots, slide = self._lookup(keys), self.settings.slide or 1
        seq, waiting = self._slots.summaries["seq"][slots], self._slots.summaries["waiting"][slots]
        ready = (seq + waiting) // slide > seq // slide
        return dict(zip(self._slots.keys_in(slots[ready]), seq[ready].tolist(), strict=True))

    def restate(self, keys: Iterable[str], *, seconds: float | None = None) -> Changes:
        """For each key, a reset with its whole table, mined afresh.

        `Changes.mismatches` lists the keys whose steps had led to a different table.
        """
        slots = self._lookup(keys)
        before = self._slots.summaries[slots]
        changes = self._slots.step(RESTATE, slots, np.full(len(slots), UNLIMITED), None, seconds)
        after = self._slots.summaries[slots]
        differs = (before["total"] != after["total"]) | (before["digest"] != after["digest"])
        # A table from before --max-table-size existed is not wrong if that limit now cuts it.
        cut = (before["table_bytes"] == UNKNOWN_SIZE) & (after["min_count"] > before["min_count"])
        for row in np.flatnonzero(differs & ~cut).tolist():
            published, mined = (each[["total", "digest"]][row].item() for each in (before, after))
            key, seq = self._slots.keys[slots[row]], int(after["seq"][row])
            changes.mismatches.append(Mismatch(key, seq, *published, *mined))
        return changes

    def itemsets(self, key: str) -> Itemsets:
        listing = self._slots.step(RESTATE, self._lookup([key]), _TO_THE_END, None, None)
        rows, size = listing.changes, int(listing.reports["size"][0])
        return listing.itemsets(rows["itemset"], rows["count"], size)

    def drop(self, keys: Iterable[str]) -> Changes:
        """Forget keys, with an empty reset for each."""
        slots = self._lookup(keys)
        summaries, reports = self._slots.summaries[slots], np.zeros(len(slots), REPORT)
        for name in ("seq", "surplus", "time"):
            reports[name] = summaries[name]
        reports["min_count"] = self.settings.least_count
        reports["sends"] = reports["reset"] = True
        changes = Changes.of_reports(reports, self._slots.keys_in(slots))
        self._slots.release(slots.tolist())
        for key in changes.keys:
            del self._slot_of[key]
        self._recent = None
        return changes

    def export(self, key: str) -> KeyState:
        return self.export_all([key]).only()

    def export_all(self, keys: Iterable[str]) -> KeyStates:
        """Of different keys, which all have a window."""
        return self._slots.export(self._slots_of(keys))

    def load_all(self, states: KeyStates) -> None:
        """Carry on from an export under these settings, of keys that have no window here."""
        self.open(states.keys)
        slots = self._slots_of(states.keys)
        self._slots.settle(slots, states)
        self._slots.refill(slots, states.waiting)

    def load(self, state: KeyState, *, remine: bool = False, seconds: float | None = None) -> bool:
        """Carry on from an export. With `remine`, it may have been made under other settings.

        Returns False if mining would take over `seconds`. The key is then as it was, or absent.
        """
        spare = self._slots.claim([state.key])
        slots = np.array(spare, np.int32)
        states = KeyStates.of(replace(state, waiting=state.waiting_under(self.settings)))
        try:
            self._slots.settle(slots, states)
            if remine and self._slots.step(RESTATE, slots, _TO_THE_END, None, seconds).unfinished:
                return False
            self._slots.refill(slots, states.waiting)
            replaced, self._recent = self._lookup([state.key]).tolist(), None
            self._slot_of[state.key], spare = spare[0], replaced
            return True
        finally:
            self._slots.release(spare)

    def open(self, keys: Iterable[str]) -> None:
        """Give each key an empty window, if it has none."""
        new = [key for key in dict.fromkeys(keys) if key not in self._slot_of]
        self._slot_of.update(zip(new, self._slots.claim(new), strict=True))

    def status(self, keys: Iterable[str] | None = None) -> Status:
        slots = self._lookup(keys)
        columns = {name: self._slots.summaries[name][slots] for name in _STATUS_COLUMNS}
        return Status(self._slots.keys_in(slots), memory=self._slots.memory(slots), **columns)

    def sum_of(self, keys: list[str], *names: str) -> Longs:
        """For each of these keys, the sum of some columns of its `Status`, at far less cost."""
        slots, summaries = self._slots_of(keys), self._slots.summaries
        total: Longs = np.sum([summaries[name][slots] for name in names], axis=0)
        return total

    def totals(self) -> WindowTotals:
        """Over all keys. A free slot has an empty window, so it adds nothing."""
        used = len(self._slots.keys)
        summaries, slots = self._slots.summaries[:used], np.arange(used, dtype=np.int32)
        sums = {name: int(summaries[name].sum()) for name in ("size", "total", "limited")}
        return WindowTotals(memory=self._slots.memory(slots), **sums)

    def keys_of(self, baskets: Baskets) -> list[str]:
        """The keys of the batch just appended, without the cost and memory of new strings."""
        slots = self._slots_for(baskets)
        keys = self._slots.keys_in(np.maximum(slots, 0)) if len(self) else [""] * len(slots)
        for number in np.flatnonzero(slots == NO_SLOT).tolist():
            keys[number] = baskets.keys.at(number)
        return keys

    def stores_for(self, baskets: Baskets) -> tuple[WindowStore, EventStore | None, Ints]:
        """For kernels that only read: the stores, and each key's slot in an appended batch."""
        return *self._slots.stores(), self._slots_for(baskets)

    def _slots_of(self, keys: Iterable[str]) -> Ints:
        """For keys that all have a window."""
        return np.fromiter(map(self._slot_of.__getitem__, keys), np.int32)

    def _lookup(self, keys: Iterable[str] | None) -> Ints:
        """The slots of those of these keys that have a window."""
        known = self._slot_of
        if keys is None:
            return np.fromiter(known.values(), np.int32, len(known))
        slots = np.fromiter(map(known.get, dict.fromkeys(keys), repeat(NO_SLOT)), np.int32)
        return np.compress(slots != NO_SLOT, slots)

    def _slots_for(self, baskets: Baskets) -> Ints:
        """The slot of each key of a batch. New keys are given one while there is room."""
        if self._recent and self._recent[0] is baskets.keys:
            return self._recent[1]
        keys = baskets.keys.to_list()
        slots = np.fromiter(map(self._slot_of.get, keys, repeat(NO_SLOT)), np.int32, len(keys))
        if NO_SLOT in slots:
            unknown = baskets.key_numbers[slots[baskets.key_numbers] == NO_SLOT]
            numbers = list(dict.fromkeys(unknown.tolist()))[: max(self._max_keys - len(self), 0)]
            new = [keys[number] for number in numbers]
            self.open(new)
            slots[numbers] = self._slots_of(new)
        self._recent = None if NO_SLOT in slots else (baskets.keys, slots)
        return slots
