"""The size of a partition's state, noted while no kernel runs, for a scrape at any time."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.mine.miner import Miner


class Gauges(NamedTuple):
    """Each field except the last is summed over partitions into the metric of its name."""

    keys: int = 0
    limited_keys: int = 0
    slow_keys: int = 0
    paced_keys: int = 0
    itemsets: int = 0
    window_transactions: int = 0
    window_memory: int = 0
    stale_since: float = math.inf

    @staticmethod
    def of(miner: Miner) -> "Gauges":
        totals = [windows.totals() for windows in {miner.windows, *miner.retired.values()}]
        return Gauges(
            keys=len(miner.schedule),
            limited_keys=sum(each.limited for each in totals),
            slow_keys=len(miner.slow.keys),
            paced_keys=miner.schedule.count_paced(time.time()),
            itemsets=sum(each.total for each in totals),
            window_transactions=sum(each.size for each in totals),
            window_memory=sum(each.memory for each in totals),
            stale_since=miner.schedule.stale_since(),
        )


def export(partitions: Sequence[Gauges], metrics: WorkerMetrics) -> None:
    for name in set(Gauges._fields) - {"stale_since"}:
        getattr(metrics, name).set(sum(getattr(each, name) for each in partitions))
    oldest = min((each.stale_since for each in partitions), default=math.inf)
    metrics.snapshot_age.set(max(0, time.time() - oldest))
