"""One key's window, which threads may share and which an error never leaves half changed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.packing import Packed
from stream_miner.errors import InputError, MinerError
from stream_miner.jit.dialect import Longs
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window import on_demand
from stream_miner.window.adding import KEY, BasketAdder
from stream_miner.window.adding_events import EventAdder
from stream_miner.window.delta import Delta
from stream_miner.window.steps_ahead import StepsAhead
from stream_miner.window.windows import KeyState, Status, Windows

T = TypeVar("T")
Cut = Callable[[int, int], Packed]  # the baskets between two positions of some input

_AHEAD = 4096  # baskets that `slide` reads before their turn
_FEWEST_STEPS_AHEAD = 8


class GuardedWindow:
    """An interrupted step is taken whole or not at all. After a MemoryError, every call is refused.

    A kernel may run out of memory between any two writes, so nothing that it holds can be trusted.
    """

    def __init__(
        self,
        labelled: WindowSettings,
        settings: WindowSettings | None = None,
        state: KeyState | None = None,
    ) -> None:
        """`labelled` are the settings for events with basket values and ids: see on_demand.py."""
        self._labelled = labelled
        self._windows = _opened(settings or on_demand.first_settings(labelled), state)
        self._lock = RLock()  # reentrant, so that a signal handler gets an error and no deadlock
        self._busy = self._interrupted = self._out_of_memory = False
        self._ahead: StepsAhead | None = None
        # Fast paths for one basket or event, which are made when first needed.
        self._adder: BasketAdder | None = None
        self._event_adder: EventAdder | None = None
        self._uses = 0  # by which `slide` knows that the window was used between two of its steps

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._exclusively(lambda: self._caught_up().export(KEY))
        return GuardedWindow, (self._labelled, self._windows.settings, state)

    def step(self, batch: Baskets) -> Delta:
        return self._exclusively(self._step, batch)[0]

    def add(self, items: list[Any], time: int, settings: BasketSettings) -> Delta | None:
        """As `step` for one basket, but sooner. None, with nothing changed, if `step` is needed."""
        return self._exclusively(self._add, items, time, settings)

    def add_event(
        self, items: list[Any], time: int, basket: Any, id: Any, settings: BasketSettings
    ) -> Delta | None:
        """As `add`, for an event with a basket value."""
        return self._exclusively(self._add_event, items, time, basket, id, settings)

    def itemsets(self) -> Itemsets:
        return self._exclusively(lambda: self._caught_up().itemsets(KEY))

    def status(self) -> Status:
        return self._exclusively(lambda: self._caught_up().status())

    def slide(self, cut: Cut, length: int, step: int) -> Iterator[Delta]:
        """Each step's delta. The lock is free while the caller runs, and while `cut` does."""
        # Another call in between wastes the steps that were worked out ahead. So `reach`, how far
        # to read ahead, is the number of baskets that have passed since the last such call.
        done, reach, uses = 0, _AHEAD, -1
        while done < length:
            end = min(length, done + min(reach, _AHEAD) // step * step)
            ahead = _read_ahead(cut, done, end, step)
            if planned := ahead and self._exclusively(self._plan_steps, *ahead, uses):
                steps_ahead, uses = planned
                while deltas := self._exclusively(self._next_deltas, steps_ahead):
                    yield from deltas
                steps = steps_ahead.steps_given
            else:
                batch = cut(done, min(done + step, length)).baskets
                (delta, uses), steps = self._exclusively(self._step, batch), 1
                yield delta
            done += steps * step
            reach = reach + steps * step if self._uses == uses and (planned or not ahead) else 0
        self._exclusively(self._caught_up)

    def _exclusively(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            if self._out_of_memory:
                raise MinerError("this window ran out of memory during a call: make a new one")
            if self._busy:
                raise MinerError("this window is in the middle of a call on the same thread")
            try:
                self._busy = True
                if self._interrupted:
                    self._drop_unfinished_step()
                self._interrupted = True  # until the work returns
                result = work(*arguments)
                self._interrupted = False
                return result
            except MemoryError:
                self._out_of_memory = True
                raise
            finally:
                self._busy = False

    def _drop_unfinished_step(self) -> None:
        """Start afresh from the last step taken, without any baskets that were only queued."""
        state = self._caught_up().export(KEY)
        taken = replace(state, waiting=state.waiting.take(np.arange(0)))
        self._switch_to(_opened(self._windows.settings, taken))

    def _caught_up(self) -> Windows:
        """The windows as of the last delta that was given, without the steps worked out ahead."""
        self._uses += 1
        if self._ahead:
            self._switch_to(self._ahead.rewound())
        return self._windows

    def _switch_to(self, windows: Windows) -> None:
        self._windows, self._ahead, self._adder, self._event_adder = windows, None, None, None

    def _prepare_for(self, batch: Baskets) -> Baskets:
        """Make the window one that can take this batch. Returns the batch as it is to be taken."""
        if batch.labels is None:
            return batch
        settings = on_demand.settings_for(batch, self._windows.settings, self._labelled)
        if settings is not self._windows.settings:
            state = on_demand.carried_over(self._caught_up().export(KEY), settings)
            self._switch_to(_opened(settings, state))
        return on_demand.for_spans(batch) if settings.grouped_by_time else batch

    def _step(self, batch: Baskets) -> tuple[Delta, int]:
        batch, windows = self._prepare_for(batch), self._caught_up()
        if refused := windows.append(batch).refused:  # the next call drops the rest of the batch
            raise InputError(next(iter(refused.values())))
        return Delta(windows.step_at(KEY), 0), self._uses

    def _add(self, items: list[Any], time: int, settings: BasketSettings) -> Delta | None:
        windows = self._caught_up()
        if not self._adder:
            if windows.settings.grouped:
                return None
            self._adder = BasketAdder(windows, settings)
        return self._adder.add(items, time)

    def _add_event(
        self, items: list[Any], time: int, basket: Any, id: Any, settings: BasketSettings
    ) -> Delta | None:
        windows = self._caught_up()
        if not self._event_adder:
            if not windows.settings.basket:
                return None
            self._event_adder = EventAdder(windows, settings)
        return self._event_adder.add(items, time, basket, id)

    def _plan_steps(self, batch: Baskets, ends: Longs, uses: int) -> tuple[StepsAhead, int] | None:
        """Queue several steps, unless one of them might be refused. Also returns `_uses`."""
        if batch.labels is not None and NO_TIME in batch.times and self._labelled.grouped_by_time:
            return None  # the error is raised in its own step's turn
        batch = self._prepare_for(batch)
        if self._uses != uses or (self._ahead and self._ahead.holds_too_much):
            self._caught_up()
        settings, size = self._windows.settings, self._windows.status().size[0]
        if settings.timed and size + len(batch) > settings.max_window_size:
            return None
        self._ahead = self._ahead or StepsAhead(self._windows, KEY)
        may_fill = settings.grouped and (settings.timed or settings.id)
        if may_fill and self._ahead.rows + len(batch) > settings.max_window_size:
            return None
        self._ahead.queue(batch, ends)
        return self._ahead, self._uses

    def _next_deltas(self, steps_ahead: StepsAhead) -> Iterator[Delta] | None:
        return steps_ahead.next_deltas() if steps_ahead is self._ahead else None


def _opened(settings: WindowSettings, state: KeyState | None) -> Windows:
    windows = Windows(settings)
    windows.open([KEY])
    if state:
        windows.load(state)
    return windows


def _read_ahead(cut: Cut, start: int, end: int, step: int) -> tuple[Baskets, Longs] | None:
    """The baskets of several steps and where each step ends, or None if they would be too few."""
    while end - start >= _FEWEST_STEPS_AHEAD * step:
        try:
            batch, rows, _ = cut(start, end)
        except InputError:  # it is raised again in its own step's turn
            end = start + (end - start) // (2 * step) * step
        else:
            return batch, np.searchsorted(rows, np.arange(step, end - start + step, step))
    return None
