"""Checks a key's published table against negFIN, which shares no search code with the window."""

from functools import lru_cache
from math import inf

import msgspec

from batch.negfin.search import Progress
from batch.worker.fitting import FittedTable, fit_table
from stream_miner.events.snapshots import Snapshot
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.window import WindowSettings


class TableSummary(msgspec.Struct, frozen=True):
    min_count: int
    limited: bool
    total: int
    digest: str  # in hexadecimal, since JSON's readers round large integers


class AuditMismatch(msgspec.Struct, frozen=True):
    """Evidence of a wrong table. A key's results keep it until the app's revision is raised."""

    revision: int
    seq: int
    published_total: int
    published_digest: str
    mined_total: int
    mined_digest: str


class Audit(msgspec.Struct, frozen=True, omit_defaults=True):
    passed: bool
    published: TableSummary
    mined: TableSummary
    mismatch: AuditMismatch | None = None


def audit(
    snapshot: Snapshot,
    threads: int | None,
    earlier: AuditMismatch | None = None,
    progress: Progress | None = None,
) -> tuple[Audit, FittedTable]:
    """Work out the table, its least count included, from only the window and its settings.

    The audit also fails on an `earlier` mismatch of this revision, and on one that the worker found
    before it restated the table: a table that is right again must not hide that it was wrong.
    """
    state, settings = snapshot.state, snapshot.settings
    least = settings.count_for(len(state.window))
    limits = _window_limits(settings, threads)
    table = fit_table(state.window, least, limits, _size_limit(snapshot), progress, state.min_count)
    count, totals = table.min_count, table.totals
    mined = TableSummary(count, count > least, totals.reported, _hex(totals.digest))
    published = TableSummary(state.min_count, bool(state.limited), state.total, _hex(state.digest))

    mismatch = None
    if earlier and earlier.revision >= snapshot.revision:
        mismatch = earlier
    elif failed := snapshot.failed_audit:
        was = failed.published_total, _hex(failed.published_digest)
        right = failed.mined_total, _hex(failed.mined_digest)
        mismatch = AuditMismatch(snapshot.revision, failed.seq, *was, *right)
    elif mined != published and not snapshot.unmined:
        was, right = (published.total, published.digest), (mined.total, mined.digest)
        mismatch = AuditMismatch(snapshot.revision, state.seq, *was, *right)
    return Audit(mismatch is None, published, mined, mismatch), table


def _size_limit(snapshot: Snapshot) -> float:
    """The most bytes of item names that the snapshot's table could hold when it was mined."""
    return inf if snapshot.version == 1 else snapshot.settings.max_table_size * 10**6


def _hex(digest: int) -> str:
    return f"{digest:016x}"


@lru_cache(8)
def _window_limits(settings: WindowSettings, threads: int | None) -> ResultSettings:
    return ResultSettings(
        min_length=settings.min_length,
        containing=settings.containing,
        max_itemsets=settings.max_itemsets,
        threads=threads,
    )
