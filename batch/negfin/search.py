"""Runs negFIN on all cores, within a limit on memory, and in short slices that Ctrl-C can end."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from math import inf
from threading import Lock

import numpy as np

from batch.errors import ResultTooLargeError
from batch.negfin.bases import SearchJob, advance, new_searcher
from batch.negfin.bmc_tree import BMCTree, build_tree, no_tree
from batch.negfin.families import ALL, Constraints, huge_family_size
from batch.negfin.listing import JobFindings, list_itemsets
from batch.negfin.ranking import (
    Numbers,
    Occurrences,
    Ranking,
    count_items,
    find_occurrences,
    rank_items,
)
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import take_runs
from stream_miner.jit.dialect import Ints, Longs
from stream_miner.settings.mining import SearchSettings

Progress = Callable[[float], None]  # takes the share done; it may raise to stop the search
LogReader = Callable[[Ints, int], bool]  # takes a log and its longest path; True stops the search

# Budgets count words read. Other threads start only if the first slice does not finish the work.
FIRST_SLICE = 2_000_000  # about 0.1 ms
LONGEST_SLICE = 300_000_000
SPARSEST_SHARED_TREE = 8  # most bits for each set bit; four times that if columns are short
SHORT_COLUMN = 16_384
LARGEST_SPARSE_TREE = 1 << 24  # bits

_PROGRESS_SECONDS = 0.05
_SHORTEST_LOG = 1 << 17  # numbers, with room for any one step of the search
_COPIED_LOG = 1 << 15  # keeping a shorter one in place would waste the rest of its array
_LONG_LOG = 1 << 21  # NumPy asks for huge pages for an array of this size
_MOST_ROWS = 2**31 - 1
_NO_ROWS = np.zeros(0, np.uint32)
_NO_OCCURRENCES = Occurrences(_NO_ROWS, np.zeros(1, np.int64), _NO_ROWS, np.zeros(1, np.int64))


class NegFinSearch:
    """One search of some baskets. Call `count`, `scan` or `itemsets`, once."""

    def __init__(
        self,
        baskets: Baskets,
        constraints: Constraints,
        settings: SearchSettings,
        progress: Progress | None = None,
    ) -> None:
        self._baskets, self._constraints, self._settings = baskets, constraints, settings
        self._progress = progress or (lambda _: None)
        self._threads = settings.threads or _cores()
        self._lock, self._started = Lock(), time.monotonic()
        self._found: list[JobFindings] = []
        self._read_log: LogReader | None = None
        self._listing = self._stopped = False
        self._itemsets = self._bytes = 0
        self._enough = self._deadline = inf

    def count(self, enough: float = inf) -> int:
        """The number of itemsets; or, once there are `enough`, any number that is no less."""
        self._enough = enough
        self._run()
        return self._itemsets

    def scan(self, read: LogReader) -> None:
        """Hand each log of families to `read`, from any thread, and keep none."""
        self._read_log = read
        self._run()

    def itemsets(self) -> Itemsets:
        self._listing = True
        self._run()
        if not self._listing:
            limit = self._settings.max_result_size
            exact = not self._stopped
            raise ResultTooLargeError(self._itemsets, "itemsets", exact=exact, megabytes=limit)
        return list_itemsets(self._found, self._baskets, self._constraints, self._threads)

    def _run(self) -> None:
        baskets, containing = self._baskets, self._settings.containing
        items = baskets.items[: baskets.offsets[-1]].view(np.uint32)
        names = np.arange(baskets.names.size, dtype=np.int32)
        # The wanted items rank first, so an itemset holds one exactly when its base is wanted.
        wanted = baskets.names.among(item_names(containing)) if containing else names >= 0
        counts = count_items(items, len(names))
        ranking = rank_items(
            counts, self._constraints.min_count, names[:0], names, wanted, bases_early=True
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
        """Search under each base, then yield the baskets of those that were deferred."""
        ranks, rows = len(ranking.names), len(offsets) - 1
        sparsest = SPARSEST_SHARED_TREE * (4 if rows <= SHORT_COLUMN else 1)
        if not split and (ranks - 1) * rows <= sparsest * ranking.counts.sum():
            occurrences, tree = _NO_OCCURRENCES, build_tree(items, offsets, ranking)
        else:
            occurrences, tree = find_occurrences(items, offsets, ranking), no_tree()
        found = JobFindings(
            np.zeros(ranks, np.int64), np.zeros(ranks, np.int64), len(ranking.prefix) + ranks
        )
        self._found.append(found)
        job = SearchJob(
            self._constraints,
            ranking,
            occurrences,
            0 if split else LARGEST_SPARSE_TREE,
            np.array([ranking.first_base], np.int64),
            found.itemsets,
            found.items,
            np.zeros(ranks, np.bool_),
        )
        self._run_on_threads(lambda: self._slices(job, tree, found), job)
        for base in np.flatnonzero(job.deferred).tolist():
            yield _conditional_baskets(base, job)

    def _run_on_threads(self, work: Callable[[], Iterator[None]], job: SearchJob) -> None:
        """Do work in slices, on the other threads too if it takes more than one."""
        helpers = []
        with ThreadPoolExecutor(self._threads, "negfin") as pool:
            try:
                for number, _ in enumerate(work()):
                    if number == 0:
                        helpers = [pool.submit(list, work()) for _ in range(self._threads - 1)]
                    self._progress(_share_claimed(job))
                while wait(helpers, _PROGRESS_SECONDS).not_done:
                    self._progress(_share_claimed(job))
                for helper in helpers:
                    helper.result()
            except BaseException:
                self._stopped = True
                raise

    def _slices(self, job: SearchJob, tree: BMCTree, found: JobFindings) -> Iterator[None]:
        shortest_log = _SHORTEST_LOG + found.longest_path
        log, huge = np.empty(2 * shortest_log, np.int32), np.empty(4096, np.int32)
        searcher = new_searcher(job, huge)
        logs: list[Ints] = []
        found.logs.append(logs)
        budget = FIRST_SLICE
        while not self._stopped:
            finished, itemsets, items, logged, huge_used = advance(
                searcher, tree, log, self._listing or self._read_log is not None, budget
            )
            if self._read_log:
                if self._read_log(log[:logged], found.longest_path):
                    self._stopped = True
            elif logged > _COPIED_LOG:
                logs.append(log[:logged])
                log = log[logged:]
                if len(log) < shortest_log and not finished:
                    log = np.empty(_LONG_LOG + shortest_log, np.int32)
            elif logged:
                logs.append(log[:logged].copy())
            if huge_used:
                shapes = Counter(map(tuple, huge[:huge_used].reshape(-1, 2).tolist()))
                itemsets += sum(
                    n * huge_family_size(job.constraints, *shape) for shape, n in shapes.items()
                )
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


def _conditional_baskets(base: int, job: SearchJob) -> tuple[Numbers, Longs, Ranking]:
    """The baskets that hold a base, ranked for a search of the itemsets that extend it."""
    occurrences, ranking = job.occurrences, job.ranking
    rows = occurrences.rows[occurrences.row_offsets[base] : occurrences.row_offsets[base + 1]]
    taken, offsets = take_runs(
        occurrences.ranks.view(np.int32), occurrences.offsets, rows.view(np.int32)
    )
    items = taken.view(np.uint32)
    counts = count_items(items, len(ranking.names))
    counts[0 if job.constraints.kind == ALL else base : base + 1] = 0
    prefix = np.append(ranking.prefix, ranking.names[base])
    searched = np.arange(len(counts)) < base
    narrowed = rank_items(
        counts, job.constraints.min_count, prefix, ranking.names, searched, bases_early=False
    )
    return items, offsets, narrowed


def _share_claimed(job: SearchJob) -> float:
    first, end = job.ranking.first_base, job.ranking.end_base
    return (min(int(job.next_base[0]), end) - first) / (end - first + 1)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
