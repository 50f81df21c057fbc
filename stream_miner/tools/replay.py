"""Slides each key's window over a file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.files.reading import read_file
from stream_miner.settings.files import FileSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows

DEFAULT_SLIDE = 100
_ROWS_AT_ONCE = 20_000
_CHANGES_AT_ONCE = 100_000


class Replay:
    def __init__(self, settings: WindowSettings) -> None:
        self._windows = Windows(replace(settings, slide=settings.slide or DEFAULT_SLIDE))
        self._read = self._late = self._sent = 0

    def over(
        self, path: str, settings: FileSettings, progress: Callable[[float], None]
    ) -> Iterator[Changes]:
        """Every whole slide as it is read, and then each key's remainder."""
        shares = [0.0]  # of the file, as far as it has been read
        timed = self._windows.settings.timed
        for chunk in read_file(path, settings, timed=timed, progress=shares.append):
            for start in range(0, len(chunk), _ROWS_AT_ONCE):
                end = min(start + _ROWS_AT_ONCE, len(chunk))
                piece = chunk if end - start == len(chunk) else chunk.take(np.arange(start, end))
                self._append(piece)
                yield from self._steps(piece.keys.to_list(), flush=False)
                progress(shares[0] + (shares[-1] - shares[0]) * end / len(chunk))
            del shares[:-1]
        yield from self._steps(None, flush=True)

    def notes(self) -> Iterator[str]:
        """What the user would not see from the messages."""
        if self._late:
            yield f"{self._late} of {self._read} transactions came too late for their window"
        if not self._read:
            yield "the input has no transactions"
        elif not self._sent:
            yield "no itemset was ever frequent: try a lower --min-count or --min-support"

    def _append(self, piece: Baskets) -> None:
        intake = self._windows.append(piece)
        for row, reason in intake.refused.items():
            raise InputError(f"transaction {self._read + row + 1}: {reason}")
        self._read += len(piece)
        self._late += intake.late

    def _steps(self, keys: list[str] | None, flush: bool) -> Iterator[Changes]:
        while True:
            changes = self._windows.step(keys, flush=flush, max_changes=_CHANGES_AT_ONCE)
            self._sent += len(changes)
            yield changes
            if len(changes.changes) < _CHANGES_AT_ONCE:
                return
