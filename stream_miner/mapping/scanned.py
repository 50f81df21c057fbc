"""Events that a scanner has read. The mapping's steps take them as they take documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from stream_miner.columns.texts import take_runs
from stream_miner.decoding.packed_records import RecordColumns
from stream_miner.decoding.records import Documents, Record
from stream_miner.decoding.scanning.plan import Path
from stream_miner.decoding.scanning.scan import Scan
from stream_miner.jit.dialect import Flags, Ints, Longs


class _Chosen(Sequence[Record]):
    """Some of a batch's records, in order. None is parsed unless it is asked for."""

    def __init__(self, records: Sequence[Record], rows: Longs) -> None:
        self.all, self.rows = records, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.all[self.rows[index]]

    def __iter__(self) -> Iterator[Record]:
        return compress(self.all, np.bincount(self.rows).tolist())


@dataclass(slots=True)
class Scanned(Documents):
    """Its `documents` are placeholders: the events' values are in `scan`."""

    records: _Chosen
    scan: Scan
    columns: RecordColumns
    places: Longs  # of these events in the scan

    @staticmethod
    def of(scan: Scan, records: Sequence[Record], columns: RecordColumns) -> "Scanned":
        size, chosen = len(scan.rows), _Chosen(records, scan.rows)
        return Scanned([True] * size, chosen, scan.rows, {}, scan, columns, np.arange(size))

    @property
    def _is_whole(self) -> bool:
        return len(self.places) == len(self.scan.rows)

    def take(self, events: list[int] | Longs, documents: list[Any] | None = None) -> "Scanned":
        """The events must be in order."""
        chosen = np.asarray(events, np.int64)
        return replace(
            self,
            documents=self.documents[: len(chosen)],
            records=_Chosen(self.records.all, self.records.rows[chosen]),
            sources=self.sources[chosen],
            places=self.places[chosen],
        )

    def subset(self, chosen: Flags) -> "Scanned":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def timestamps(self) -> Longs:
        return self.columns.timestamps[self.records.rows]

    def record_keys(self) -> tuple[list[Any], Ints]:
        keys, numbers = self.columns.keys.take(self.records.rows).distinct()
        return keys.to_list(), numbers

    def values_at(self, path: Path) -> list[Any]:
        values = self.scan.columns[path]
        return values if self._is_whole else list(map(values.__getitem__, self.places.tolist()))

    def items(self) -> tuple[Ints, Longs]:
        """Numbers into the scan's item values, and each event's offset among them."""
        if self._is_whole:
            return self.scan.items, self.scan.offsets.copy()
        return take_runs(self.scan.items, self.scan.offsets, self.places.astype(np.int32))

    def lacking_items(self) -> list[int]:
        return list(np.flatnonzero(~self.scan.has_items[self.places]).tolist())
