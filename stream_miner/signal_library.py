"""`Signals`: the signals of a stream, for use in a Python program."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from threading import Lock
from typing import Any

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.files.frames import events_to_baskets, is_frame, to_baskets
from stream_miner.settings.declare import take_keywords
from stream_miner.settings.files import FileSettings
from stream_miner.settings.signals import SignalSettings, WindowOfSignals
from stream_miner.signals.signal import Signal
from stream_miner.signals.standalone import StandaloneDetector


class Signals:
    """Says when a combination of items becomes more common than chance allows, and when it stops.

    >>> signals = Signals(800)
    >>> signals.extend([["bread"], ["milk"]] * 400)
    []
    >>> [(each.state, each.items) for each in signals.extend([["bread"], ["umbrella"]] * 50)]
    [('firing', ('umbrella',))]

    `window` is a number of baskets or a span of event time. Keywords are the names of the flags of
    `stream-miner signals`, and the signals are those that it prints. Threads may share one of
    these, and it can be copied and pickled.
    """

    def __init__(self, window: int | timedelta | str = 10_000, **options: Any) -> None:
        settings = SignalSettings(**take_keywords(SignalSettings, options))
        # Taken from a copy, since the window and the input share the options for grouping.
        of_window = take_keywords(WindowOfSignals, {**options, "window": window})
        options.pop("max_window_size", None)
        self._input = FileSettings(**options)
        self._standalone = StandaloneDetector(WindowOfSignals(**of_window), settings)
        self._lock = Lock()
        self._unsent: list[Signal] = []

    def add(self, basket: Iterable[Any], time: Any = None) -> list[Signal]:
        """Take one basket, or one event as a dictionary. Returns what fires or resolves."""
        return self.extend([basket], None if time is None else [time])

    def extend(self, baskets: Any, times: Iterable[Any] | None = None) -> list[Signal]:
        """Take baskets, events as dictionaries, or a frame. Returns what fires or resolves.

        Bad input raises InputError, and none of it is taken. If only a full window refuses some,
        the others are taken, and the next call returns their signals.
        """
        batch = self._read(baskets, times)
        with self._lock:
            intake, signals = self._standalone.take(batch)
            self._unsent += signals
            for row, reason in intake.refused.items():
                raise InputError(f"basket {row + 1}: {reason}")
            signals, self._unsent = self._unsent, []
            return signals

    def firing(self, key: str | None = None) -> list[Signal]:
        """The signals that fire now, as they were first returned: of one key, or of all."""
        with self._lock:
            return self._standalone.detector.firing(key)

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            return self._input, self._standalone.export(), self._unsent.copy()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._input, exported, self._unsent = state
        self._standalone, self._lock = StandaloneDetector.of(exported), Lock()

    def _read(self, baskets: Any, times: Iterable[Any] | None) -> Baskets:
        span = self._standalone.windows.settings.span
        if isinstance(baskets, Iterable) and not (is_frame(baskets) or isinstance(baskets, str)):
            baskets = list(baskets)
            if times is not None:
                baskets, times = _as_events(baskets, list(times)), None
            if not baskets or isinstance(baskets[0], Mapping):
                return events_to_baskets(baskets, self._input, span)
        if times is not None:
            raise InputError("a frame's times are one of its columns: give Signals(time=COLUMN)")
        return to_baskets(baskets, self._input, span=span)


def _as_events(baskets: list[Any], times: list[Any]) -> list[dict[str, Any]]:
    if len(times) != len(baskets):
        raise InputError("there must be one time for each basket")
    for number, basket in enumerate(baskets, 1):
        if isinstance(basket, Mapping):
            raise InputError("a dictionary holds its own time: give Signals(time=PATH)")
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise InputError(f"basket {number} is a {type(basket).__name__}, not a list of items")
    return [
        {"items": list(basket), "time": time} for basket, time in zip(baskets, times, strict=True)
    ]
