"""The suggestions of some baskets, kept in arrays until they are iterated."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from batch.negfin.search import Progress
from batch.suggestions.catalogue import Catalogue, catalogued, texts_at
from batch.suggestions.methods import OURS
from batch.suggestions.partners import RankedPairs, best_partners
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import ROWS_AT_ONCE, frame_library
from stream_miner.errors import InputError


class SuggestionRow(NamedTuple):
    key: str
    item: str
    rank: int  # from 1
    suggestion: str
    count: int  # type: ignore[assignment]  # the baskets that hold both
    confidence: float  # their share of the baskets that hold the item
    score: float


class CartSuggestion(NamedTuple):
    suggestion: str
    score: float


@dataclass(frozen=True, eq=False)
class Suggestions:
    """Rows in order of key, item and rank."""

    catalogue: Catalogue = field(repr=False)
    pairs: RankedPairs = field(repr=False)

    def __len__(self) -> int:
        return len(self.pairs.items)

    def __iter__(self) -> Iterator[SuggestionRow]:
        parts = (slice(start, start + ROWS_AT_ONCE) for start in range(0, len(self), ROWS_AT_ONCE))
        rows = (zip(*self._columns(part).values(), strict=True) for part in parts)
        # This is what SuggestionRow() does, without a Python frame for each.
        return map(tuple.__new__, repeat(SuggestionRow), chain.from_iterable(rows))

    def for_cart(
        self, cart: Iterable[Any], *, key: str = "", limit: int = 10
    ) -> list[CartSuggestion]:
        """What is not in the cart yet, by the sum of its scores over the cart's items."""
        if isinstance(cart, str):
            raise InputError(f"give a list of items, such as [{cart!r}]")
        names = set(item_names(cart))
        first = self._place(key, "")
        if len(self) and self.catalogue.keys[first : first + 1] != [key]:
            raise InputError(f"no basket has the key {key!r}: give `key`")
        sums: dict[str, float] = defaultdict(float)
        for name in sorted(names):
            columns = self._columns(self._rows_of(key, name))
            for suggestion, score in zip(columns["suggestion"], columns["score"], strict=True):
                sums[suggestion] += score
        best = sorted(sums.keys() - names, key=lambda name: (-sums[name], name))
        return [CartSuggestion(name, sums[name]) for name in best[:limit]]

    def to_arrow(self) -> Any:
        """A pyarrow table with the fields of `SuggestionRow`."""
        arrow = frame_library("pyarrow")
        types = {str: arrow.large_string(), int: arrow.int64(), float: arrow.float64()}
        fields = {name: types[kind] for name, kind in SuggestionRow.__annotations__.items()}
        return arrow.table(self._columns(slice(None)), arrow.schema(fields))

    def to_pandas(self) -> Any:
        """A frame with the fields of `SuggestionRow`."""
        return frame_library("pandas").DataFrame(self._columns(slice(None)))

    def _place(self, key: str, name: str) -> int:
        """Where an item is in the catalogue, or would be."""
        keys, names = self.catalogue
        return bisect_left(range(len(names)), (key, name), key=lambda n: (keys[n], names[n]))

    def _rows_of(self, key: str, name: str) -> slice:
        # No text lies between a name and the name with a NUL after it.
        places = np.array([self._place(key, name), self._place(key, name + "\0")], np.int32)
        return slice(*self.pairs.items.searchsorted(places))

    def _columns(self, rows: slice) -> dict[str, list[Any]]:
        catalogue, pairs = self.catalogue, self.pairs
        return {
            "key": texts_at(catalogue.keys, pairs.items[rows]),
            "item": texts_at(catalogue.names, pairs.items[rows]),
            "rank": pairs.ranks[rows].tolist(),
            "suggestion": texts_at(catalogue.names, pairs.partners[rows]),
            "count": pairs.counts[rows].tolist(),
            "confidence": pairs.confidences[rows].tolist(),
            "score": pairs.scores[rows].tolist(),
        }


def suggestions_of(
    baskets: Baskets, partners: int, progress: Progress | None = None
) -> Suggestions:
    """Each key's suggestions come from its own baskets."""
    catalogue, numbered = catalogued(baskets)
    pairs = best_partners(numbered, catalogue.size, partners, OURS, progress or (lambda _: None))
    return Suggestions(catalogue, pairs)
