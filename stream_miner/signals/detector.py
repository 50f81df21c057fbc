"""Finds the signals that fire or resolve in each batch that the windows take."""

from collections.abc import Iterable, KeysView

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Ints
from stream_miner.settings.signals import SignalSettings
from stream_miner.signals import stored
from stream_miner.signals.messages import firing_signal, resolved_signal
from stream_miner.signals.parameters import LookParameters
from stream_miner.signals.scan import Watched, scan_keys
from stream_miner.signals.signal import Reason, Signal
from stream_miner.signals.stored import KeySignals, name_of
from stream_miner.signals.watches import ACCEPTED, FIRING, WATCH, Watch
from stream_miner.window.store.policy import ADMITTED
from stream_miner.window.windows import Intake, Windows

_NO_WATCHES = np.zeros(0, WATCH)


class Detector:
    """It reads the baskets that the windows hold, and has none of its own.

    A key has state here only while one of its signals fires, and for one window afterwards.
    """

    def __init__(self, windows: Windows, settings: SignalSettings) -> None:
        """Raises InputError if the settings do not suit the windows."""
        self.settings = settings
        self.firing_count = 0
        self._windows = windows
        self._parameters = LookParameters.of(windows.settings, settings)
        self._target = np.frombuffer((settings.target or "").encode(), np.uint8).copy()
        self._keys: dict[str, KeySignals] = {}

    @property
    def keys(self) -> KeysView[str]:
        """The keys that have state."""
        return self._keys.keys()

    def look(self, baskets: Baskets, intake: Intake) -> list[Signal]:
        """The signals that fire or resolve within a batch, each key's in order.

        Call it straight after the `Windows.append` that gave `intake`, before any step.
        """
        taken = baskets.key_numbers
        if intake.late or intake.refused:
            taken = taken[intake.verdicts == ADMITTED]
        arrivals = np.bincount(taken, minlength=baskets.keys.size)
        numbers = np.flatnonzero(arrivals).astype(np.int32)
        store, events, slots = self._windows.stores_for(baskets)
        watched = self._watched_among(baskets.keys, numbers)
        (watches, ends), reports, subjects, names = scan_keys(
            store,
            events,
            self._parameters,
            self._target,
            slots[numbers],
            arrivals[numbers],
            self._watches_of(watched, len(numbers)),
        )
        if len(reports):
            places = np.unique(subjects["key"])
            keys = baskets.keys.take(numbers[places]).to_list()
            watched |= zip(places.tolist(), keys, strict=True)
        for place, key in watched.items():
            own = watches[ends[place - 1] if place else 0 : ends[place]].copy()
            self._keys[key] = KeySignals(own, self._keys[key].firing if key in self._keys else {})
        signals = [
            self._signal(watched[int(subject["key"])], watch, subject["items"], Texts(*names))
            for watch, subject in zip(reports, subjects, strict=True)
        ]
        for key in watched.values():
            if not len(self._keys[key].watches):
                del self._keys[key]
        return signals

    def firing(self, key: str | None = None) -> list[Signal]:
        """The signals that fire now, as they were sent: of one key, or of all."""
        keys = self._keys if key is None else {key} & self._keys.keys()
        return [signal for each in keys for signal in self._keys[each].firing.values()]

    def drop(self, keys: Iterable[str]) -> list[Signal]:
        """Forget keys, and resolve their signals."""
        signals = []
        for key in keys:
            if state := self._keys.pop(key, None):
                signals += [
                    resolved_signal(state.firing[name_of(watch)], watch, "dropped")
                    for watch in state.watches
                    if watch["state"] == FIRING
                ]
        self.firing_count -= len(signals)
        return signals

    def export(self, key: str) -> bytes:
        """The key's state, for `load`. It is empty for most keys."""
        return stored.encode(self._keys[key]) if key in self._keys else b""

    def load(self, key: str, state: bytes) -> None:
        if state:
            self.drop([key])
            self._keys[key] = stored.decode(state)
            self.firing_count += len(self._keys[key].firing)

    def _watched_among(self, keys: Texts, numbers: Ints) -> dict[int, str]:
        """The numbered keys that have state, by their places in `numbers`."""
        if not self._keys:
            return {}
        listed = enumerate(keys.take(numbers).to_list())
        return {place: key for place, key in listed if key in self._keys}

    def _watches_of(self, watched: dict[int, str], places: int) -> Watched:
        parts = [self._keys[key].watches for key in watched.values()]
        lengths = np.zeros(places, np.int64)
        lengths[list(watched)] = list(map(len, parts))
        joined = np.frombuffer(bytearray().join(part.data for part in parts), WATCH)
        return joined if parts else _NO_WATCHES, lengths.cumsum()

    def _signal(self, key: str, watch: Watch, items: Ints, names: Texts) -> Signal:
        firing = self._keys[key].firing
        if watch["state"] == FIRING:
            named = names.take(items[: watch["length"]]).to_list()
            signal = firing[name_of(watch)] = firing_signal(key, named, self.settings.target, watch)
            self.firing_count += 1
            return signal
        self.firing_count -= 1
        reason: Reason = "accepted" if watch["state"] == ACCEPTED else "recovered"
        return resolved_signal(firing.pop(name_of(watch)), watch, reason)
