"""`mine` and `rules` for Python. Their keywords are the flags of the commands of those names."""

from collections.abc import Callable
from typing import Any, Literal, overload

from batch.association.measures import Rules
from batch.association.rules import rules_of
from batch.negfin.mining import count_itemsets, mine_baskets
from batch.per_key import search_each_key
from stream_miner.columns.itemsets import Itemsets
from stream_miner.files.frames import to_baskets
from stream_miner.files.whole_baskets import whole_baskets
from stream_miner.settings.declare import take_keywords
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import MineSettings, PerKeySettings, RuleSettings


@overload
def mine(
    baskets: Any, *, count_only: Literal[True], per_key: Literal[True], **keywords: Any
) -> dict[str, int]: ...
@overload
def mine(baskets: Any, *, per_key: Literal[True], **keywords: Any) -> dict[str, Itemsets]: ...
@overload
def mine(baskets: Any, *, count_only: Literal[True], **keywords: Any) -> int: ...
@overload
def mine(baskets: Any, *, count_only: Literal[False] = False, **keywords: Any) -> Itemsets: ...
def mine(baskets: Any, **keywords: Any) -> Any:
    """The frequent itemsets of an iterable of baskets, or of a pandas or Polars frame.

    The main keywords are `min_support` (0.01), `min_count`, `kind` ("closed", "all" or "maximal"),
    `top`, `min_length`, `max_length`, `containing` and `count_only`. A result that is too large
    to hold raises `ResultTooLargeError`. With `basket`, `id` and the like, dictionaries are
    events that make up the baskets. With `per_key=True`, the result is a dictionary that has one
    for each key.

    >>> sorted(mine([["tea", "milk"], ["tea", "milk"], ["tea"]], min_count=2))
    [Itemset(items=('milk', 'tea'), count=2), Itemset(items=('tea',), count=3)]
    """
    reading = FileSettings(**take_keywords(FileSettings, keywords))
    keys = PerKeySettings(**take_keywords(PerKeySettings, keywords))
    settings = MineSettings(**keywords)
    search = count_itemsets if settings.count_only else mine_baskets
    return _search(search, baskets, reading, keys, settings)


@overload
def rules(baskets: Any, *, per_key: Literal[True], **keywords: Any) -> dict[str, Rules]: ...
@overload
def rules(baskets: Any, *, per_key: Literal[False] = False, **keywords: Any) -> Rules: ...
def rules(baskets: Any, **keywords: Any) -> Any:
    """The association rules of the same kinds of input as `mine`, best lift first.

    The main keywords are `min_support` (0.01), `min_count`, `min_confidence` (0.25),
    `min_lift` (1), `antecedent`, `consequent`, `max_consequent` (1), `drop_redundant`,
    `rank_by` and `per_key`.

    >>> [rule[:3] for rule in rules([["tea", "milk"], ["tea"], ["jam"]], min_confidence=1)]
    [(('milk',), ('tea',), 1)]
    """
    reading = FileSettings(**take_keywords(FileSettings, keywords))
    keys = PerKeySettings(**take_keywords(PerKeySettings, keywords))
    return _search(rules_of, baskets, reading, keys, RuleSettings(**keywords))


def _search(
    search: Callable[..., Any],
    given: Any,
    reading: FileSettings,
    keys: PerKeySettings,
    settings: MineSettings | RuleSettings,
) -> Any:
    baskets = whole_baskets(to_baskets(given, reading), reading)
    return search_each_key(search, baskets, settings) if keys.per_key else search(baskets, settings)
