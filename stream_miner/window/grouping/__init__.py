"""Baskets that are made of events, and change in place.

A key's events are kept in a log. An index over the log knows which of them stand, and in which
baskets. It can be built again for any point in the log, which is how a stopped step is undone. To
the search, a changed basket is one column that leaves and one that arrives in the same step.
"""

from stream_miner.window.grouping.final import final_baskets

__all__ = ["final_baskets"]
