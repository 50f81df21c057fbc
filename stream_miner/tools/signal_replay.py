"""Slides each key's window over a file, for its signals."""

from collections.abc import Callable, Iterator

from stream_miner.jit.side_process import compile_on_the_side
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.scan import scan_keys
from stream_miner.signals.signal import Signal
from stream_miner.signals.standalone import StandaloneDetector
from stream_miner.tools.file_intake import FileIntake, Read


class SignalReplay:
    def __init__(self, window: WindowSettings, settings: SignalSettings) -> None:
        if not window.grouped:  # otherwise the input decides which kernel is needed
            compile_on_the_side(scan_keys)
        self._detector, self._intake = StandaloneDetector(window, settings), FileIntake()
        self._unseen_target, self._sent = settings.target, 0

    def over(self, read: Read, progress: Callable[[float], None]) -> Iterator[list[Signal]]:
        for piece in self._intake.pieces(read, progress):
            if self._unseen_target and piece.names.among([self._unseen_target]).any():
                self._unseen_target = None
            intake, signals = self._detector.take(piece)
            self._intake.account(intake)
            self._sent += len(signals)
            yield signals

    def notes(self) -> Iterator[str]:
        """What the user would not see from the signals."""
        yield from self._intake.notes()
        if self._intake.rows and self._unseen_target:
            yield (
                f"no basket holds the target {self._unseen_target!r}: "
                "`stream-miner check` shows how items are spelt"
            )
        elif self._intake.rows and not self._sent:
            yield "no signal fired"
