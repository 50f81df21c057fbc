"""Keeps the tables within a limit on memory."""

import logging
import time
from collections import OrderedDict

from stream_miner.view.client.tables import Tables

MEASURE_SECONDS = 1.0  # measuring a table after each of its messages would slow the fold

log = logging.getLogger(__name__)


class MemoryBudget:
    """Gives up the tables that changed longest ago. The newest stays, however large it is."""

    def __init__(self, tables: Tables, max_bytes: int) -> None:
        self.evicted = 0
        self._tables, self._max_bytes = tables, max_bytes
        self._sizes: OrderedDict[str, int] = OrderedDict()  # the least recently changed first
        self._used = 0
        self._unmeasured: set[str] = set()
        self._measure_at = 0.0

    def evict(self, changed: set[str]) -> list[str]:
        """Take note of changed keys, and return those whose tables were given up to make room."""
        self._unmeasured |= changed
        if time.monotonic() < self._measure_at:
            return []
        self._measure_at = time.monotonic() + MEASURE_SECONDS
        while self._unmeasured:
            key = self._unmeasured.pop()
            self._used -= self._sizes.pop(key, 0)
            if (table := self._tables.get(key)) is not None:
                self._sizes[key] = table.nbytes
                self._used += self._sizes[key]
        evicted = []
        while self._used > self._max_bytes and len(self._sizes) > 1:
            key, size = self._sizes.popitem(last=False)
            self._used -= size
            self._tables.forget(key)
            evicted.append(key)
        before, self.evicted = self.evicted, self.evicted + len(evicted)
        if self.evicted.bit_length() > before.bit_length():  # ever more rarely
            log.warning(
                "gave up the table of %r (%d so far) to stay within --table-memory",
                evicted[-1],
                self.evicted,
            )
        return evicted
