"""negFIN, association rules and suggestions over a fixed set of baskets."""

from batch.association.measures import Rule, Rules
from batch.errors import ResultTooLargeError
from batch.library import mine, rules
from batch.suggestions.evaluation import HitRate
from batch.suggestions.library import suggest
from batch.suggestions.table import CartSuggestion, SuggestionRow, Suggestions
from stream_miner.columns.itemsets import Itemset, Itemsets

__all__ = [
    "CartSuggestion",
    "HitRate",
    "Itemset",
    "Itemsets",
    "ResultTooLargeError",
    "Rule",
    "Rules",
    "SuggestionRow",
    "Suggestions",
    "mine",
    "rules",
    "suggest",
]
