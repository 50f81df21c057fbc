"""Copies of tables that stand still, for a page that is paused."""

import secrets
import time
from typing import NamedTuple

from stream_miner.view.client.table import Table
from stream_miner.view.client.tables import Tables

MOST_COPIES = 32
MOST_BYTES = 200_000_000  # the newest copy stays, however large it is
KEEP_SECONDS = 3600


class TableCopy(NamedTuple):
    table: Table
    published: float
    made: float


class TableCopies:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._copies: dict[str, TableCopy] = {}  # oldest first

    def make(self, key: str) -> str:
        """Copy a key's table, and return the copy's name."""
        name, copies = secrets.token_hex(8), self._copies
        table = self._tables[key].copy()
        copies[name] = TableCopy(table, self._tables.published(key), time.monotonic())
        while len(copies) > MOST_COPIES or (len(copies) > 1 and self._bytes() > MOST_BYTES):
            del copies[next(iter(copies))]
        return name

    def get(self, name: str, key: str) -> TableCopy | None:
        copy = self._copies.get(name)
        return copy if copy and copy.table.key == key else None

    def expire(self) -> None:
        """Also gives up the copies of a key that has gone: `forget` must leave nothing to see."""
        oldest = time.monotonic() - KEEP_SECONDS
        for name, copy in list(self._copies.items()):
            if copy.made < oldest or copy.table.key not in self._tables:
                del self._copies[name]

    def _bytes(self) -> int:
        return sum(copy.table.nbytes for copy in self._copies.values())
