"""When a pool may open another connection. Managed brokers limit their number and their rate."""

import time
from collections import deque
from collections.abc import Callable

NEW_A_SECOND = 5
# A pool has enough connections once it has _FEW, and so many for each transactional producer.
_FEW = 14
_FOR_EACH_WRITER = 1.5
_SECOND = 1.1  # with a margin, since the broker sees each connection a little later
_PATIENCE_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 2.0  # or a start on dozens of brokers would time out


class ConnectionPace:
    def __init__(self, count_open: Callable[[], int]) -> None:
        self.writers = 0  # transactional producers, which all commit at the same moment
        self._count_open = count_open
        self._opened: deque[float] = deque(maxlen=NEW_A_SECOND)

    def delay(self, waiting_since: float, can_share: bool) -> float:
        """Seconds until a waiting request may have a new connection, or 0 or less if it may now.

        `can_share` means that a connection to its broker should be free soon. If the pool has
        enough connections, the request waits a little for that one.
        """
        due = self._opened[0] + _SECOND if len(self._opened) == NEW_A_SECOND else 0.0
        if can_share and self._count_open() >= max(_FEW, self.writers * _FOR_EACH_WRITER):
            due = max(due, waiting_since + _PATIENCE_SECONDS)
        return min(due, waiting_since + _LONGEST_WAIT_SECONDS) - time.monotonic()

    def note_attempt(self) -> float:
        self._opened.append(time.monotonic())
        return self._opened[-1]

    def note_failure(self, attempt: float) -> None:
        """The attempts at a broker that is down must not use up the turns of the others."""
        if attempt in self._opened:
            self._opened.remove(attempt)
