"""Slides each key's window over a file."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows

DEFAULT_SLIDE = 100
_ROWS_AT_ONCE = 20_000
_CHANGES_AT_ONCE = 100_000
_KEYS_NAMED = 3


class Replay:
    def __init__(self, settings: WindowSettings) -> None:
        self._windows = Windows(replace(settings, slide=settings.slide or DEFAULT_SLIDE))
        self._read = self._sent = 0
        self._late: Counter[str] = Counter()  # by key

    def over(
        self, read: Callable[..., Iterator[Baskets]], progress: Callable[[float], None]
    ) -> Iterator[Changes]:
        """Every whole slide as it is read, and then each key's remainder.

        `read` gives the input's chunks, and takes the keyword `progress`.
        """
        shares = [0.0]  # of the file, as far as it has been read
        for chunk in read(progress=shares.append):
            if chunk.labels is None and not self._read:  # a table's baskets are whole already
                whole = self._windows.settings.with_grouping(GroupingSettings())
                self._windows = Windows(whole)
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
            share = f"{self._late.total()} of {self._read} {self._row_name}s"
            late = f"{share} came too late for their window"
            yield late if self._late.keys() == {""} else f"{late}: {self._worst_keys()}"
        if not self._read:
            yield "the input has no baskets"
        elif not self._sent:
            yield "no itemset was ever frequent: try a lower --min-count or --min-support"

    @property
    def _row_name(self) -> str:
        return "event" if self._windows.settings.grouped else "basket"

    def _worst_keys(self) -> str:
        worst = self._late.most_common(_KEYS_NAMED)
        named = ", ".join(f"{count} for the key {key!r}" for key, count in worst)
        others = self._late.total() - sum(count for _, count in worst)
        return f"{named}, and {others} for other keys" if others else named

    def _append(self, piece: Baskets) -> None:
        intake = self._windows.append(piece)
        for row, reason in intake.refused.items():
            raise InputError(f"{self._row_name} {self._read + row + 1}: {reason}")
        self._read += len(piece)
        self._late.update(intake.late_by_key)

    def _steps(self, keys: list[str] | None, flush: bool) -> Iterator[Changes]:
        while True:
            changes = self._windows.step(keys, flush=flush, max_changes=_CHANGES_AT_ONCE)
            self._sent += len(changes)
            yield changes
            if not changes.more:
                return
