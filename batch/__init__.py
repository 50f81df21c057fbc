"""negFIN and association rules over a fixed set of baskets."""

from batch.association.measures import Rule, Rules
from batch.errors import ResultTooLargeError
from batch.library import mine, rules
from stream_miner.columns.itemsets import Itemset, Itemsets

__all__ = ["Itemset", "Itemsets", "ResultTooLargeError", "Rule", "Rules", "mine", "rules"]
