"""Finds the signals of a partition's keys, as their baskets are taken in.

A restore does not look again at the baskets that it replays. Instead, a key's state is stored in
every transaction that changes it, so what fires after a restore is just what has been sent.
"""

from collections.abc import Callable, Mapping

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.settings.signals import SignalSettings
from stream_miner.signals.detector import Detector
from stream_miner.signals.signal import Signal
from stream_miner.window.windows import Intake, Windows
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.relabelling import regroups


class PartitionSignals:
    """It finds nothing until `start` has given it settings."""

    def __init__(self, windows_of: Callable[[str], Windows]) -> None:
        self._windows_of = windows_of
        self._settings: SignalSettings | None = None
        self._detectors: dict[Windows, Detector] = {}  # several, while keys switch
        self._collected: dict[str, bytes] = {}  # the states as of the last `collect`
        self._touched: set[str] = set()  # keys whose state may have changed since
        self._signals: list[Signal] = []

    def start(self, settings: SignalSettings | None, states: Mapping[str, bytes]) -> None:
        """Go on from these states, under these settings. Without settings, stop."""
        self._settings, self._detectors, self._collected = settings, {}, dict(states)
        for key, state in states.items():
            if detector := self._detector(self._windows_of(key)):
                detector.load(key, state)

    def look(self, windows: Windows, baskets: Baskets, intake: Intake, keys: list[str]) -> None:
        """Call it straight after `windows.append`, with the keys of the baskets."""
        if detector := self._detector(windows):
            self._signals += detector.look(baskets, intake)
            for with_state in (detector.keys, self._collected.keys()):
                self._touched.update(with_state & keys if with_state else ())

    def move(self, key: str, old: Windows, new: Windows) -> None:
        """A signal outlives a revision that leaves its key's baskets as they are."""
        if (source := self._detectors.get(old)) and (state := source.export(key)):
            resolved = source.drop([key])
            is_alike = old.settings.window == new.settings.window
            target = self._detector(new)
            if target and is_alike and not regroups(old.settings, new.settings):
                target.load(key, state)
            else:
                self._signals += resolved
            self._touched.add(key)

    def drop(self, keys: list[str]) -> None:
        for detector in self._detectors.values():
            dropped = [key for key in keys if key in detector.keys]
            self._signals += detector.drop(dropped)
            self._touched.update(dropped)

    def collect(self, mined: Mined) -> None:
        """Hand over what has happened since the last call, for one Kafka transaction."""
        mined.signals, self._signals = self._signals, []
        for key in self._touched:
            detector = self._detectors.get(self._windows_of(key))
            state = detector.export(key) if detector else b""
            if state != self._collected.pop(key, b""):
                mined.signal_states[key] = state
            if state:
                self._collected[key] = state
        self._touched.clear()
        self._detectors = {each: own for each, own in self._detectors.items() if len(each)}

    @property
    def states(self) -> Mapping[str, bytes]:
        return self._collected

    def _detector(self, windows: Windows) -> Detector | None:
        if self._settings and windows not in self._detectors:
            try:
                self._detectors[windows] = Detector(windows, self._settings)
            except InputError:  # the settings are for another revision, which is on its way
                return None
        return self._detectors.get(windows)
