"""Mines a partition's changed snapshots in a thread, so that a slow key delays no quick one."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable
from math import inf
from threading import Event
from typing import NamedTuple

from batch.negfin.search import Progress
from batch.worker import results
from batch.worker.audit import AuditMismatch
from batch.worker.snapshot_reader import EncodedSnapshot
from batch.worker.suggesting import SuggestionsWanted
from batch.worker.warming import warm_up
from stream_miner.events import snapshots
from stream_miner.monitoring.metrics import BatchMetrics
from stream_miner.settings.batch_worker import ResultSettings

SLOW_SECONDS = 1.0  # of processor time

# A slice's results are committed together.
_SLICE_SECONDS = 1.0
_SLICE_BYTES = 8 * 2**20
_BYTES_A_SUGGESTION = 50  # until it is sent

log = logging.getLogger(__name__)


class MiningJob(NamedTuple):
    name: str  # of the result
    source: str  # a hash of the snapshots and the settings, which tells whether a result is current
    snapshots: list[EncodedSnapshot]
    earlier: AuditMismatch | None

    def size(self) -> int:
        return sum(len(each.value) for each in self.snapshots)


class _TooSlowError(Exception):
    """Ends the first try at a job that proves slow."""


class _StoppedError(Exception):
    """Ends a job whose result nobody waits for."""


class JobQueue:
    """The smallest snapshots go first. A job that proves slow starts again after all the others."""

    def __init__(
        self,
        jobs: Iterable[MiningJob],
        slow_names: set[str],
        settings: ResultSettings,
        metrics: BatchMetrics,
        wanted: SuggestionsWanted | None,
    ) -> None:
        """`slow_names` outlives the queue, which keeps it up to date."""
        ordered = sorted(jobs, key=lambda job: (job.name in slow_names, job.size(), job.name))
        self._jobs = deque(ordered)
        self._slow_names, self._settings, self._metrics = slow_names, settings, metrics
        self._wanted = wanted
        self._stopped = Event()

    def __len__(self) -> int:
        return len(self._jobs)

    async def mine_a_slice(self) -> list[results.Result]:
        """The next results, possibly none. Cancelling this also stops the search."""
        try:
            return await asyncio.to_thread(self._mine_a_slice)
        except asyncio.CancelledError:
            self._stopped.set()
            raise

    def _mine_a_slice(self) -> list[results.Result]:
        # Otherwise the time to compile would make the first key seem slow.
        warm_up(self._settings, self._wanted)
        made: list[results.Result] = []
        size, deadline = 0, time.monotonic() + _SLICE_SECONDS
        while self._jobs and size < _SLICE_BYTES and time.monotonic() < deadline:
            if self._stopped.is_set() or (made and self._jobs[0].name in self._slow_names):
                break
            if result := self._try_next():
                made.append(result)
                rows = len(result.suggestions.rows) if result.suggestions else 0
                size += len(result.value) + _BYTES_A_SUGGESTION * rows
        return made

    def _try_next(self) -> results.Result | None:
        job, started = self._jobs[0], time.process_time()
        allowed = inf if job.name in self._slow_names else SLOW_SECONDS

        def check(_: float) -> None:
            if self._stopped.is_set():
                raise _StoppedError
            if time.process_time() - started > allowed:
                raise _TooSlowError

        try:
            result = self._mine(job, check)
        except _TooSlowError:
            log.warning("%s is slow to mine, so it goes last", results.describe(job.name))
            self._slow_names.add(job.name)
            self._jobs.rotate(-1)
            return None
        if time.process_time() - started < SLOW_SECONDS / 2:
            self._slow_names.discard(job.name)
        self._jobs.popleft()
        return result

    def _mine(self, job: MiningJob, progress: Progress) -> results.Result:
        started = time.monotonic()
        decoded = [snapshots.decode(each.value) for each in job.snapshots]
        if job.name == results.ALL_KEYS:
            result = results.of_all_keys(decoded, self._settings, job.source, progress)
        else:
            result = results.of_key(
                decoded[0], self._settings, job.source, job.earlier, progress, self._wanted
            )
            self._metrics.audits.inc(not decoded[0].unmined)
            self._metrics.mismatches.inc(result.mismatch)
        self._metrics.mine_time.observe(time.monotonic() - started)
        return result
