"""`suggest` for Python. Its keywords are the flags of the command of that name."""

from typing import Any, Literal, overload

from batch.suggestions.evaluation import HitRate, evaluate
from batch.suggestions.table import Suggestions, suggestions_of
from stream_miner.files.frames import to_baskets
from stream_miner.files.whole_baskets import whole_baskets
from stream_miner.settings.declare import take_keywords
from stream_miner.settings.files import FileSettings
from stream_miner.settings.suggestions import SuggestSettings


@overload
def suggest(baskets: Any, *, evaluate: Literal[True], **keywords: Any) -> list[HitRate]: ...
@overload
def suggest(baskets: Any, *, evaluate: Literal[False] = False, **keywords: Any) -> Suggestions: ...
def suggest(baskets: Any, **keywords: Any) -> Suggestions | list[HitRate]:
    """Each item's best `partners` (20), from the same kinds of input as `mine`.

    With `evaluate=True`, the hit rates of a hold-out test instead.

    >>> found = suggest([["tea", "milk"], ["tea", "milk", "jam"], ["jam", "bread"]])
    >>> [each.suggestion for each in found.for_cart(["tea"])]
    ['milk', 'jam']
    """
    reading = FileSettings(**take_keywords(FileSettings, keywords))
    settings = SuggestSettings(**keywords)
    work = evaluate if settings.evaluate else suggestions_of
    return work(whole_baskets(to_baskets(baskets, reading), reading), settings.partners)
