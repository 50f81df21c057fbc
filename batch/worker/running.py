"""The batch worker's two ways to run: once over every partition, or as a member of a group."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from aiokafka.errors import KafkaError

from batch.worker.rounds import Rounds
from batch.worker.suggesting import SuggestionsWanted
from batch.worker.warming import warm_up
from stream_miner.errors import InputError
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Unreachable, forbidden, running, start_admin, start_consumer
from stream_miner.kafka.runtime.membership import Membership
from stream_miner.monitoring.http import serving
from stream_miner.monitoring.metrics import BatchMetrics
from stream_miner.settings.batch_worker import ResultSettings, RoundSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings

_ATTEMPTS = 3
_RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


async def run_once(
    kafka: KafkaSettings,
    settings: ResultSettings,
    pace: RoundSettings,
    wanted: SuggestionsWanted | None = None,
) -> list[str]:
    """Update every partition, outside any group. Returns the keys that fail the audit."""
    metrics, mismatched = BatchMetrics(), []
    async with _rounds(kafka, settings, pace, metrics, wanted) as (rounds, partitions):
        for number in range(partitions):
            for _ in range(_ATTEMPTS):
                if await _updated(rounds, number, metrics):
                    break
            else:
                raise Unreachable(f"gave up on partition {number} after {_ATTEMPTS} attempts")
            mismatched += rounds.mismatched()
            await rounds.keep(())
    return sorted(mismatched)


async def run_in_group(
    kafka: KafkaSettings,
    settings: ResultSettings,
    pace: RoundSettings,
    http: ServingSettings,
    wanted: SuggestionsWanted | None,
) -> None:
    """Update the partitions that the group assigns, round after round, until cancelled."""
    metrics = BatchMetrics()
    async with serving(metrics, http):
        await asyncio.to_thread(warm_up, settings, wanted)
        await _wait_for_snapshots(kafka)
        async with _rounds(kafka, settings, pace, metrics, wanted) as (rounds, _):
            member = _Member(kafka, metrics)
            tasks = [
                asyncio.create_task(member.run()),
                asyncio.create_task(_keep_updating(rounds, member, pace, metrics)),
            ]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)


class _Member(Membership):
    """Its consumer reads nothing and commits nothing."""

    def __init__(self, kafka: KafkaSettings, metrics: BatchMetrics) -> None:
        super().__init__(kafka, "batch", kafka.snapshots, metrics.health)
        self.reassigned = asyncio.Event()

    @property
    def numbers(self) -> set[int]:
        return {where.partition for where in self.assigned}

    def owns(self, number: int) -> bool:
        return number in self.numbers

    def take_assignment(self) -> None:
        log.info("assigned partitions: %s", sorted(self.numbers))
        self.reassigned.set()


async def _keep_updating(
    rounds: Rounds, member: _Member, pace: RoundSettings, metrics: BatchMetrics
) -> None:
    while True:
        member.reassigned.clear()
        await rounds.keep(member.numbers)
        pause = pace.interval.total_seconds()
        # Partition 0 goes last, because it may hold the one large job: all keys as one.
        for number in sorted(member.numbers, reverse=True):
            ours = partial(member.owns, number)
            if ours() and not await _updated(rounds, number, metrics, ours):
                pause = min(pause, _RETRY_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(member.reassigned.wait(), pause)


async def _updated(
    rounds: Rounds, number: int, metrics: BatchMetrics, ours: Callable[[], bool] = lambda: True
) -> bool:
    """False after an error that may heal, such as being fenced by the partition's next owner."""
    try:
        await rounds.update(number, ours)
    except (KafkaError, Unreachable, TimeoutError) as error:
        if denied := forbidden(error):
            raise denied from None
        log.warning("partition %d will be read again, after %r", number, error)
        metrics.failures.inc()
        return False
    return True


async def _wait_for_snapshots(kafka: KafkaSettings) -> None:
    """It may be started together with the app's first worker."""
    async with running(start_admin(kafka)) as admin:
        if not await topics.partition_counts(admin, [kafka.snapshots]):
            log.warning("waiting for a worker of this --app to create %s", kafka.snapshots)
        while not await topics.partition_counts(admin, [kafka.snapshots]):  # noqa: ASYNC110
            await asyncio.sleep(1)


@asynccontextmanager
async def _rounds(
    kafka: KafkaSettings,
    settings: ResultSettings,
    pace: RoundSettings,
    metrics: BatchMetrics,
    wanted: SuggestionsWanted | None,
) -> AsyncIterator[tuple[Rounds, int]]:
    async with running(start_admin(kafka)) as admin:
        partitions = await topics.require(admin, kafka.snapshots, "give the --app of your workers")
        topic = await topics.ensure(
            admin, kafka.results, topics.STATE, partitions, kafka.replication_factor
        )
    if topic.partitions != partitions:
        raise InputError(
            f"{topic.name} has {topic.partitions} partitions and {kafka.snapshots} has "
            f"{partitions}: delete {topic.name}, and it will be made and filled again"
        )
    async with running(start_consumer(kafka)) as consumer:
        rounds = Rounds(kafka, settings, metrics, consumer, topic, pace.all_keys, wanted)
        try:
            yield rounds, partitions
        finally:
            await rounds.keep(())
