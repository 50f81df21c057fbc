"""A detector with windows of its own, which are never mined: for the command and the library."""

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.signals.signal import Signal
from stream_miner.window.store.budget import UNLIMITED
from stream_miner.window.windows import Intake, KeyState, Windows

Exported = tuple[WindowSettings, SignalSettings, bool, list[tuple[KeyState, bytes]]]

_FEWEST_TO_SLIDE = 64  # waiting events, for a key's window to be worth sliding


class StandaloneDetector:
    def __init__(self, window: WindowSettings, settings: SignalSettings) -> None:
        self._open(window, settings)
        self._came_whole = False  # whether the first baskets were grouped already
        self._arrived = 0  # events, since the last slide

    @staticmethod
    def of(exported: Exported) -> "StandaloneDetector":
        window, settings, came_whole, keys = exported
        standalone = StandaloneDetector(window, settings)
        standalone._came_whole = came_whole
        for state, signals in keys:
            standalone.windows.load(state)
            standalone.detector.load(state.key, signals)
        return standalone

    def export(self) -> Exported:
        windows, detector = self.windows, self.detector
        keys = [(windows.export(key), detector.export(key)) for key in windows.status().keys]
        return windows.settings, detector.settings, self._came_whole, keys

    def _open(self, window: WindowSettings, settings: SignalSettings) -> None:
        self.windows = Windows(window)
        self.detector = Detector(self.windows, settings)

    def take(self, baskets: Baskets) -> tuple[Intake, list[Signal]]:
        """The signals come in order of time, and each key's in its own order."""
        window = self.windows.settings
        # A table's rows were grouped as they were read, so the windows must not group them again.
        if len(baskets) and baskets.labels is None and window.grouped and not len(self.windows):
            self._open(window.with_grouping(GroupingSettings()), self.detector.settings)
            self._came_whole = True
        elif len(baskets) and baskets.labels is not None and self._came_whole:
            raise InputError("events that make up baskets cannot follow a table of whole ones")
        intake = self.windows.append(baskets)
        signals = self.detector.look(baskets, intake)
        self._arrived += len(baskets)
        if self._arrived >= 1024 + len(self.windows):
            self.slide()
        return intake, sorted(signals, key=lambda signal: signal.time or "")

    def slide(self) -> None:
        """Let old baskets go. No signal depends on when this is done."""
        status, self._arrived = self.windows.status(), 0
        worthwhile = status.waiting >= _FEWEST_TO_SLIDE + status.size // 8
        for row in np.flatnonzero(worthwhile).tolist():
            self.windows.skip_to(status.keys[row], UNLIMITED)
