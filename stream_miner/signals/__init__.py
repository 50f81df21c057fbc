"""Signals: which combinations of items have become more common than chance allows, and when."""
