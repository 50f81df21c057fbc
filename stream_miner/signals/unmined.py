"""Signals alone: windows that slide without being mined, for the command and the library."""

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.signals.signal import Signal
from stream_miner.window.store.budget import UNLIMITED
from stream_miner.window.windows import Intake, Windows

_FEWEST_TO_SLIDE = 64  # events, of one key


class UnminedWindows:
    def __init__(self, window: WindowSettings, settings: SignalSettings) -> None:
        self.windows = Windows(window)
        self.detector = Detector(self.windows, settings)
        self._arrived = 0  # events, since the last slide

    def take(self, baskets: Baskets) -> tuple[Intake, list[Signal]]:
        intake = self.windows.append(baskets)
        signals = self.detector.look(baskets, intake)
        self._arrived += len(baskets)
        if self._arrived >= 1024 + len(self.windows):
            self.slide()
        return intake, signals

    def slide(self) -> None:
        """Let old baskets go. No signal depends on when this is done."""
        status, self._arrived = self.windows.status(), 0
        worthwhile = status.waiting >= _FEWEST_TO_SLIDE + status.size // 8
        for row in np.flatnonzero(worthwhile).tolist():
            self.windows.skip_to(status.keys[row], UNLIMITED)
