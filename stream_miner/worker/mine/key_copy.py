"""A copy of one key's window, on which a background thread takes its steps."""

import time
from typing import NamedTuple

from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes
from stream_miner.window.windows import KeyState, Windows
from stream_miner.worker.mine.listing import list_tables
from stream_miner.worker.mine.mined import MAX_CHANGES
from stream_miner.worker.mine.publishing import OutputEncoder, Published


class Stepped(NamedTuple):
    """What one turn in the background has done."""

    listing: Changes | None = None  # the whole table before the steps, if that was asked for
    reset: Published | None = None  # its messages
    steps: Published | None = None  # None if no step was taken
    seq: int = 0  # after the steps
    state: KeyState | None = None  # given when the copy is to replace the original
    timed_out: bool = False
    seconds: float = 0.0  # of processor time


class KeyCopy:
    """One copy serves several turns if --slide gives more steps than fit one transaction."""

    def __init__(self, state: KeyState, settings: WindowSettings) -> None:
        self.key, self.first_seq = state.key, state.seq
        self._unloaded: KeyState | None = state
        self._windows = Windows(settings)

    def list_table(self, seconds: float) -> Changes:
        self._load()
        return list_tables(self._windows, [self.key], seconds)

    def take_turn(self, encoder: OutputEncoder, restate: bool, seconds: float) -> Stepped:
        self._load()
        windows, started = self._windows, time.thread_time()
        listing = reset = None
        if restate:
            listing = self.list_table(seconds)
            if listing.unfinished:
                return Stepped(timed_out=True)
            reset = encoder.publish(listing, windows.settings)
        changes = windows.step(max_changes=MAX_CHANGES, seconds=seconds)
        return Stepped(
            listing=listing,
            reset=reset,
            steps=encoder.publish(changes, windows.settings) if changes.keys else None,
            seq=int(windows.status().seq[0]),
            # A reset is committed with a snapshot, which is taken from the original.
            state=windows.export(self.key) if restate or not windows.behind() else None,
            timed_out=bool(changes.unfinished),
            seconds=time.thread_time() - started,
        )

    def cancel(self) -> None:
        """From any thread."""
        self._windows.cancel()

    def _load(self) -> None:
        if self._unloaded:
            self._windows.load(self._unloaded)
            self._unloaded = None
