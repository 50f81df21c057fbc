"""Brings a partition's results up to date with its snapshots."""

import logging
from collections.abc import Callable, Collection, Sized
from hashlib import blake2b

from aiokafka import AIOKafkaConsumer, TopicPartition

from batch.worker import results
from batch.worker.audit import AuditMismatch
from batch.worker.jobs import JobQueue, MiningJob
from batch.worker.publishing import Publisher
from batch.worker.snapshot_reader import EncodedSnapshot, SnapshotReader
from batch.worker.suggesting import SuggestionsWanted
from stream_miner.kafka.clients import running, start_admin
from stream_miner.kafka.reading import read_compacted
from stream_miner.kafka.topics import STATE, Topic, ensure
from stream_miner.monitoring.metrics import BatchMetrics
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)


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
        suggestions: SuggestionsWanted | None,
    ) -> None:
        self._kafka, self._settings, self._metrics = kafka, settings, metrics
        self._consumer, self._topic, self._all_keys = consumer, topic, all_keys
        self._suggestions = suggestions
        self._recipe = results.recipe(settings, suggestions)
        self._readers: dict[int, SnapshotReader] = {}
        self._publishers: dict[int, Publisher] = {}
        self._pending: Sized = ()
        self._slow_names: set[str] = set()
        self._dropped_mismatches: set[str] = set()
        metrics.mismatched_keys.set_function(lambda: len(self.mismatched()))
        metrics.pending.set_function(lambda: len(self._pending))

    def mismatched(self) -> list[str]:
        """The keys whose result reports a mismatch, or did until this round deleted it."""
        held = (entry for each in self._publishers.values() for entry in each.published.items())
        failing = [results.key_of(name) for name, published in held if published.mismatch]
        return list(self._dropped_mismatches.union(failing))

    async def update(self, number: int, still_ours: Callable[[], bool] = lambda: True) -> None:
        try:
            if number not in self._publishers:
                self._publishers[number] = await self._open(number)
            await self._update(number, self._publishers[number], still_ours)
        except BaseException:
            await self._close_all_but(self._publishers.keys() - {number})
            raise
        finally:
            self._pending = ()

    async def keep(self, numbers: Collection[int]) -> None:
        """Let go of every other partition, and begin a new round."""
        self._dropped_mismatches.clear()
        await self._close_all_but(numbers)

    async def _close_all_but(self, numbers: Collection[int]) -> None:
        for number in self._publishers.keys() - set(numbers):
            await self._publishers.pop(number).close()
        if not (self._all_keys and 0 in numbers):
            self._readers = {n: each for n, each in self._readers.items() if n in numbers}

    async def _open(self, number: int) -> Publisher:
        """This makes the suggestions topic, also if it was deleted while we ran."""
        kafka, suggestions_topic = self._kafka, None
        if self._suggestions:
            name, partitions = self._suggestions.topic, self._topic.partitions
            async with running(start_admin(kafka)) as admin:
                replicas = kafka.replication_factor
                suggestions_topic = await ensure(admin, name, STATE, partitions, replicas)
        return await Publisher.open(kafka, self._topic, number, suggestions_topic)

    async def _update(
        self, number: int, publisher: Publisher, still_ours: Callable[[], bool]
    ) -> None:
        reader = await self._caught_up_reader(number)
        for key in reader.torn:
            log.warning("passing over an incomplete snapshot of %r", key)
        inputs = {results.name_of(key): [each] for key, each in reader.whole.items()}
        if self._all_keys and number == 0:
            readers = [await self._caught_up_reader(each) for each in range(self._topic.partitions)]
            if every := [snapshot for each in readers for snapshot in each.whole.values()]:
                inputs[results.ALL_KEYS] = every

        await publisher.keep_suggestions({*reader.whole, *reader.torn})
        kept = {*inputs, *map(results.name_of, reader.torn)}
        await self._drop(publisher, [name for name in publisher.published if name not in kept])

        done = {name: published.source for name, published in publisher.published.items()}
        sources = {name: self._source_of(each) for name, each in inputs.items()}
        changed = [name for name in inputs if done.get(name) != sources[name]]
        earlier = await self._earlier_mismatches(number, publisher, changed)
        jobs = (MiningJob(name, sources[name], inputs[name], earlier.get(name)) for name in changed)
        self._pending = queue = JobQueue(
            jobs, self._slow_names, self._settings, self._metrics, self._suggestions
        )
        while queue and still_ours():
            if made := await queue.mine_a_slice():
                await publisher.commit(made)
                for result in made:
                    self._metrics.results["limited" if result.limited else "whole"].inc()
                log.info("partition %d: results published: %d", number, len(made))

    async def _drop(self, publisher: Publisher, names: list[str]) -> None:
        """Delete the results of keys that are gone, and report their mismatches a last time."""
        for name in names:
            if publisher.published[name].mismatch:
                log.error("%s is gone, and had failed the audit", results.describe(name))
                self._metrics.mismatches.inc()
                self._dropped_mismatches.add(results.key_of(name))
        if names:
            await publisher.commit([], names)
            self._metrics.results["dropped"].inc(len(names))
            self._slow_names.difference_update(names)

    async def _earlier_mismatches(
        self, number: int, publisher: Publisher, names: list[str]
    ) -> dict[str, AuditMismatch | None]:
        """The evidence in those of these results that failed, for their successors to keep."""
        published = publisher.published
        failed = [name for name in names if name in published and published[name].mismatch]
        if not failed:
            return {}
        stored = await read_compacted(self._kafka, TopicPartition(self._topic.name, number))
        values = {name: stored.whole(name) for name in failed}
        return {name: results.mismatch_in(value) for name, value in values.items() if value}

    async def _caught_up_reader(self, number: int) -> SnapshotReader:
        # It is put back only after a good read, so that an error starts it afresh.
        reader = self._readers.pop(number, None) or SnapshotReader(self._kafka, number)
        await reader.catch_up(self._consumer)
        self._readers[number] = reader
        return reader

    def _source_of(self, snapshots: list[EncodedSnapshot]) -> str:
        identity = self._recipe + b"".join(sorted(each.fingerprint for each in snapshots))
        return blake2b(identity, digest_size=12).hexdigest()
