"""Brings a partition's results up to date with its snapshots."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Collection
from hashlib import blake2b
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer

from batch.worker import results
from batch.worker.following import EncodedSnapshot, SnapshotReader
from batch.worker.publishing import Publisher
from stream_miner.events import snapshots
from stream_miner.kafka.topics import Topic
from stream_miner.monitoring.metrics import BatchMetrics
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.kafka import KafkaSettings

# Results are committed this often, so that quick keys do not wait for slow ones.
_SLICE_SECONDS = 1.0
_SLICE_BYTES = 8 * 2**20

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    size: int
    name: str
    source: str
    snapshots: list[EncodedSnapshot]


class Rounds:
    """Partition `n` of the results holds the keys of partition `n` of the snapshots."""

    def __init__(
        self,
        kafka: KafkaSettings,
        settings: ResultSettings,
        metrics: BatchMetrics,
        consumer: AIOKafkaConsumer,
        topic: Topic,
        all_keys: bool,
    ) -> None:
        self._kafka, self._settings, self._metrics = kafka, settings, metrics
        self._consumer, self._topic, self._all_keys = consumer, topic, all_keys
        self._recipe = results.recipe(settings)
        self._followers: dict[int, SnapshotReader] = {}
        self._publishers: dict[int, Publisher] = {}
        self._jobs: deque[_Job] = deque()
        metrics.mismatched_keys.set_function(lambda: len(self.mismatched()))
        metrics.pending.set_function(lambda: len(self._jobs))

    def mismatched(self) -> list[str]:
        """The keys whose published result reports a mismatch, from this run or an earlier one."""
        held = (entry for each in self._publishers.values() for entry in each.published.items())
        return [results.key_of(name) for name, published in held if published.mismatch]

    async def update(self, number: int, still_ours: Callable[[], bool] = lambda: True) -> None:
        try:
            if number not in self._publishers:
                self._publishers[number] = await Publisher.open(self._kafka, self._topic, number)
            await self._update(number, self._publishers[number], still_ours)
        except BaseException:
            await self.keep(self._publishers.keys() - {number})
            raise
        finally:
            self._jobs = deque()

    async def keep(self, numbers: Collection[int]) -> None:
        """Let go of every other partition."""
        for number in self._publishers.keys() - set(numbers):
            await self._publishers.pop(number).close()
        if not (self._all_keys and 0 in numbers):
            self._followers = {n: each for n, each in self._followers.items() if n in numbers}

    async def _update(
        self, number: int, publisher: Publisher, still_ours: Callable[[], bool]
    ) -> None:
        follower = await self._follow(number)
        for key in follower.torn:
            log.warning("passing over an incomplete snapshot of %r", key)
        wanted = {results.name_of(key): [source] for key, source in follower.whole.items()}
        if self._all_keys and number == 0:
            followers = [await self._follow(each) for each in range(self._topic.partitions)]
            if every := [source for each in followers for source in each.whole.values()]:
                wanted[results.ALL_KEYS] = every

        kept = {*wanted, *map(results.name_of, follower.torn)}
        if dropped := [name for name in publisher.published if name not in kept]:
            await publisher.commit([], dropped)
            self._metrics.results["dropped"].inc(len(dropped))

        jobs = (self._job(name, sources) for name, sources in wanted.items())
        done = {name: published.source for name, published in publisher.published.items()}
        self._jobs = deque(sorted(job for job in jobs if done.get(job.name) != job.source))
        while self._jobs and still_ours():
            made = await asyncio.to_thread(self._mine_a_slice, self._jobs)
            await publisher.commit(made)
            for result in made:
                self._metrics.results["limited" if result.limited else "whole"].inc()
            log.info("partition %d: results published: %d", number, len(made))

    async def _follow(self, number: int) -> SnapshotReader:
        # It is put back only after a good read, so that an error starts it afresh.
        follower = self._followers.pop(number, None) or SnapshotReader(self._kafka, number)
        await follower.catch_up(self._consumer)
        self._followers[number] = follower
        return follower

    def _job(self, name: str, sources: list[EncodedSnapshot]) -> _Job:
        identity = self._recipe + b"".join(sorted(each.fingerprint for each in sources))
        size = sum(len(each.value) for each in sources)
        return _Job(size, name, blake2b(identity, digest_size=12).hexdigest(), sources)

    def _mine_a_slice(self, jobs: deque[_Job]) -> list[results.Result]:
        made, size = [], 0
        deadline = time.monotonic() + _SLICE_SECONDS
        while jobs and size < _SLICE_BYTES and time.monotonic() < deadline:
            with self._metrics.mine_time.time():
                made.append(self._mine(jobs.popleft()))
            size += len(made[-1].value)
        return made

    def _mine(self, job: _Job) -> results.Result:
        decoded = [snapshots.decode(each.value) for each in job.snapshots]
        if job.name == results.ALL_KEYS:
            return results.of_all_keys(decoded, self._settings, job.source)
        result = results.of_key(decoded[0], self._settings, job.source)
        self._metrics.audits.inc()
        self._metrics.mismatches.inc(result.mismatch)
        return result
