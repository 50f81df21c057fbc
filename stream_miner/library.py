"""`Window`: one sliding window, for use in a Python program."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.packing import Packed, pack
from stream_miner.errors import InputError
from stream_miner.files.frames import is_frame, to_baskets
from stream_miner.jit.dialect import Longs
from stream_miner.mapping.times import future_errors, to_micros
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import NONE
from stream_miner.settings.window import WindowSettings
from stream_miner.window.delta import Delta
from stream_miner.window.lookahead import Lookahead
from stream_miner.window.windows import Windows

_KEY = ""
_AHEAD = 4096  # baskets that `slide` reads before their turn
_FEWEST_STEPS_AHEAD = 8
_UNEVEN = "there must be one time for each basket"


class Window:
    """The closed frequent itemsets of the latest transactions, kept exact by EMAFCI.

    >>> window = Window(4, min_count=2)
    >>> delta = window.extend([["b", "c"], ["a", "b"], ["a", "c", "d"], ["a", "c", "d"]])
    >>> sorted((change.items, change.count) for change in window.add(["a", "b", "d"]).added)
    [(('a', 'b'), 2), (('a', 'd'), 3)]

    `window` is a number of transactions or a span of event time. Keywords are the names of the
    command line's flags. A step that raises InputError leaves the window as it was.
    """

    def __init__(self, window: int | timedelta | str = 10_000, **options: Any) -> None:
        own = {each.name for each in fields(WindowSettings)} - {"slide"}
        given = {name: options.pop(name) for name in own & options.keys()}
        self.settings = WindowSettings(**{**given, "window": window})
        self._input = FileSettings(**options)
        self._windows = Windows(self.settings)
        self._windows.open([_KEY])
        self._lookahead: Lookahead | None = None
        self._uses = 0  # by which `slide` knows that its caller used the window meanwhile
        self._offered = 0  # transactions in a time window, at most

    def add(self, basket: Iterable[Any], time: Any = None) -> Delta:
        """Take one transaction, as one step."""
        return self._step(self._pack([basket], None if time is None else [time]).baskets)

    def extend(self, baskets: Iterable[Iterable[Any]], times: Iterable[Any] | None = None) -> Delta:
        """Take any number of transactions, as one step."""
        if is_frame(baskets):
            return self._step(self._read_frame(baskets, times))
        return self._step(self._pack(baskets, times).baskets)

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
            return self._slide(lambda at, end: _rows(table, at, end), len(table), step)
        if not isinstance(baskets, list | tuple):
            return self._slide_lazily(iter(baskets), step, None if times is None else iter(times))
        listed = None if times is None else list(islice(times, len(baskets) + 1))
        if listed is not None and len(listed) != len(baskets):
            raise InputError(_UNEVEN)

        def cut(at: int, end: int) -> Packed:
            return self._pack(baskets[at:end], listed and listed[at:end], at)

        return self._slide(cut, len(baskets), step)

    def itemsets(self) -> Itemsets:
        """The table: the window's closed frequent itemsets, with their counts."""
        self._catch_up()
        return self._windows.itemsets(_KEY)

    def _step(self, batch: Baskets) -> Delta:
        self._catch_up()
        before = self._windows.export(_KEY) if self._may_overflow(len(batch)) else None
        intake = self._windows.append(batch)
        if before and intake.refused:
            self._windows.load(before)
            raise InputError(next(iter(intake.refused.values())))
        return Delta(self._windows.step_at(_KEY), 0)

    def _slide(self, cut: Callable[[int, int], Packed], length: int, step: int) -> Iterator[Delta]:
        self._catch_up()
        done, calm = 0, _AHEAD  # baskets since the caller last used the window
        while done < length:
            uses = self._uses
            end = min(length, done + min(calm, _AHEAD) // step * step)
            deltas = self._ahead(cut, done, end, step)
            if deltas is None:
                deltas = iter([self._step(cut(done, min(done + step, length)).baskets)])
                uses = self._uses
            for delta in deltas:
                yield delta
                done, calm = done + step, calm + step
                if self._uses != uses:
                    calm = 0
                    break
        self._catch_up()

    def _ahead(
        self, cut: Callable[[int, int], Packed], at: int, end: int, step: int
    ) -> Iterator[Delta] | None:
        """The deltas of several steps, or None where those steps must be taken one by one."""
        if end - at < _FEWEST_STEPS_AHEAD * step or self._may_overflow(end - at):
            return None
        try:
            batch, rows, _ = cut(at, end)
        except InputError:  # it is raised again in its own step's turn
            return self._ahead(cut, at, at + (end - at) // (2 * step) * step, step)
        if self._lookahead is None or self._lookahead.worn_out:
            self._lookahead = Lookahead(self._windows, _KEY)
        ends: Longs = np.searchsorted(rows, np.arange(step, end - at + step, step))
        return self._lookahead.deltas(batch, ends)

    def _slide_lazily(
        self, baskets: Iterator[Iterable[Any]], step: int, times: Iterator[Any] | None
    ) -> Iterator[Delta]:
        while chunk := list(islice(baskets, step)):
            yield self.extend(chunk, None if times is None else islice(times, len(chunk)))

    def _catch_up(self) -> None:
        self._uses += 1
        if self._lookahead:
            self._lookahead.rewind()
            self._lookahead = None

    def _may_overflow(self, arrivals: int) -> bool:
        if not self.settings.timed:
            return False
        self._offered += arrivals
        if self._offered > self.settings.max_window_size:
            self._offered = int(self._windows.status().size[0]) + arrivals
        return self._offered > self.settings.max_window_size

    def _pack(
        self, baskets: Iterable[Iterable[Any]], times: Iterable[Any] | None, first: int = 0
    ) -> Packed:
        listed: Sequence[Any] = baskets if isinstance(baskets, list) else list(baskets)
        packed = pack(listed, self._input)
        packed.or_raise(first=first)
        if times is None:
            return packed
        micros = to_micros(list(times), self._input.time_format)
        if len(micros) != len(listed):
            raise InputError(_UNEVEN)
        if self.settings.timed:
            for row, reason in future_errors(micros, self._input.max_future):
                raise InputError(f"basket {first + row + 1}: {reason}")
        packed.baskets.times[:] = micros[packed.rows]
        return packed

    def _read_frame(self, frame: Any, times: Iterable[Any] | None) -> Baskets:
        if times is not None:
            raise InputError(
                "a frame's times are one of its columns: give Window(..., time=COLUMN)"
            )
        table = to_baskets(frame, self._input, timed=self.settings.timed)
        if self._input.key not in (None, NONE):
            raise InputError("a Window has no keys: make one for each group of the frame")
        return table


def _rows(table: Baskets, at: int, end: int) -> Packed:
    return Packed(table.take(np.arange(at, end)), np.arange(end - at), {})
