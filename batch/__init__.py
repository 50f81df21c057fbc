"""negFIN and association rules over a fixed set of baskets."""
