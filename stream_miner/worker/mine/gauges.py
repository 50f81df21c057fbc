"""The size of a partition's state, noted while no kernel runs, for a scrape at any time."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.mine.miner import Miner


class Gauges(NamedTuple):
    keys: int = 0
    limited_keys: int = 0
    itemsets: int = 0
    window_transactions: int = 0
    window_memory: int = 0
    stale_since: float = math.inf

    @staticmethod
    def of(miner: Miner) -> "Gauges":
        status = miner.windows.status()
        sums = (int(column.sum()) for column in (status.limited, status.total, status.size))
        return Gauges(len(miner.schedule), *sums, status.memory, miner.schedule.stale_since())  # type: ignore[call-arg]


def export(partitions: Sequence[Gauges], metrics: WorkerMetrics) -> None:
    for name in ("keys", "limited_keys", "itemsets", "window_transactions", "window_memory"):
        getattr(metrics, name).set(sum(getattr(each, name) for each in partitions))
    oldest = min((each.stale_since for each in partitions), default=math.inf)
    metrics.snapshot_age.set(max(0, time.time() - oldest))
