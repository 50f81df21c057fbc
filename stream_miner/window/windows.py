"""The windows of many keys: transactions go in, and changes to each key's table come out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs
from stream_miner.settings.window import WindowSettings
from stream_miner.window import commands
from stream_miner.window.changes import Changes
from stream_miner.window.search.change_log import REPORT
from stream_miner.window.store import window_store as miner
from stream_miner.window.store.policy import FULL, LATE
from stream_miner.window.store.state import Parameters

_UNBOUNDED = 2**62
_TO_THE_END = np.array([_UNBOUNDED])
_NOTHING = Baskets.unkeyed(Texts.of([]), np.zeros(0, np.int32), np.zeros(1, np.int64))
_SCALARS = ("seq", "time", "min_count", "limited", "total", "digest", "closed", "announced")


class Intake(NamedTuple):
    late: int
    refused: dict[int, str]  # why, by row
    verdicts: Bytes  # by row: zero for a transaction that was taken


@dataclass(frozen=True)
class KeyState:
    """All that is needed to carry on with a key elsewhere."""

    key: str
    seq: int
    time: int
    min_count: int
    limited: bool
    total: int
    digest: int
    closed: int
    announced: bool
    window: Baskets  # as of the last step, in order of arrival
    waiting: Baskets


class Status(NamedTuple):
    keys: list[str]
    seq: Longs
    waiting: Longs
    size: Longs
    total: Longs
    limited: Flags
    work: Longs  # rows that the key's last search visited
    memory: int  # bytes


class Windows:
    """For one thread at a time. Steps release the GIL."""

    def __init__(self, settings: WindowSettings, max_keys: int = 2**31 - 1) -> None:
        self.settings = settings
        self._max_keys = max_keys
        wanted = Texts.of(item_names(settings.containing))
        self._miner = miner.new_miner(Parameters.of(settings, wanted.size), *wanted)
        self._slots: dict[str, int] = {}
        self._keys: list[str] = []  # by slot
        self._free: list[int] = []
        self._recent: tuple[Texts, Ints] | None = None  # the last keys looked up, and their slots

    def __len__(self) -> int:
        return len(self._slots)

    def __contains__(self, key: str) -> bool:
        return key in self._slots

    def append(self, transactions: Baskets) -> Intake:
        """Queue transactions for later steps. The verdicts do not depend on the batching."""
        return self._append(transactions, self._slots_for(transactions))

    def step(
        self,
        keys: Iterable[str] | None = None,
        *,
        flush: bool = False,
        mute: bool = False,
        until: Mapping[str, int] | None = None,
        max_changes: int | None = None,
    ) -> Changes:
        """Take what waits for these keys, or for all: in one step, or in every whole slide.

        `flush` takes a slide's remainder too. `mute` goes as far in one step and reports nothing.
        `until` holds keys at a seq. Past `max_changes`, the other steps are left for another call.
        """
        slots = self._lookup(keys)
        seqs = np.full(len(slots), _UNBOUNDED)
        if until:
            seqs[:] = [until.get(self._keys[slot], _UNBOUNDED) for slot in slots.tolist()]
        mode = commands.MUTE if mute else commands.FLUSH if flush else commands.STEP
        return self._run(mode, slots, seqs, max_changes)

    def step_at(self, key: str, seqs: Longs = _TO_THE_END, max_changes: int = 0) -> Changes:
        """Take a step to each of these seqs, or to the end of the queue, even if none is taken."""
        return self._run(commands.CUT, np.array([self._slots[key]], np.int32), seqs, max_changes)

    def behind(self, keys: Iterable[str] | None = None) -> dict[str, int]:
        """The keys that have a step ready, with their seqs so far."""
        status = self.status(keys)
        slide = self.settings.slide or 1
        ready = np.flatnonzero((status.seq + status.waiting) // slide > status.seq // slide)
        return {status.keys[row]: int(status.seq[row]) for row in ready.tolist()}

    def restate(self, keys: Iterable[str]) -> Changes:
        """For each key, a reset with its whole table."""
        slots = self._lookup(keys)
        changes = self._run(commands.RESTATE, slots, np.full(len(slots), _UNBOUNDED))
        changes.reports["sends"] = changes.reports["reset"] = True
        return changes

    def itemsets(self, key: str) -> Itemsets:
        listing = self.restate([key])
        rows, size = listing.changes, int(listing.reports["size"][0])
        return listing.itemsets(rows["itemset"], rows["count"], size)

    def drop(self, keys: Iterable[str]) -> Changes:
        """Forget keys, with an empty reset for each."""
        slots = self._lookup(keys)
        status, _ = commands.status_of(self._miner, slots)
        changes = self._run(commands.STEP, slots[:0], status["seq"][:0].copy())
        changes.keys = [self._keys[slot] for slot in slots.tolist()]
        changes.reports = reports = np.zeros(len(slots), REPORT)
        reports["seq"], reports["time"] = status["seq"], status["time"]
        reports["min_count"] = self.settings.least_count
        reports["sends"] = reports["reset"] = True
        miner.blank_slots(self._miner, slots)
        self._free += [self._slots.pop(key) for key in changes.keys]
        self._recent = None
        return changes

    def export(self, key: str) -> KeyState:
        (status,), _ = commands.status_of(self._miner, self._lookup([key]))
        utf8, ends, items, offsets, times, present = miner.contents(self._miner, self._slots[key])
        key_numbers = np.zeros(len(times), np.int32)
        stored = Baskets(Texts(utf8, ends), items, offsets, Texts.of([key]), key_numbers, times)
        return KeyState(
            key=key,
            window=stored.take(present[: status["size"]]),
            waiting=stored.take(present[status["size"] :]) if status["waiting"] else _NOTHING,
            **{name: status[name].item() for name in _SCALARS},
        )

    def load(self, state: KeyState, *, remine: bool = False) -> None:
        """Carry on from an export. With `remine`, it may have been made under other settings."""
        self.open([state.key])
        slots = self._lookup([state.key])
        miner.blank_slots(self._miner, slots)
        status = np.zeros(1, commands.STATUS)
        for name in _SCALARS:
            status[name] = getattr(state, name)
        self._append(self._timed_part(state.window), slots)
        commands.settle(self._miner, int(slots[0]), status)
        if remine:
            self.restate([state.key])
        if len(state.waiting):
            self._append(self._timed_part(state.waiting), slots)

    def open(self, keys: Iterable[str]) -> None:
        """Give each key an empty window, if it has none."""
        slots = []
        for key in keys:
            if key not in self._slots:
                if not self._free:
                    self._free.append(len(self._keys))
                    self._keys.append(key)
                slots.append(self._free.pop())
                self._slots[key], self._keys[slots[-1]] = slots[-1], key
        miner.blank_slots(self._miner, np.array(slots, np.int32))

    def status(self, keys: Iterable[str] | None = None) -> Status:
        slots = self._lookup(keys)
        status, shared = commands.status_of(self._miner, slots)
        columns = {name: status[name] for name in Status._fields[1:-1]}
        names = list(map(self._keys.__getitem__, slots.tolist()))
        return Status(names, memory=int(status["memory"].sum()) + shared, **columns)

    def _lookup(self, keys: Iterable[str] | None) -> Ints:
        if keys is None:
            return np.fromiter(self._slots.values(), np.int32, len(self._slots))
        return np.array([self._slots[key] for key in dict.fromkeys(keys) if key in self], np.int32)

    def _slots_for(self, transactions: Baskets) -> Ints:
        if self._recent and self._recent[0] is transactions.keys:
            return self._recent[1]
        keys = transactions.keys.to_list()
        if not all(map(self._slots.__contains__, keys)):
            used = (keys[number] for number in dict.fromkeys(transactions.key_numbers.tolist()))
            self.open(
                [key for key in used if key not in self][: max(self._max_keys - len(self), 0)]
            )
        slots = np.array([self._slots.get(key, miner.NO_SLOT) for key in keys], np.int32)
        self._recent = None if miner.NO_SLOT in slots else (transactions.keys, slots)
        return slots

    def _timed_part(self, transactions: Baskets) -> Baskets:
        """A count window's transactions need no times, and without one have no place in a span."""
        if self.settings.timed and NO_TIME in transactions.times:
            return transactions.take(np.flatnonzero(transactions.times != NO_TIME))
        return transactions

    def _append(self, batch: Baskets, slots: Ints) -> Intake:
        if self.settings.timed and NO_TIME in batch.times:
            raise InputError("a time window needs a time for every transaction")
        verdicts = np.empty(len(batch.times), np.uint8)
        names, baskets = (*batch.names,), (batch.items, batch.offsets)
        if not miner.append(
            self._miner, names, baskets, batch.key_numbers, batch.times, slots, verdicts
        ):
            return Intake(0, {}, verdicts)
        reasons = {
            FULL: f"the window is full at {self.settings.max_window_size} (--max-window-size)",
            miner.TOO_MANY_KEYS: "there are too many keys (--max-keys)",
        }
        refused = {row: reasons[verdicts[row]] for row in np.flatnonzero(verdicts > LATE).tolist()}
        return Intake(int(np.count_nonzero(verdicts == LATE)), refused, verdicts)

    def _run(self, mode: int, slots: Ints, seqs: Longs, max_changes: int | None = None) -> Changes:
        slide, most = self.settings.slide or 0, max_changes or _UNBOUNDED
        arrays = commands.step(self._miner, mode, slots, seqs, slide, most)
        return Changes(*arrays, list(map(self._keys.__getitem__, arrays[-1]["key"].tolist())))
