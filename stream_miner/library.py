"""`Window`: one sliding window, for use in a Python program."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from time import time_ns
from typing import Any, Self

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.labels import labels_of
from stream_miner.columns.packing import Packed, pack
from stream_miner.errors import InputError
from stream_miner.files.frames import is_frame, to_baskets
from stream_miner.mapping.times import clock_span, counted_times, one_time, to_micros
from stream_miner.settings.declare import take_keywords
from stream_miner.settings.files import FileSettings
from stream_miner.settings.grouping import GROUPING_NAMES
from stream_miner.settings.mapping import NONE
from stream_miner.settings.window import WindowSettings
from stream_miner.window.delta import Delta
from stream_miner.window.guarded import GuardedWindow

_Values = Iterable[Any] | None  # one for each basket
_Columns = Mapping[str, Iterable[Any]]  # those that were given, by what an error calls them

_TIME, _BASKET, _ID = "time", "basket value", "id"
_PLAIN = (list, tuple, set, frozenset)  # which can be read twice


class Window:
    """The closed frequent itemsets of the latest baskets, kept exact by EMAFCI.

    >>> window = Window(4, min_count=2)
    >>> delta = window.extend([["b", "c"], ["a", "b"], ["a", "c", "d"], ["a", "c", "d"]])
    >>> sorted((change.items, change.count) for change in window.add(["a", "b", "d"]).added)
    [(('a', 'b'), 2), (('a', 'd'), 3)]

    `window` is a number of baskets or a span of event time. Keywords are the names of the
    command line's flags. A step that raises InputError leaves the window as it was. Threads may
    share a window, and it can be copied and pickled.

    Items that are given with the same `basket` value are one basket, which grows in place. Those
    given with an `id` replace the earlier ones with that id.
    """

    def __init__(self, window: int | timedelta | str = 10_000, **options: Any) -> None:
        if "slide" in options:
            raise TypeError("slide is not a keyword of Window: use Window.slide(baskets, step)")
        given: dict[str, Any] = {**take_keywords(WindowSettings, dict(options)), "window": window}
        self.settings = WindowSettings(**given)
        shared = (*GROUPING_NAMES, "max_basket_size", "max_items")
        inputs = {
            name: value for name, value in options.items() if name in shared or name not in given
        }
        self._input = FileSettings(**inputs)
        self._event_input = replace(self._input, max_basket_size=None)  # for parts of baskets
        self._unkeyed_input = replace(self._input, key=NONE)  # a dictionary's "key" is no key here
        self._grouped, self._by_time = self.settings.grouped, self.settings.grouped_by_time
        self._clock_span = clock_span(self.settings.span, self.settings)
        labelled = WindowSettings(**{**given, "basket": "basket", "id": "id"})
        self._windows = GuardedWindow(labelled)

    def __copy__(self) -> Self:
        return deepcopy(self)

    def add(
        self, items: _Values = None, time: Any = None, *, basket: Any = None, id: Any = None
    ) -> Delta:
        """Take one basket, or one event of the basket with this value, as one step."""
        if items is None:  # add(basket=[...]) names the items
            items, basket = basket, None
        if delta := self._add_directly(items, time, basket, id):
            return delta
        columns = {} if time is None else {_TIME: [time]}
        if basket is not None:
            columns[_BASKET] = [basket]
        if id is not None:
            columns[_ID] = [id]
        if self._grouped and self._are_records([items]):
            return self._windows.step(self._read([items], columns))
        return self._windows.step(self._pack([items], columns).baskets)

    def extend(
        self,
        baskets: Iterable[Iterable[Any]],
        times: _Values = None,
        *,
        basket: _Values = None,
        id: _Values = None,
    ) -> Delta:
        """Take any number of baskets or events, as one step."""
        return self._windows.step(self._read(baskets, _columns(times, basket, id)))

    def slide(
        self,
        baskets: Iterable[Iterable[Any]],
        step: int = 1,
        times: _Values = None,
        *,
        basket: _Values = None,
        id: _Values = None,
    ) -> Iterator[Delta]:
        """Take the baskets or events `step` at a time, and yield each step's delta.

        Small steps over a list, tuple or frame share searches, which is many times faster. Any
        other iterable is read only as its deltas are asked for, so it may be a live source.
        """
        if not isinstance(step, int | np.integer) or step < 1:
            raise InputError(f"step: {step!r} is not a whole number of 1 or more")
        columns = _columns(times, basket, id)
        if is_frame(baskets) or self._are_records(baskets):
            table = self._read(baskets, columns)
            return self._windows.slide(lambda at, end: _rows(table, at, end), len(table), step)
        if not isinstance(baskets, list | tuple):
            sources = {name: iter(values) for name, values in columns.items()}
            return self._slide_lazily(iter(baskets), step, sources)
        listed = _listed(columns, len(baskets))

        def cut(at: int, end: int) -> Packed:
            return self._pack(baskets[at:end], {name: listed[name][at:end] for name in listed}, at)

        return self._windows.slide(cut, len(baskets), step)

    def withdraw(self, *ids: Any) -> Delta:
        """Withdraw the events with these ids, as one step. An unknown id changes no basket."""
        labels = labels_of(len(ids), ids=ids, withdraws=[True] * len(ids))
        return self._windows.step(
            replace(pack([()] * len(ids), self._input).baskets, labels=labels)
        )

    def itemsets(self) -> Itemsets:
        """The table: the window's closed frequent itemsets, with their counts."""
        return self._windows.itemsets()

    def _add_directly(
        self, items: Any, time: Any = None, basket: Any = None, id: Any = None
    ) -> Delta | None:
        """Take the usual basket or event without making a batch of it. Any other gives None."""
        if type(items) not in _PLAIN:
            return None
        micros = NO_TIME if time is None else one_time(time, self._input.time_format)
        if self._clock_span and micros > time_ns() // 1000:
            micros = int(self._micros([time], 0)[0])
        if basket is not None:
            return self._windows.add_event(list(items), micros, basket, id, self._input)
        return self._windows.add(list(items), micros, self._input) if id is None else None

    def _slide_lazily(
        self, baskets: Iterator[Any], step: int, columns: _Columns
    ) -> Iterator[Delta]:
        while chunk := list(islice(baskets, step)):
            own = {name: list(islice(values, len(chunk))) for name, values in columns.items()}
            delta = None
            if step == 1 and all(own.values()) and own.keys() <= {_TIME}:
                delta = self._add_directly(chunk[0], *own.get(_TIME, ()))
            yield delta or self._windows.step(self._read(chunk, own))

    def _are_records(self, baskets: Any) -> bool:
        """Whether these are dictionaries, in which the keywords tell where to find the items."""
        listed = self._grouped and isinstance(baskets, list | tuple)
        return bool(listed and baskets and isinstance(baskets[0], Mapping))

    def _read(self, baskets: Any, columns: _Columns) -> Baskets:
        if self._grouped and isinstance(baskets, Iterable) and not is_frame(baskets):
            baskets = baskets if isinstance(baskets, str | bytes) else list(baskets)
        if not (is_frame(baskets) or self._are_records(baskets)):
            return self._pack(baskets, columns).baskets
        if columns:
            raise InputError(
                "a frame's times are one of its columns: give Window(..., time=COLUMN)"
                if _TIME in columns and is_frame(baskets)
                else "a frame or a dictionary holds its own values: name them in Window(...)"
            )
        settings = self._input if is_frame(baskets) else self._unkeyed_input
        table = to_baskets(baskets, settings, span=self.settings.span)
        if self._input.key not in (None, NONE):
            raise InputError("a Window has no keys: make one for each group of the frame")
        return table

    def _pack(self, baskets: Any, columns: _Columns, first: int = 0) -> Packed:
        if not (columns or self._by_time):
            packed = pack(baskets, self._input)
            packed.or_raise(first=first)
            return packed
        baskets = list(baskets)  # a copy, so that no other thread can part them from their times
        labelled = self._by_time or _BASKET in columns or _ID in columns
        packed = pack(baskets, self._event_input if labelled else self._input)
        packed.or_raise(first=first)
        listed = _listed(columns, len(baskets))
        if _TIME in listed:
            packed.baskets.times[:] = self._micros(listed[_TIME], first)[packed.rows]
        if not labelled:
            return packed
        labels = labels_of(len(baskets), listed.get(_BASKET), listed.get(_ID))
        for name, field in ((_BASKET, "basket"), (_ID, "id")):
            missing = (labels[f"{field}_low"] | labels[f"{field}_high"]) == 0
            if name in listed and missing.any():
                raise InputError(f"event {first + missing.argmax() + 1} has no {name}")
        return packed._replace(baskets=replace(packed.baskets, labels=labels))

    def _micros(self, times: list[Any], first: int) -> Any:
        micros, span = to_micros(times, self._input.time_format), self._clock_span
        if span and len(micros) and micros.max() > time_ns() // 1000:
            micros, _, errors = counted_times(micros, None, span, self._input.max_future)
            for row, reason in errors.items():
                raise InputError(f"basket {first + row + 1}: {reason}")
        return micros


def _columns(times: _Values, basket: _Values, id: _Values) -> _Columns:
    given = {_TIME: times, _BASKET: basket, _ID: id}
    for name in (_BASKET, _ID):
        if isinstance(given[name], str | bytes) or not isinstance(given[name], Iterable | None):
            raise InputError(f"there must be one {name} for each basket, in a list")
    return {name: values for name, values in given.items() if values is not None}


def _listed(columns: _Columns, length: int) -> dict[str, list[Any]]:
    listed = {name: list(islice(values, length + 1)) for name, values in columns.items()}
    for name, values in listed.items():
        if len(values) != length:
            raise InputError(f"there must be one {name} for each basket")
    return listed


def _rows(table: Baskets, at: int, end: int) -> Packed:
    return Packed(table.take(np.arange(at, end)), np.arange(end - at), {})
