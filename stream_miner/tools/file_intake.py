"""Feeds a file to windows in pieces, and accounts for what they did not take."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.window.windows import Intake

Read = Callable[..., Iterator[Baskets]]  # gives the input's chunks. It takes the keyword `progress`

_ROWS_AT_ONCE = 20_000
_KEYS_NAMED = 3


class FileIntake:
    def __init__(self) -> None:
        self.rows = 0
        self._row_name = "basket"
        self._late: Counter[str] = Counter()  # by key

    def pieces(self, read: Read, progress: Callable[[float], None]) -> Iterator[Baskets]:
        shares = [0.0]  # of the file that had been read: before this chunk first, after it last
        for chunk in read(progress=shares.append):
            self._row_name = "basket" if chunk.labels is None else "event"
            for start in range(0, len(chunk), _ROWS_AT_ONCE):
                end = min(start + _ROWS_AT_ONCE, len(chunk))
                yield chunk if end - start == len(chunk) else chunk.take(np.arange(start, end))
                progress(shares[0] + (shares[-1] - shares[0]) * end / len(chunk))
            del shares[:-1]

    def account(self, intake: Intake) -> None:
        """Note what became of a piece. Raises InputError if any of it was refused."""
        for row, reason in intake.refused.items():
            raise InputError(f"{self._row_name} {self.rows + row + 1}: {reason}")
        self.rows += len(intake.verdicts)
        self._late.update(intake.late_by_key)

    def notes(self) -> Iterator[str]:
        if self._late:
            share = f"{self._late.total()} of {self.rows} {self._row_name}s"
            late = f"{share} came too late for their window"
            yield late if self._late.keys() == {""} else f"{late}: {self._worst_keys()}"
        if not self.rows:
            yield "the input has no baskets"

    def _worst_keys(self) -> str:
        worst = self._late.most_common(_KEYS_NAMED)
        named = ", ".join(f"{count} for the key {key!r}" for key, count in worst)
        others = self._late.total() - sum(count for _, count in worst)
        return f"{named}, and {others} for other keys" if others else named
