"""An app's topics, and the terms that its first worker stored and all others must keep."""

import asyncio
import logging
import random
from dataclasses import dataclass

import msgspec
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError, MinerError
from stream_miner.events import parts, progress
from stream_miner.events.progress import AppConfig, R, Revision
from stream_miner.events.stored_settings import differences, encode_settings
from stream_miner.kafka import topics
from stream_miner.kafka.clients import explain, running, start_consumer
from stream_miner.kafka.reading import high_watermarks, read_compacted
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import Transactor, add, fatal_error
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings

_ATTEMPTS = 10

log = logging.getLogger(__name__)


class Checkpoint:
    """One record of the progress topic."""

    def __init__(self, kafka: KafkaSettings, name: str, partition: int, max_bytes: int) -> None:
        self._kafka, self._name, self._partition = kafka, name, partition
        self._max_bytes = max_bytes
        self._parts = 0

    async def read(self, kind: type[R]) -> R | None:
        topic = self._kafka.progress
        stored = await read_compacted(self._kafka, TopicPartition(topic, self._partition))
        self._parts = stored.parts(self._name)
        value = stored.whole(self._name)
        if value is None and self._name in stored:
            raise MinerError(f"the record {self._name} in {topic} is not whole")
        return None if value is None else progress.decode(value, kind)

    def write(self, writes: Writes, record: R, position: int) -> None:
        value = progress.encode(record)
        records = parts.split(self._name, value, position, self._max_bytes, self._parts)
        add(writes, self._kafka.progress, self._partition, records)
        self._parts = parts.count_parts(len(value), self._max_bytes)


@dataclass
class Deployment:
    kafka: KafkaSettings
    settings: WorkerSettings
    config: AppConfig
    dead_letter_partitions: int
    record_bytes: int

    @property
    def value_bytes(self) -> int:
        """What a record has room for beside its key and headers."""
        return self.record_bytes * 7 // 8

    def checkpoint(self, name: str, partition: int) -> Checkpoint:
        # The terms have partition 0 to themselves. A worker reads them before it can fence anyone,
        # and would wait there for a dead worker's transaction to time out.
        others = self.config.progress_partitions - 1
        place = 1 + partition % others if others else 0
        return Checkpoint(self.kafka, f"{name}/{partition}", place, self.value_bytes)

    def adopt(self, revision: Revision) -> None:
        if revision.number > self.config.revision.number:
            log.info("using the settings of revision %d: %s", revision.number, revision.settings)
            self.config = msgspec.structs.replace(self.config, revision=revision)

    async def refresh(self) -> None:
        """Follow a worker that has come with a higher revision."""
        if stored := await self._config_checkpoint().read(AppConfig):
            self.adopt(stored.revision)

    async def agree(self) -> None:
        """Keep to the stored terms, or store ours if there are none or they are older."""
        checkpoint = self._config_checkpoint()
        if self._accept(await checkpoint.read(AppConfig)):
            return
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return await self._store(checkpoint)
            except Exception as error:
                if fatal := fatal_error(error):
                    raise fatal from error
                if attempt == _ATTEMPTS:
                    raise explain(error) from error
            await asyncio.sleep(random.random())

    async def _store(self, checkpoint: Checkpoint) -> None:
        """Workers that start together fence each other, so only one of them can write."""
        timeout = self.settings.transaction_timeout.total_seconds()
        name = f"{self.kafka.app}-settings"
        transactor = await Transactor.start(self.kafka, name, timeout, self.record_bytes)
        try:
            used = await self._has_log()
            stored = await checkpoint.read(AppConfig)
            if stored is None and used:
                raise MinerError(
                    f"{self.kafka.routed} has been written to, but {self.kafka.progress} is empty. "
                    "Restore that topic, or start again with `stream-miner reset`"
                )
            if not self._accept(stored):
                writes: Writes = {}
                checkpoint.write(writes, self.config, self.config.revision.number)
                await transactor.commit(writes)
        finally:
            await transactor.close()

    def _accept(self, stored: AppConfig | None) -> bool:
        """Take over what is stored. False if that still has to be written."""
        if stored is None:
            return False
        ours, app = self.config, self.kafka.app
        if (stored.input, stored.output) != (ours.input, ours.output):
            raise InputError(
                f"the app {app} reads {stored.input} and writes {stored.output}: "
                "give another --app, or wipe this one with `stream-miner reset`"
            )
        if ours.revision.number == stored.revision.number and (
            lines := differences(stored.revision.window, ours.revision.window)
        ):
            raise InputError(
                "\n  ".join([f"the app {app} has other window settings:", *lines])
                + f"\nTo change them, add --revision {stored.revision.number + 1}"
            )
        for count in ("routed_partitions", "progress_partitions", "output_partitions"):
            if getattr(ours, count) < getattr(stored, count):
                raise MinerError(
                    f"the {count.split('_')[0]} topic has {getattr(ours, count)} partitions, and "
                    f"had {getattr(stored, count)}: make it as it was, or run `stream-miner reset`"
                )
        self.config = msgspec.structs.replace(stored, revision=ours.revision)
        self.adopt(stored.revision)
        return ours.revision.number <= stored.revision.number

    async def _has_log(self) -> bool:
        partitions = [
            TopicPartition(self.kafka.routed, partition)
            for partition in range(self.config.routed_partitions)
        ]
        async with running(start_consumer(self.kafka)) as consumer:
            return any((await high_watermarks(consumer, partitions)).values())

    def _config_checkpoint(self) -> Checkpoint:
        return Checkpoint(self.kafka, "terms", 0, self.value_bytes)


async def deploy(
    admin: AIOKafkaAdminClient,
    kafka: KafkaSettings,
    settings: WorkerSettings,
    window: WindowSettings,
) -> Deployment:
    """Create the topics that are missing, check the others, and agree on the terms."""
    own = {kafka.routed, kafka.snapshots, kafka.progress, kafka.dead_letters, kafka.results}
    for name in own & {settings.input, settings.output}:
        raise InputError(f"{name} is one of the app's own topics: choose another, or another --app")
    await topics.require(admin, settings.input, "create it, or check --input")
    routed = await topics.ensure(admin, kafka.routed, topics.LOG, settings.partitions)
    count = routed.partitions
    snapshots = await topics.ensure(admin, kafka.snapshots, topics.STATE, count)
    checkpoints = await topics.ensure(admin, kafka.progress, topics.STATE, count + 1)
    dead_letters = await topics.ensure(admin, kafka.dead_letters, topics.STREAM, 1)
    output = await topics.ensure(admin, settings.output, topics.STREAM, count)

    revision = Revision(settings.revision, encode_settings(window))
    counts = min(count, snapshots.partitions), checkpoints.partitions, output.partitions
    config = AppConfig(settings.input, settings.output, *counts, revision)
    smallest = min(
        topic.max_bytes for topic in (routed, snapshots, checkpoints, dead_letters, output)
    )
    record_bytes = min(settings.max_record_bytes, smallest * 9 // 10)
    deployment = Deployment(kafka, settings, config, dead_letters.partitions, record_bytes)
    await deployment.agree()
    return deployment
