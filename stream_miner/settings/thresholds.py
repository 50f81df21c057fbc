"""Which itemsets count as frequent, and which of those are reported."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import ClassVar

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, setting, share, texts, whole


@dataclass(frozen=True)
class Thresholds(Settings):
    DEFAULT_MIN_COUNT: ClassVar[int] = 1

    min_support: Fraction | None = setting(
        None,
        share("; for a count, use --min-count"),
        "Least share of the baskets that hold an itemset. "
        "Default: 0.01, or 0 where only --min-count is given.",
        "SHARE",
    )
    min_count: int | None = setting(
        None,
        whole(1),
        "Least number of baskets that hold an itemset. Default: 5 for windows, else 1.",
        "N",
    )
    min_length: int = setting(1, whole(1), "Report only itemsets of at least N items.", "N")
    containing: tuple[str, ...] = setting(
        (), texts, "Report only itemsets with this item. Repeat it for any of several.", "ITEM"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_support == 0 and self.min_count is None:
            raise InputError("--min-support 0 makes every itemset frequent: give --min-count too")

    @property
    def support(self) -> Fraction:
        """The support in force, given or not."""
        if self.min_support is not None:
            return self.min_support
        return Fraction(1, 100) if self.min_count is None else Fraction(0)

    @property
    def least_count(self) -> int:
        """The count in force, given or not."""
        return self.min_count or self.DEFAULT_MIN_COUNT

    def count_for(self, baskets: int) -> int:
        """The least count of a frequent itemset among so many baskets."""
        return max(self.least_count, ceil(self.support * baskets))
