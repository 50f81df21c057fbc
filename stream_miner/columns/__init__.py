"""Texts, baskets and itemsets in arrays, so that compiled code can read them."""
