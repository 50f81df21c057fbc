"""A table's rows as Python sees them: the compiled store, and what is derived from it on demand."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

import msgspec
import numpy as np

from stream_miner.columns.texts import Texts, take_runs
from stream_miner.errors import InputError
from stream_miner.events.message_schema import ChangeMessage
from stream_miner.jit.dialect import Flags, Floats, Ints, Longs, Words
from stream_miner.view.store import folding, scans

_BYTES_PER_ROW = 64  # its count, offset, hash, slots and index bits, with room to grow
_BYTES_PER_NAME = 200  # the same, and a Python string in a list and a dict


class Rows:
    """Every itemset that has been in a table, in order of first arrival."""

    def __init__(self) -> None:
        self.held = 0  # those in the table now
        self.known = 0  # those and the ones that have left
        self._store = folding.new_store()
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._name_places: Longs = np.arange(0)
        self._slices = np.zeros((scans.SLICES, 0), np.uint64)
        self._indexed = 0
        self._columns: scans.RowColumns | None = None
        self._item_counts: Ints | None = None

    def fold(self, message: ChangeMessage) -> None:
        self._columns = self._item_counts = None
        lists = bytearray().join((message.added, message.updated, message.removed))
        text, removed_at = np.frombuffer(lists, np.uint8), len(lists) - len(message.removed)
        self.held, self.known = folding.fold(self._store, text, removed_at)
        if self.held == folding.MALFORMED:
            self.clear()
            raise InputError("a change lacks a list of items or a count")

    def clear(self) -> None:
        self._columns = self._item_counts = None
        self.held = 0
        folding.clear(self._store)

    def take(self, rows: Longs) -> "Rows":
        """A copy with only these rows, and only the names that they use."""
        taken = Rows()
        folding.copy_rows(taken._store, self._store, rows)
        taken.held, taken.known = int(np.count_nonzero(taken.counts)), len(rows)
        return taken

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that the rows take, once queries have indexed them."""
        names, name_offsets, items, _ = folding.texts_of(self._store)
        texts = 2 * len(names) + len(items)
        return texts + _BYTES_PER_NAME * len(name_offsets) + _BYTES_PER_ROW * self.known

    @property
    def counts(self) -> Ints:
        """Zero for an itemset that has left. The next fold changes this array."""
        return folding.counts_of(self._store)

    @property
    def columns(self) -> scans.RowColumns:
        return self._index_new_rows()

    @property
    def slices(self) -> Words:
        """The index of rows by item. See `scans.index_rows`."""
        self._index_new_rows()
        return self._slices

    @property
    def names(self) -> list[str]:
        self._index_new_rows()
        return self._names

    @property
    def name_places(self) -> Longs:
        """By item number: where its name comes when all are sorted."""
        if len(self._name_places) < len(names := self.names):
            self._name_places = np.argsort(sorted(range(len(names)), key=names.__getitem__))
        return self._name_places

    @property
    def item_counts(self) -> Ints:
        """By item number. Zero for an item that is in no itemset now."""
        if self._item_counts is None:
            self._item_counts = scans.item_counts(self.columns, self.present(), len(self.names))
        return self._item_counts

    def present(self) -> Longs:
        return np.flatnonzero(self.counts > 0)

    def near(self, items: list[int]) -> Longs:
        """The present rows that hold any of these items, and a few that do not."""
        marks = np.bitwise_or.reduce(self.slices[list({item % scans.SLICES for item in items})])
        counts = self.counts
        marked = np.unpackbits(marks.view(np.uint8), count=len(counts), bitorder="little")
        return np.flatnonzero(marked.view(np.bool_) & (counts > 0))

    def supersets(self, itemset: scans.Unsigned) -> Longs:
        """The present rows that hold all of these items, which are in the order of their names."""
        return scans.supersets(self.columns, self.slices, itemset)

    def number_of(self, name: str) -> int | None:
        self._index_new_rows()
        return self._numbers.get(name)

    def flags_of(self, names: Iterable[str]) -> Flags:
        """By item number: whether it is one of these."""
        flags = np.zeros(len(self.names), np.bool_)
        flags[[number for number in map(self._numbers.get, names) if number is not None]] = True
        return flags

    def shared(self, rows: Longs, names: Iterable[str]) -> Floats:
        """How many of these items each row holds."""
        return scans.row_sums(self.columns, rows, self.flags_of(names).astype(np.float64))

    def numbers_in(self, row: int) -> scans.Unsigned:
        items, offsets = self.columns.items, self.columns.offsets
        return items[offsets[row] >> scans.ITEM_SHIFT : offsets[row + 1] >> scans.ITEM_SHIFT]

    def items_of(self, row: int) -> tuple[str, ...]:
        return tuple(map(self.names.__getitem__, self.numbers_in(row).tolist()))

    def lengths(self, rows: Longs) -> Longs:
        offsets = self.columns.offsets
        return (offsets[1:][rows] - offsets[rows]) >> scans.ITEM_SHIFT

    def closure_of(self, names: Sequence[str], counts: Ints) -> int:
        """The row of the closure of some sorted names, under past or present counts, or NO_ROW."""
        numbers = [self.number_of(name) for name in names]
        if None in numbers:
            return scans.NO_ROW
        itemset = np.array(numbers, np.uint32), np.array([0, len(numbers) << scans.ITEM_SHIFT])
        return int(scans.closures(self.columns._replace(counts=counts), self.slices, *itemset)[0])

    def counts_under(self, counts: Ints, rows: Longs) -> Ints:
        """The counts of these rows' itemsets at the moment when the table had `counts`.

        An itemset need not have been closed then. Its count is zero if it was not frequent.
        """
        return _counts_of(self.columns_of(rows), self.columns._replace(counts=counts), self.slices)

    def counts_without(self, rows: Longs, removed: scans.Unsigned) -> Ints:
        """The count of each row's itemset less the `removed` items, a proper subset of each."""
        items, offsets, counts = self.columns_of(rows)
        offsets -= np.arange(len(offsets)) * removed.nbytes
        rests = scans.RowColumns(items[~np.isin(items, removed)], offsets, counts)
        return _counts_of(rests, self.columns, self.slices)

    def columns_of(self, rows: Longs) -> scans.RowColumns:
        """A copy of these rows, under the same item numbers."""
        items, offsets, counts = self.columns
        taken, offsets = take_runs(items.view(np.uint8), offsets, rows.astype(np.int32))
        return scans.RowColumns(taken.view(np.uint32), offsets, counts[rows])

    def _index_new_rows(self) -> scans.RowColumns:
        """Name and index what has arrived. A table that nobody asks about never pays for this."""
        if self._columns is not None:
            return self._columns
        name_bytes, name_offsets, items, offsets = folding.texts_of(self._store)
        new = Texts(name_bytes, name_offsets[len(self._names) :])
        if new.size:
            spelt = (new.at(number) for number in range(new.size))
            names = msgspec.json.decode("[" + ",".join(spelt) + "]")
            self._numbers.update(zip(names, count(len(self._names))))
            self._names += names
        numbers = items[: offsets[-1]].view(np.uint32)
        self._columns = scans.RowColumns(numbers, offsets, self.counts)
        rows = len(offsets) - 1
        if rows > 64 * self._slices.shape[1]:
            self._slices = np.pad(self._slices, ((0, 0), (0, rows // 64 + 1)))
        scans.index_rows(self._columns, self._slices, self._indexed)
        self._indexed = rows
        return self._columns


class Supersets:
    """The present rows that hold all of one row's items. It is valid until the next fold."""

    def __init__(self, table: Rows, row: int) -> None:
        self.rows = table.supersets(table.numbers_in(row))
        self._table = table

    def counts_with(self, others: Longs) -> Ints:
        """The count of each other row's items together with these. Zero if that is infrequent."""
        if not len(others):
            return np.zeros(0, np.int32)
        return _counts_of(self._table.columns_of(others), *self._indexed)

    @cached_property
    def _indexed(self) -> tuple[scans.RowColumns, Words]:
        columns = self._table.columns_of(self.rows)
        slices = np.zeros((scans.SLICES, len(self.rows) // 64 + 1), np.uint64)
        scans.index_rows(columns, slices, 0)
        return columns, slices


def _counts_of(itemsets: scans.RowColumns, table: scans.RowColumns, slices: Words) -> Ints:
    """The counts that some itemsets have in a table with this index. Zero for one it lacks."""
    closures = scans.closures(table, slices, itemsets.items, itemsets.offsets)
    found = np.zeros(len(closures), np.int32)
    found[closures != scans.NO_ROW] = table.counts[closures[closures != scans.NO_ROW]]
    return found
