"""negFIN: the frequent itemsets of a fixed set of baskets."""
