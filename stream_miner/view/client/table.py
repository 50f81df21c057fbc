"""One key's table, and the questions that it answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemset
from stream_miner.errors import InputError
from stream_miner.view.client.history import History, Moment
from stream_miner.view.client.message import Message
from stream_miner.view.client.rows import Rows
from stream_miner.view.queries import related, search, trends
from stream_miner.view.queries.scans import NO_ROW
from stream_miner.view.queries.search import EVERYTHING, Where

BASELINE = 0.5  # windows ago
_SPARE_ROWS = 1024


@dataclass(frozen=True)
class Count:
    items: tuple[str, ...]
    count: int | None  # None: below the table's min_count
    support: float | None
    closure: tuple[str, ...] | None


class Table:
    """The closed itemsets of a key, as of the last whole step that was folded.

    One that was joined after its last reset holds only some of them, each with its right count.
    """

    def __init__(self, key: str) -> None:
        self.key = key
        self.seq = self.size = self.min_count = self.total = 0
        self.time: str | None = None
        self.limited = False
        self._rows = Rows()
        self._history = History()
        self._tidy_at = _SPARE_ROWS

    @property
    def complete(self) -> bool:
        return len(self) == self.total

    def __len__(self) -> int:
        return self._rows.held

    def __iter__(self) -> Iterator[Itemset]:
        counts = self._rows.counts
        rows = self._rows.present()
        items = map(self._rows.items_of, rows.tolist())
        return iter(list(map(Itemset, items, counts[rows].tolist())))

    def fold(self, parts: Sequence[Message]) -> None:
        """Apply the parts of one step."""
        step = parts[0]
        if step.seq < self.seq:  # the key has started again
            self._history.clear()
        if step.reset or step.seq < self.seq:
            self._rows.clear()
        self.seq, self.time, self.size = step.seq, step.time, step.size
        self.min_count, self.limited, self.total = step.min_count, step.limited, step.total
        for part in parts:
            self._rows.fold(part.text)
        if len(self) > self.total:  # a removal was missed, so no row can be trusted
            self._rows.clear()
        elif self.complete and self.size and self._history.is_due(self.seq, self.size):
            self._history.record(self._now()._replace(counts=self._rows.counts.copy()))
        if len(self._rows.counts) > self._tidy_at:
            self._tidy()

    def count(self, items: Iterable[Any]) -> Count:
        """How many transactions hold these items, whether or not they have a row of their own."""
        names = _itemset(items)
        row = self._rows.closure_of(names, self._rows.counts)
        if row == NO_ROW:
            return Count(names, None, None, None)
        count = int(self._rows.counts[row])
        return Count(names, count, count / self._divisor, self._rows.items_of(row))

    def search(
        self,
        where: Where = EVERYTHING,
        *,
        sort: search.Sort = "count",
        ascending: bool = False,
        offset: int = 0,
        limit: int = 20,
    ) -> search.Page:
        return search.page(self._rows, self._divisor, where, sort, ascending, offset, limit)

    def goes_with(self, cart: Iterable[Any], *, limit: int = 20) -> list[related.Suggestion]:
        """Items that the cart, or a part of it, makes more likely. The best comes first."""
        return related.goes_with(self._rows, self._divisor, set(_itemset(cart)), limit)

    def graph(self, *, limit: int = 20) -> related.Graph:
        return related.graph(self._rows, self._divisor, limit)

    def baseline(self, windows_ago: float = BASELINE) -> Moment | None:
        """The past that is compared with. None until the table has been complete."""
        return self._history.at(self.seq - windows_ago * self.size)

    def rising(
        self, where: Where = EVERYTHING, *, baseline: float = BASELINE, limit: int = 20
    ) -> list[trends.Riser]:
        """The itemsets whose support has grown most since `baseline` windows ago."""
        then = self.baseline(baseline)
        return trends.rising(self._rows, self._divisor, then, where, limit) if then else []

    def turnover(
        self, where: Where = EVERYTHING, *, baseline: float = BASELINE, limit: int = 20
    ) -> trends.Turnover:
        """The itemsets that came and went since `baseline` windows ago."""
        then = self.baseline(baseline)
        return trends.turnover(self._rows, then, where, limit) if then else trends.Turnover([], [])

    def trend(self, items: Iterable[Any]) -> list[trends.Point]:
        """The count of any itemset over about the last two windows, up to now."""
        names = _itemset(items)
        points = []
        for moment in [*(past for past in self._history if past.seq < self.seq), self._now()]:
            row = self._rows.closure_of(names, moment.counts)
            count = None if row == NO_ROW else int(moment.counts[row])
            points.append(
                trends.Point(moment.seq, moment.time, count, count and count / moment.size)
            )
        return points

    @property
    def _divisor(self) -> int:
        return self.size or 1

    def _now(self) -> Moment:
        return Moment(self.seq, self.time, self._divisor, self.min_count, self._rows.counts)

    def _tidy(self) -> None:
        """Give up the rows and names that neither the table nor its history needs."""
        needed = self._rows.counts > 0
        self._history.mark_rows(needed)
        kept = np.flatnonzero(needed)
        if 4 * len(kept) < 3 * len(needed):
            self._rows = self._rows.take(kept)
            self._history.keep_rows(kept)
        self._tidy_at = 2 * len(kept) + _SPARE_ROWS


def _itemset(items: Iterable[Any]) -> tuple[str, ...]:
    if isinstance(items, str):
        raise InputError(f"give a list of items, such as [{items!r}]")
    if not (names := item_names(items)):
        raise InputError("give at least one item")
    return tuple(sorted(names))
