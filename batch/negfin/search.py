"""Runs negFIN on all cores, within a limit on memory, and in slices so that Ctrl-C is heard."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from decimal import Decimal
from math import inf
from threading import Lock

import numpy as np

from batch.negfin.bases import Job, advance, new_searcher, shared_tree
from batch.negfin.bmc_tree import BMCTree
from batch.negfin.families import ALL, Goal, Listing, expand, vast_size
from batch.negfin.ranking import Holders, Numbers, Ranking, count_items, find_holders, rank_items
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import take_runs
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Ints, Longs
from stream_miner.settings.mining import SearchSettings

Progress = Callable[[float], None]

# Budgets count words read. Other threads start only if the first slice does not finish the work.
FIRST_SLICE = 2_000_000  # about 0.1 ms
LONGEST_SLICE = 300_000_000
SPARSEST_SHARED_TREE = 8  # bits for each one that is set; four times that if columns are short
SHORT_COLUMN = 16_384
LARGEST_SPARSE_TREE = 1 << 24  # bits

_MOST_ROWS = 2**31 - 1
_NO_ROWS = np.zeros(0, np.uint32)
_NO_HOLDERS = Holders(_NO_ROWS, np.zeros(1, np.int64), _NO_ROWS, np.zeros(1, np.int64))


class ResultTooLargeError(InputError):
    """A result that would not fit in `--max-result-size`."""

    def __init__(self, count: int, what: str, *, exact: bool, megabytes: int) -> None:
        self.count, self.exact = count, exact
        amount = f"{count}" if count < 10**20 else f"about {Decimal(count):.1e}"
        super().__init__(
            f"{'' if exact else 'at least '}{amount} {what} qualify: too many to hold "
            f"in {megabytes} MB (--max-result-size). Raise --min-support, or set --max-length"
        )


@dataclass
class _Found:
    """What one job found, without its transactions: for each thread, its logs in order."""

    itemsets: Longs
    items: Longs
    longest_path: int
    logs: list[list[Ints]] = field(default_factory=list)


class NegFinSearch:
    """One search of some transactions. Call `count` or `itemsets`, once."""

    def __init__(
        self,
        baskets: Baskets,
        goal: Goal,
        settings: SearchSettings,
        progress: Progress | None = None,
    ) -> None:
        self._transactions, self._goal, self._settings = baskets, goal, settings
        self._progress = progress or (lambda _: None)
        self._threads = settings.threads or _cores()
        self._lock, self._started = Lock(), time.monotonic()
        self._found: list[_Found] = []
        self._listing = self._stopped = False
        self._itemsets = self._bytes = 0
        self._enough = self._deadline = inf

    def count(self, enough: float = inf) -> int:
        """The number of itemsets; or, once there are `enough`, any number that is no less."""
        self._enough = enough
        self._run()
        return self._itemsets

    def itemsets(self) -> Itemsets:
        self._listing = True
        self._run()
        if not self._listing:
            limit = self._settings.max_result_size
            exact = not self._stopped
            raise ResultTooLargeError(self._itemsets, "itemsets", exact=exact, megabytes=limit)
        return self._expand()

    def _run(self) -> None:
        baskets, containing = self._transactions, self._settings.containing
        items = baskets.items[: baskets.offsets[-1]].view(np.uint32)
        names = np.arange(baskets.names.size, dtype=np.int32)
        # With the wanted items ranked first, an itemset holds one just when its base is one.
        wanted = baskets.names.among(item_names(containing)) if containing else names >= 0
        counts = count_items(items, len(names))
        ranking = rank_items(
            counts, self._goal.min_count, names[:0], names, wanted, bases_early=True
        )
        # A few bases could not keep the threads busy, but each can be a search of its own.
        split = bool(containing) and len(containing) <= 8
        pending = [self._search(items, baskets.offsets, ranking, split)]
        while pending and not self._stopped:
            if (part := next(pending[-1], None)) is None:
                pending.pop()
            else:
                pending.append(self._search(*part, False))

    def _search(
        self, items: Numbers, offsets: Longs, ranking: Ranking, split: bool
    ) -> Iterator[tuple[Numbers, Longs, Ranking]]:
        """Search under each base, then yield the transactions of those that were put off."""
        ranks, rows = len(ranking.names), len(offsets) - 1
        sparsest = SPARSEST_SHARED_TREE * (4 if rows <= SHORT_COLUMN else 1)
        if not split and (ranks - 1) * rows <= sparsest * ranking.counts.sum():
            holders, shared_rows = _NO_HOLDERS, np.arange(rows, dtype=np.uint32)
        else:
            holders, shared_rows = find_holders(items, offsets, ranking), _NO_ROWS
        tree = shared_tree(items, offsets, shared_rows, ranking)
        found = _Found(
            np.zeros(ranks, np.int64), np.zeros(ranks, np.int64), len(ranking.prefix) + ranks
        )
        self._found.append(found)
        job = Job(
            self._goal,
            ranking,
            holders,
            0 if split else LARGEST_SPARSE_TREE,
            np.array([ranking.first_base], np.int64),
            found.itemsets,
            found.items,
            np.zeros(ranks, np.bool_),
        )
        self._share(lambda: self._slices(job, tree, found), job)
        for base in np.flatnonzero(job.put_off).tolist():
            yield _under(base, job)

    def _share(self, work: Callable[[], Iterator[None]], job: Job) -> None:
        """Do work in slices, on the other threads too if it takes more than one."""
        helpers = []
        with ThreadPoolExecutor(self._threads, "negfin") as pool:
            try:
                for number, _ in enumerate(work()):
                    if number == 0:
                        helpers = [pool.submit(list, work()) for _ in range(self._threads - 1)]
                    self._progress(_share_claimed(job))
                for helper in helpers:
                    helper.result()
            except BaseException:
                self._stopped = True
                raise

    def _slices(self, job: Job, tree: BMCTree, found: _Found) -> Iterator[None]:
        log, vast = np.empty((1 << 18) + found.longest_path, np.int32), np.empty(4096, np.int32)
        searcher = new_searcher(job.ranking.prefix, len(job.ranking.names), log, vast)
        logs: list[Ints] = []
        found.logs.append(logs)
        budget = FIRST_SLICE
        while not self._stopped:
            finished, itemsets, items, logged, vast_end = advance(
                job, tree, searcher, self._listing, budget
            )
            if logged:
                logs.append(log[:logged].copy())
            if vast_end:
                shapes = Counter(map(tuple, vast[:vast_end].reshape(-1, 2).tolist()))
                itemsets += sum(n * vast_size(job.goal, *shape) for shape, n in shapes.items())
            self._add(itemsets, 16 * itemsets + 4 * (items + logged))
            if finished:
                return
            if self._itemsets >= self._enough or time.monotonic() > self._deadline:
                self._stopped = True
            budget = min(8 * budget, LONGEST_SLICE)
            yield

    def _add(self, itemsets: int, size: int) -> None:
        with self._lock:
            self._itemsets += itemsets
            self._bytes += size
            too_large = self._bytes > self._settings.max_result_size * 10**6
            if self._listing and (too_large or self._itemsets > _MOST_ROWS):
                # Count on for a moment: the exact number tells the user how far off they are.
                self._listing = False
                now = time.monotonic()
                self._deadline = now + min(2.0, 0.05 + 4 * (now - self._started))

    def _expand(self) -> Itemsets:
        """Give each base its place, so that the order does not depend on the threads."""
        items = np.empty(sum(int(found.items.sum()) for found in self._found), np.int32)
        offsets = np.zeros(self._itemsets + 1, np.int64)
        counts = np.empty(self._itemsets, np.int64)
        tasks = []
        row = item = 0
        for found in self._found:
            rows, ends = row + np.cumsum(found.itemsets), item + np.cumsum(found.items)
            listing = Listing(items, offsets, counts, rows - found.itemsets, ends - found.items)
            tasks += [(logs, found.longest_path, listing) for logs in found.logs]
            row, item = rows[-1], ends[-1]

        def write(logs: list[Ints], longest_path: int, listing: Listing) -> None:
            for log in logs:
                expand(log, self._goal, longest_path, listing)

        with ThreadPoolExecutor(self._threads, "negfin") as pool:
            each = pool.map if len(items) > 200_000 else map
            list(each(lambda task: write(*task), tasks))
        return Itemsets(self._transactions.names, items, offsets, counts, len(self._transactions))


def _under(base: int, job: Job) -> tuple[Numbers, Longs, Ranking]:
    """The transactions that hold a base, ranked for a search of the itemsets that extend it."""
    holders, ranking = job.holders, job.ranking
    rows = holders.rows[holders.row_offsets[base] : holders.row_offsets[base + 1]]
    taken, offsets = take_runs(holders.ranks.view(np.int32), holders.offsets, rows.view(np.int32))
    items = taken.view(np.uint32)
    counts = count_items(items, len(ranking.names))
    counts[0 if job.goal.kind == ALL else base : base + 1] = 0
    prefix = np.append(ranking.prefix, ranking.names[base])
    searched = np.arange(len(counts)) < base
    narrowed = rank_items(
        counts, job.goal.min_count, prefix, ranking.names, searched, bases_early=False
    )
    return items, offsets, narrowed


def _share_claimed(job: Job) -> float:
    first, end = job.ranking.first_base, job.ranking.end_base
    return (min(int(job.next_base[0]), end) - first) / (end - first + 1)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
