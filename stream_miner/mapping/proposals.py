"""Proposes --basket, --id and --delete-when, from the names and values of the first events."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stream_miner.decoding.records import Record
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.mistakes import ENOUGH
from stream_miner.settings.mapping import MappingSettings

_LARGEST_VALUE = 100_000
_MOST_FIELDS = 200
_DEPTH = 3
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,60}")  # safe in an expression, and in a log

# These are matched with a path in lower case and without underscores.
_NUMBERED = r"(.*\.)?({})\.?(id|no|nr|number|key|uuid)?"
_ORDER = re.compile(_NUMBERED.format("order|invoice|cart|basket|receipt|transaction|txn|checkout"))
_SESSION = re.compile(_NUMBERED.format("session|visit"))
_VISITOR = re.compile(_NUMBERED.format("user|visitor|client|customer|device|anonymous"))
_ITEM = re.compile(_NUMBERED.format("sku|product|item|stockcode|page|path|url|alert|alertname"))
_EVENT_ID = re.compile(r"((payload|data)\.)?(id|uuid|(event|message|line|lineitem)\.?id)")


class Proposer:
    """Looks at the first `events` events only."""

    def __init__(self, events: int) -> None:
        self._room = events
        self._settings = MappingSettings()
        self._seen = self._with_pairs = 0
        self._values: defaultdict[str, list[Any]] = defaultdict(list)  # by path, each with its key

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def look_at(self, mapper: Mapper, records: Sequence[Record], mapped: Mapped) -> None:
        self._settings, count = mapper.settings, min(self._room, len(records))
        self._room -= count
        if count <= 0 or self._settings.split:
            return
        baskets, rows = mapped.baskets, np.flatnonzero(mapped.sources < count)
        self._with_pairs += int(np.count_nonzero(np.diff(baskets.offsets)[rows] > 1))
        keys = {reject.record: "" for reject in mapped.rejects if reject.record < count}
        keys |= {
            int(mapped.sources[row]): baskets.keys.at(baskets.key_numbers[row]) for row in rows
        }
        chosen = [index for index in keys if 0 < len(records[index].value or b"") < _LARGEST_VALUE]
        documents = mapper.documents([records[index] for index in chosen])
        self._seen += len(chosen)
        for index, document in zip(chosen, documents, strict=True):
            for path, value in _scalars(document, "", _DEPTH):
                if path in self._values or len(self._values) < _MOST_FIELDS:
                    self._values[path].append((keys[index], value))

    def proposals(self) -> list[str]:
        if self._seen < ENOUGH:
            return []
        settings = self._settings
        has_baskets = settings.basket or settings.grouped_by_time
        are_lines = self._with_pairs <= 0.02 * self._seen
        found = [
            self._for_lines() if are_lines and not has_baskets else None,
            None if settings.id else self._for_changes() or self._for_repeats(are_lines),
        ]
        return list(filter(None, found))

    def _for_lines(self) -> str | None:
        item = self._settings.items or self._settings.fields or next(self._paths(_ITEM), None)
        items = "" if item in (self._settings.items, self._settings.fields) else f" --items {item}"
        for pattern, what, more in (
            (_ORDER, "order lines", ""),
            (_SESSION, "steps of sessions", ""),
            (_VISITOR, "steps of visits", " --basket-gap 30m"),
        ):
            for path in self._paths(pattern):
                if item and 1 < len({value for _, value in self._values[path]}) < self._most(path):
                    return (
                        f"Events hold one item each and look like {what}. "
                        f"To make baskets of them, give --basket {path}{more}{items}."
                    )
        return None

    def _for_changes(self) -> str | None:
        for path in self._paths(re.compile(r"(payload\.)?op")):
            operations = {value for _, value in self._values[path]}
            rows = (path.removesuffix("op") + "after.", path.removesuffix("op") + "before.")
            if operations <= set("rcudtm") and any(each.startswith(rows) for each in self._values):
                return (
                    "Events look like Debezium's changes to rows. So that updates and deletes "
                    f"apply, give --id 'record_key()' --delete-when \"{path} == 'd'\", "
                    "with --key none or a column as the key."
                )
        return None

    def _for_repeats(self, are_lines: bool) -> str | None:
        is_whole_order = not are_lines and not self._settings.grouped
        for path in (*self._paths(_EVENT_ID), *(self._paths(_ORDER) if is_whole_order else ())):
            values = self._values[path]
            if 0 < (repeats := len(values) - len(set(values))) <= 0.7 * len(values):
                return (
                    f"{repeats:,} of {len(values):,} events repeat an earlier {path}, and each "
                    f"counts anew. If they are repeats or updates, give --id {path}."
                )
        return None

    def _most(self, path: str) -> float:
        """A field with more distinct values than this is hardly ever shared."""
        return 0.9 * len(self._values[path])

    def _paths(self, pattern: re.Pattern[str]) -> Iterator[str]:
        """The paths that match and that most events have, the commonest first."""
        for path, values in sorted(self._values.items(), key=lambda each: -len(each[1])):
            if 2 * len(values) > self._seen and pattern.fullmatch(path.lower().replace("_", "")):
                yield path


def _scalars(document: Any, prefix: str, depth: int) -> Iterator[tuple[str, str | int]]:
    if type(document) is not dict or not depth:
        return
    for name, value in document.items():
        if _PLAIN_NAME.fullmatch(str(name)):
            if type(value) in (str, int):
                yield prefix + name, value
            yield from _scalars(value, f"{prefix}{name}.", depth - 1)
