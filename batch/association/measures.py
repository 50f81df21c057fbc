"""Association rules with their measures, kept in arrays until they are iterated."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.columns.itemsets import ROWS_AT_ONCE, Itemsets, frame_library
from stream_miner.columns.json_lines import json_lines
from stream_miner.jit.dialect import Floats, Ints, Longs


class Rule(NamedTuple):
    antecedent: tuple[str, ...]  # sorted by code point
    consequent: tuple[str, ...]
    count: int  # type: ignore[assignment]
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float  # infinite where confidence is 1
    zhangs_metric: float
    jaccard: float
    certainty: float
    kulczynski: float
    antecedent_support: float
    consequent_support: float


MEASURES = Rule._fields[2:]


@dataclass(frozen=True, eq=False)
class Rules:
    """Rule `n` splits the itemset in row `wholes[n]` into those of two other rows."""

    itemsets: Itemsets = field(repr=False)
    wholes: Ints
    antecedents: Ints = field(repr=False)
    consequents: Ints = field(repr=False)

    def __len__(self) -> int:
        return len(self.wholes)

    def __iter__(self) -> Iterator[Rule]:
        rows = (zip(*part._python_columns(), strict=True) for part in self._parts())
        return map(tuple.__new__, repeat(Rule), chain.from_iterable(rows))

    @property
    def nbytes(self) -> int:
        """The memory of the arrays, apart from the names."""
        return self.itemsets.nbytes + 3 * self.wholes.nbytes

    def take(self, rows: Ints | Longs | slice) -> "Rules":
        return replace(
            self,
            wholes=self.wholes[rows],
            antecedents=self.antecedents[rows],
            consequents=self.consequents[rows],
        )

    def counts(self) -> tuple[Longs, Longs, Longs]:
        """How many baskets hold the whole, the antecedent and the consequent."""
        counts = self.itemsets.counts
        return counts[self.wholes], counts[self.antecedents], counts[self.consequents]

    def measures(self, *names: str) -> dict[str, NDArray[Any]]:
        """Some measures, or all. Each is one division of integers, so equal ratios stay equal."""
        both, before, after = self.counts()
        size = max(self.itemsets.baskets, 1)
        excess = both * size - before * after  # over what independence would give
        formulas: dict[str, Any] = {
            "count": lambda: both,
            "support": lambda: both / size,
            "confidence": lambda: both / before,
            "lift": lambda: both * size / (before * after),
            "leverage": lambda: excess / size**2,
            "conviction": lambda: _ratio(before * (size - after), size * (before - both), np.inf),
            "zhangs_metric": lambda: _ratio(
                excess, np.maximum(both * (size - before), before * (after - both)), 0
            ),
            "jaccard": lambda: both / (before + after - both),
            "certainty": lambda: _ratio(excess, before * (size - after), 0),
            "kulczynski": lambda: both * (before + after) / (2 * before * after),
            "antecedent_support": lambda: before / size,
            "consequent_support": lambda: after / size,
        }
        return {name: formulas[name]() for name in names or MEASURES}

    def json_lines(self) -> Iterator[memoryview]:
        """A line with the fields of `Rule` for each rule, in chunks of UTF-8."""
        for part in self._parts():
            sides = {name: side.quoted_items() for name, side in part._sides().items()}
            yield json_lines(sides, part.measures())

    def to_arrow(self) -> Any:
        """A pyarrow table with the fields of `Rule`."""
        sides = {name: side.arrow_items() for name, side in self._sides().items()}
        return frame_library("pyarrow").table(sides | self.measures())

    def to_pandas(self) -> Any:
        """A frame with the fields of `Rule`, where the two sides are frozensets."""
        pandas = frame_library("pandas")
        sides = {
            name: pandas.Series(map(frozenset, side.tuples()), dtype=object)
            for name, side in self._sides().items()
        }
        return pandas.DataFrame(sides | self.measures())

    def _parts(self) -> Iterator["Rules"]:
        starts = range(0, len(self), ROWS_AT_ONCE)
        return (self.take(slice(start, start + ROWS_AT_ONCE)) for start in starts)

    def _sides(self) -> dict[str, Itemsets]:
        return {
            "antecedent": self.itemsets.take(self.antecedents),
            "consequent": self.itemsets.take(self.consequents),
        }

    def _python_columns(self) -> list[list[Any]]:
        sides = [side.tuples() for side in self._sides().values()]
        return sides + [values.tolist() for values in self.measures().values()]


def _ratio(numerators: Longs, denominators: Longs, over_zero: float) -> Floats:
    ratios = np.full(len(numerators), float(over_zero))
    np.divide(numerators, denominators, out=ratios, where=denominators != 0)
    return ratios
