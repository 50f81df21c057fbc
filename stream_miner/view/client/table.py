"""One key's table, and the questions that it answers."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np

from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemset
from stream_miner.errors import InputError
from stream_miner.events.message_schema import ChangeMessage, Filters
from stream_miner.jit.dialect import Ints
from stream_miner.view.queries import related, search, trends
from stream_miner.view.queries.coverage import Count, Coverage
from stream_miner.view.queries.search import EVERYTHING, Where
from stream_miner.view.store.gaps import Gaps
from stream_miner.view.store.history import History, Moment
from stream_miner.view.store.rows import Rows

BASELINE = 0.5  # windows ago
_SPARE_ROWS = 1024  # rows of departed itemsets that may build up before a table is tidied
_BYTES_PER_TABLE, _BYTES_PER_MOMENT = 5000, 400  # for their objects, however small they are


class Table:
    """The closed itemsets of a key, as of the last whole step that was folded.

    Every answer is exact. Where the messages do not determine a number, it is None or its result
    is left out, and `withheld` gives the cause.
    """

    def __init__(self, key: str) -> None:
        self.key = key
        self.seq = self._begun = self.size = self.min_count = self.total = 0
        self.time: str | None = None
        self.limited = False
        self.filters: Filters | None = None  # None: no message has stated them
        self._stale = True  # whether the counts may be out of date
        self._updates_seen = False
        self._rows = Rows()
        self._history = History()
        self._tidy_at = _SPARE_ROWS

    @property
    def complete(self) -> bool:
        return len(self) == self.total

    @property
    def withheld(self) -> str | None:
        """Why some answers lack numbers or results. None if no answer does."""
        return self._gaps().cause

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that it takes."""
        history = len(self._history) * (_BYTES_PER_MOMENT + 4 * self._rows.known)
        return _BYTES_PER_TABLE + self._rows.nbytes + history

    def __len__(self) -> int:
        return self._rows.held

    def __iter__(self) -> Iterator[Itemset]:
        counts = self._rows.counts
        rows = self._rows.present()
        items = map(self._rows.items_of, rows.tolist())
        return iter(list(map(Itemset, items, counts[rows].tolist())))

    def fold(self, parts: Sequence[ChangeMessage]) -> None:
        """Apply the parts of one step."""
        step = parts[0]
        if step.seq < self.seq:  # the key has started again
            self._history.clear()
        if step.reset or step.seq < self.seq:
            self._rows.clear()
            self.filters, self._updates_seen = None, False
        self._note_filters(parts)
        self.seq, self.time, self.size = step.seq, step.time, step.size
        self._begun = step.seq if step.begun is None else step.begun
        self.min_count, self.limited, self.total = step.min_count, step.limited, step.total
        for part in parts:
            self._rows.fold(part)
        if len(self) > self.total:  # a removal was missed, so no row can be trusted
            self._rows.clear()
        elif self.complete and self.size and self._history.is_due(self._begun, self.size):
            self._history.record(self._moment(self._rows.counts.copy()))
        if self._rows.known > self._tidy_at:
            self._tidy()

    def copy(self) -> "Table":
        """The table as it is now, with its history. Later folds leave the copy alone."""
        copied = copy(self)
        copied._rows = self._rows.take(np.arange(self._rows.known))
        copied._history = History(self._history)
        return copied

    def item_names(self) -> list[str]:
        """The items of the rows held, the most frequent first."""
        counts = self._rows.item_counts
        numbers = search.largest(counts, int(np.count_nonzero(counts)))
        return [self._rows.names[number] for number in numbers.tolist()]

    def count(self, items: Iterable[Any]) -> Count:
        """How many baskets hold these items, whether or not they have a row of their own."""
        return self._now().count(_itemset(items))

    def search(
        self,
        where: Where = EVERYTHING,
        *,
        sort: search.Sort = "count",
        ascending: bool = False,
        offset: int = 0,
        limit: int = 20,
    ) -> search.Page:
        return search.page(self._now(), where, sort, ascending, offset, limit)

    def goes_with(self, cart: Iterable[Any], *, limit: int = 20) -> list[related.Suggestion]:
        """Items that the cart, or a part of it, makes more likely. The best comes first."""
        return related.goes_with(self._now(), set(_itemset(cart)), limit)

    def graph(self, *, limit: int = 20) -> related.Graph:
        return related.graph(self._now(), limit)

    def baseline(self, windows_ago: float = BASELINE) -> Moment | None:
        """The past that is compared with. None until the table has been complete."""
        return self._history.at(self._begun - windows_ago * self.size)

    def rising(
        self, where: Where = EVERYTHING, *, baseline: float = BASELINE, limit: int = 20
    ) -> list[trends.Riser]:
        """The itemsets whose support has grown most since `baseline` windows ago."""
        then = self.baseline(baseline)
        return trends.rising(self._now(), Coverage(self._rows, then), where, limit) if then else []

    def turnover(
        self, where: Where = EVERYTHING, *, baseline: float = BASELINE, limit: int = 20
    ) -> trends.Turnover:
        """The itemsets that came and went since `baseline` windows ago."""
        then = self.baseline(baseline)
        if then is None:
            return trends.Turnover([], [])
        return trends.turnover(self._now(), Coverage(self._rows, then), where, limit)

    def trend(self, items: Iterable[Any]) -> list[trends.Point]:
        """The count of any itemset over about the last two windows, up to now."""
        names = _itemset(items)
        past = [Coverage(self._rows, each) for each in self._history if each.seq < self.seq]
        return [trends.point(when, names) for when in [*past, self._now()]]

    def _note_filters(self, parts: Sequence[ChangeMessage]) -> None:
        self.filters = parts[0].filters or self.filters
        if self.filters:
            self._stale = self.filters.no_updates
        else:  # the counts are fresh at a reset, and stay so if the worker sends updates
            self._updates_seen = self._updates_seen or any(map(_shows_updates, parts))
            self._stale = not (parts[0].reset or self._updates_seen)

    def _gaps(self) -> Gaps:
        return Gaps(not self.complete, self.filters, self._stale)

    def _moment(self, counts: Ints) -> Moment:
        size, gaps = self.size or 1, self._gaps()
        return Moment(self.seq, self._begun, self.time, size, self.min_count, counts, gaps)

    def _now(self) -> Coverage:
        return Coverage(self._rows, self._moment(self._rows.counts))

    def _tidy(self) -> None:
        """Give up the rows and names that neither the table nor its history needs."""
        needed = self._rows.counts > 0
        self._history.mark_rows(needed)
        kept = np.flatnonzero(needed)
        if 4 * len(kept) < 3 * len(needed):
            self._rows = self._rows.take(kept)
            self._history.keep_rows(kept)
        self._tidy_at = 2 * len(kept) + _SPARE_ROWS


def _shows_updates(message: ChangeMessage) -> bool:
    """Under --no-updates, a message updates nothing, and is sent only to reset, add or remove."""
    lists = message.added, message.updated, message.removed
    added, updated, removed = (b"{" in bytes(changes) for changes in lists)
    return updated or not (message.reset or message.parts > 1 or added or removed)


def _itemset(items: Iterable[Any]) -> tuple[str, ...]:
    if isinstance(items, str):
        raise InputError(f"give a list of items, such as [{items!r}]")
    if not (names := item_names(items)):
        raise InputError("give at least one item")
    return tuple(sorted(names))
