"""Checks the stream against negFIN, which shares no search code with it."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from batch.worker.fitting import closed_itemsets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.events.snapshots import Snapshot
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.window import WindowSettings

_NO_LIMIT = 2**31 - 1  # the stream has held this table, so the audit must


class TableSummary(msgspec.Struct, frozen=True):
    min_count: int
    limited: bool
    total: int
    digest: str  # in hexadecimal, since JSON's readers round large integers


class Audit(msgspec.Struct, frozen=True):
    passed: bool
    published: TableSummary
    mined: TableSummary


class Audited(NamedTuple):
    audit: Audit
    itemsets: Itemsets


def audit(snapshot: Snapshot, threads: int | None) -> Audited:
    """Work out the table from nothing but the window and its settings, the count included."""
    state, settings = snapshot.state, snapshot.settings
    least = settings.count_for(len(state.window))
    itemsets, count = closed_itemsets(state.window, least, _as_for_the_stream(settings, threads))
    mined = TableSummary(count, count > least, len(itemsets), f"{itemsets.digest():016x}")
    published = TableSummary(
        state.min_count, bool(state.limited), state.total, f"{state.digest:016x}"
    )
    return Audited(Audit(mined == published, published, mined), itemsets)


@lru_cache(8)
def _as_for_the_stream(settings: WindowSettings, threads: int | None) -> ResultSettings:
    return ResultSettings(
        min_length=settings.min_length,
        containing=settings.containing,
        max_itemsets=settings.max_itemsets,
        max_result_size=_NO_LIMIT,
        threads=threads,
    )
