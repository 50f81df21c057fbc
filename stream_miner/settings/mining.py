"""What the batch miner looks for: itemsets, or the rules among them."""

from dataclasses import dataclass
from fractions import Fraction

from stream_miner.errors import InputError
from stream_miner.settings.declare import (
    Settings,
    exact,
    one_of,
    setting,
    share,
    switch,
    texts,
    whole,
)
from stream_miner.settings.thresholds import Thresholds


@dataclass(frozen=True)
class SearchSettings(Thresholds):
    max_length: int | None = setting(
        None, whole(1), "Report only itemsets of at most N items.", "N"
    )
    max_result_size: int = setting(
        2000, whole(1), "Refuse a result that would take more than MB megabytes to hold.", "MB"
    )
    threads: int | None = setting(
        None, whole(1, 1024), "Search with N threads. Default: one for each core.", "N"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_length is not None and self.max_length < self.min_length:
            raise InputError("--max-length is below --min-length, so no itemset can qualify")


@dataclass(frozen=True)
class MineSettings(SearchSettings):
    kind: str = setting(
        "closed",
        one_of("closed", "all", "maximal"),
        "Closed: no superset is as frequent. Maximal: no superset is frequent.",
        "closed|all|maximal",
    )
    top: int | None = setting(
        None, whole(1), "Keep the K most frequent itemsets, and ties with the last.", "K"
    )
    count_only: bool = setting(False, switch, "Count the itemsets without listing them.")


@dataclass(frozen=True)
class RuleSettings(SearchSettings):
    min_confidence: Fraction = setting(
        Fraction(1, 4),
        share(),
        "Least share of the antecedent's baskets that hold the consequent.",
        "SHARE",
    )
    min_lift: Fraction = setting(
        Fraction(1), exact, "Least ratio of confidence to the consequent's support.", "RATIO"
    )
    antecedent: tuple[str, ...] = setting(
        (),
        texts,
        "Report only rules that start from this item. Repeat it for any of several.",
        "ITEM",
    )
    consequent: tuple[str, ...] = setting(
        (), texts, "Report only rules that predict this item. Repeat it for any of several.", "ITEM"
    )
    max_consequent: int = setting(1, whole(1), "Most items in a consequent.", "N")
    drop_redundant: bool = setting(
        False, switch, "Drop a rule if a part of its antecedent gives at least its confidence."
    )
    rank_by: str = setting(
        "lift",
        one_of("lift", "leverage", "confidence", "count"),
        "The measure that orders the rules. Leverage favours those that explain the most.",
        "lift|leverage|confidence|count",
    )


@dataclass(frozen=True)
class PerKeySettings(Settings):
    per_key: bool = setting(
        False, switch, "Give a result for each --key, such as each store, from its baskets alone."
    )
