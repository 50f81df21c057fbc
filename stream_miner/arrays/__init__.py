"""Transactions and itemsets as arrays, and what every kernel builds on."""
