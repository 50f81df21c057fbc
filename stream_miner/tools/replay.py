"""Slides each key's window over a file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.tools.file_intake import FileIntake, Read
from stream_miner.tools.first_run import prepare_to_step
from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows

DEFAULT_SLIDE = 100
_CHANGES_AT_ONCE = 100_000


class Replay:
    def __init__(self, settings: WindowSettings) -> None:
        if not settings.grouped:  # otherwise the input decides which search is needed
            prepare_to_step(settings)
        self._windows = Windows(replace(settings, slide=settings.slide or DEFAULT_SLIDE))
        self._intake, self._sent = FileIntake(), 0

    def over(self, read: Read, progress: Callable[[float], None]) -> Iterator[Changes]:
        """Every whole slide as it is read, and then each key's remainder."""
        for piece in self._intake.pieces(read, progress):
            if piece.labels is None and not self._intake.rows:  # a table's baskets are whole
                self._windows = Windows(self._windows.settings.with_grouping(GroupingSettings()))
            if not self._intake.rows:
                prepare_to_step(self._windows.settings)
            self._intake.account(self._windows.append(piece))
            yield from self._steps(piece.keys.to_list(), flush=False)
        yield from self._steps(None, flush=True)

    def notes(self) -> Iterator[str]:
        """What the user would not see from the messages."""
        yield from self._intake.notes()
        if self._intake.rows and not self._sent:
            yield "no itemset was ever frequent: try a lower --min-count or --min-support"

    def _steps(self, keys: list[str] | None, flush: bool) -> Iterator[Changes]:
        while True:
            changes = self._windows.step(keys, flush=flush, max_changes=_CHANGES_AT_ONCE)
            self._sent += len(changes)
            yield changes
            if not changes.more:
                return
