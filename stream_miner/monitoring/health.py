"""Liveness and readiness."""

import time
from collections.abc import Callable, Hashable

PATIENCE = 120.0  # seconds: longer than any deadline on a call to Kafka


class Health:
    """A process is live while each of its loops turns, and ready while it waits for nothing.

    An unreachable broker leaves it live, because a restart would not help.
    """

    def __init__(self, patience: float = PATIENCE, clock: Callable[[], float] = time.monotonic):
        self._patience = patience
        self._clock = clock
        self._beats: dict[str, float] = {}
        self._waits: dict[Hashable, str] = {}

    def beat(self, loop: str) -> None:
        """Call at each turn of a poll loop. Nothing is ready before the first call."""
        self._beats[loop] = self._clock()

    def wait_for(self, what: Hashable, reason: str | None = None) -> None:
        """Be unready until `done(what)`."""
        self._waits[what] = reason or str(what)

    def done(self, what: Hashable) -> None:
        self._waits.pop(what, None)

    def why_not_live(self) -> list[str]:
        silences = ((loop, self._clock() - last) for loop, last in list(self._beats.items()))
        return [
            f"the {loop} loop has not turned for {silence:.0f} s"
            for loop, silence in silences
            if silence > self._patience
        ]

    def why_not_ready(self) -> list[str]:
        starting = [] if self._beats else ["starting"]
        return [*starting, *self._waits.values(), *self.why_not_live()]
