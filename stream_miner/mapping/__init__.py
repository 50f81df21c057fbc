"""From documents to baskets: which part of an event is its key, its items and its time."""
