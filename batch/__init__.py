"""negFIN and association rules over a fixed set of baskets."""

from batch.library import mine, rules
from batch.measures import Rule, Rules
from batch.search import ResultTooLargeError
from stream_miner.arrays.itemsets import Itemset, Itemsets

__all__ = ["Itemset", "Itemsets", "ResultTooLargeError", "Rule", "Rules", "mine", "rules"]
