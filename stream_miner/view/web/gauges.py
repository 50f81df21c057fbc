"""What the view tells Prometheus about its tables, within a fixed number of series."""

import heapq

from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.view.client.tables import Tables
from stream_miner.view.queries.search import Where

ITEMSETS_PER_KEY = 10

_PATTERNS = Where(min_length=2)  # single items would fill the ranking, and are no pattern


def update_gauges(tables: Tables, metrics: ViewMetrics) -> None:
    complete = [table for table in tables.values() if table.complete]
    metrics.tables["complete"].set(len(complete))
    metrics.tables["partial"].set(len(tables) - len(complete))
    metrics.itemsets.set(sum(map(len, tables.values())))
    # Full count windows tie on size. The key then decides, so the choice holds between scrapes.
    shown = heapq.nsmallest(
        metrics.top.most // ITEMSETS_PER_KEY,
        filter(len, complete),
        key=lambda table: (-table.size, table.key),
    )
    metrics.top.replace(
        (table.key, entry.items, entry.support)
        for table in shown
        for entry in table.search(_PATTERNS, limit=ITEMSETS_PER_KEY).itemsets
        if entry.support is not None
    )
    metrics.rising.replace(
        (table.key, riser.items, riser.growth)
        for table in shown
        for riser in table.rising(limit=ITEMSETS_PER_KEY)
    )
