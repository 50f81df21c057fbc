"""Exact changes to the closed frequent itemsets of a stream."""
