"""`Window`: one sliding window, for use in a Python program."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import timedelta
from itertools import islice
from time import time_ns
from typing import Any, Self

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.packing import Packed, pack
from stream_miner.errors import InputError
from stream_miner.files.frames import is_frame, to_baskets
from stream_miner.mapping.times import counted_times, to_micros
from stream_miner.settings.declare import take_keywords
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import NONE
from stream_miner.settings.window import WindowSettings
from stream_miner.window.delta import Delta
from stream_miner.window.guarded import GuardedWindow

_UNEVEN = "there must be one time for each basket"


class Window:
    """The closed frequent itemsets of the latest baskets, kept exact by EMAFCI.

    >>> window = Window(4, min_count=2)
    >>> delta = window.extend([["b", "c"], ["a", "b"], ["a", "c", "d"], ["a", "c", "d"]])
    >>> sorted((change.items, change.count) for change in window.add(["a", "b", "d"]).added)
    [(('a', 'b'), 2), (('a', 'd'), 3)]

    `window` is a number of baskets or a span of event time. Keywords are the names of the
    command line's flags. A step that raises InputError leaves the window as it was. Threads may
    share a window, and it can be copied and pickled.
    """

    def __init__(self, window: int | timedelta | str = 10_000, **options: Any) -> None:
        if "slide" in options:
            raise TypeError("slide is not a keyword of Window: use Window.slide(baskets, step)")
        given: dict[str, Any] = {**take_keywords(WindowSettings, options), "window": window}
        self.settings = WindowSettings(**given)
        self._input = FileSettings(**options)
        self._span = self.settings.window if isinstance(self.settings.window, timedelta) else None
        self._windows = GuardedWindow(self.settings)

    def __copy__(self) -> Self:
        return deepcopy(self)

    def add(self, basket: Iterable[Any], time: Any = None) -> Delta:
        """Take one basket, as one step."""
        return self._windows.step(self._pack([basket], None if time is None else [time]).baskets)

    def extend(self, baskets: Iterable[Iterable[Any]], times: Iterable[Any] | None = None) -> Delta:
        """Take any number of baskets, as one step."""
        if is_frame(baskets):
            return self._windows.step(self._read_frame(baskets, times))
        return self._windows.step(self._pack(baskets, times).baskets)

    def slide(
        self, baskets: Iterable[Iterable[Any]], step: int = 1, times: Iterable[Any] | None = None
    ) -> Iterator[Delta]:
        """Take the baskets `step` at a time, and yield each step's delta.

        Small steps over a list, tuple or frame share searches, which is many times faster. Any
        other iterable is read only as its deltas are asked for, so it may be a live source.
        """
        if not isinstance(step, int | np.integer) or step < 1:
            raise InputError(f"step: {step!r} is not a whole number of 1 or more")
        if is_frame(baskets):
            table = self._read_frame(baskets, times)
            return self._windows.slide(lambda at, end: _rows(table, at, end), len(table), step)
        if not isinstance(baskets, list | tuple):
            return self._slide_lazily(iter(baskets), step, None if times is None else iter(times))
        listed = None if times is None else list(islice(times, len(baskets) + 1))
        if listed is not None and len(listed) != len(baskets):
            raise InputError(_UNEVEN)

        def cut(at: int, end: int) -> Packed:
            return self._pack(baskets[at:end], listed and listed[at:end], at)

        return self._windows.slide(cut, len(baskets), step)

    def itemsets(self) -> Itemsets:
        """The table: the window's closed frequent itemsets, with their counts."""
        return self._windows.itemsets()

    def _slide_lazily(
        self, baskets: Iterator[Iterable[Any]], step: int, times: Iterator[Any] | None
    ) -> Iterator[Delta]:
        while chunk := list(islice(baskets, step)):
            yield self.extend(chunk, None if times is None else islice(times, len(chunk)))

    def _pack(
        self, baskets: Iterable[Iterable[Any]], times: Iterable[Any] | None, first: int = 0
    ) -> Packed:
        if times is None:
            packed = pack(baskets, self._input)
            packed.or_raise(first=first)
            return packed
        baskets = list(baskets)  # a copy, so that no other thread can part them from their times
        packed = self._pack(baskets, None, first)
        micros = to_micros(list(times), self._input.time_format)
        if len(micros) != len(baskets):
            raise InputError(_UNEVEN)
        if self._span and len(micros) and micros.max() > time_ns() // 1000:
            micros, _, errors = counted_times(micros, None, self._span, self._input.max_future)
            for row, reason in errors.items():
                raise InputError(f"basket {first + row + 1}: {reason}")
        packed.baskets.times[:] = micros[packed.rows]
        return packed

    def _read_frame(self, frame: Any, times: Iterable[Any] | None) -> Baskets:
        if times is not None:
            raise InputError(
                "a frame's times are one of its columns: give Window(..., time=COLUMN)"
            )
        table = to_baskets(frame, self._input, span=self._span)
        if self._input.key not in (None, NONE):
            raise InputError("a Window has no keys: make one for each group of the frame")
        return table


def _rows(table: Baskets, at: int, end: int) -> Packed:
    return Packed(table.take(np.arange(at, end)), np.arange(end - at), {})
