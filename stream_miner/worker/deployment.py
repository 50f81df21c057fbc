"""An app's topics, and the configuration that its first worker stored and all others must keep."""

import asyncio
import logging
import random
import time
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from stream_miner.errors import InputError, MinerError
from stream_miner.events.progress import CONFIG_NAME, AppConfig, Revision
from stream_miner.events.stored_settings import differences, encode_settings
from stream_miner.kafka import topics
from stream_miner.kafka.clients import explain, running, start_consumer
from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import Transactor, fatal_error
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.view import OFF
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.checkpoints import Checkpoints
from stream_miner.worker.outputs.extras import (
    ensure_extra,
    id_of,
    require_updates_for_rows,
    require_window_for_signals,
    with_extras,
    with_later_extras,
)
from stream_miner.worker.outputs.owners import require_distinct, require_own_outputs
from stream_miner.worker.starts import warn_of_another_start, with_starts

_ATTEMPTS = 10

log = logging.getLogger(__name__)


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

    def checkpoints(self, name: str, partition: int) -> Checkpoints:
        place = self.config.checkpoint_partition(partition)
        return Checkpoints(self.kafka, f"{name}/{partition}", place, self.value_bytes)

    def adopt(self, revision: Revision) -> None:
        if revision.number > self.config.revision.number:
            log.info("using the settings of revision %d: %s", revision.number, revision.settings)
            self.config = replace(self.config, revision=revision)

    async def refresh(self) -> None:
        """Take over a higher revision or newer extra outputs, if another worker has stored them."""
        if stored := await _config_checkpoint(self.kafka).read(AppConfig):
            self.adopt(stored.revision)
            self.config = with_later_extras(self.config, stored)

    async def ensure_outputs(self, admin: AIOKafkaAdminClient) -> None:
        """Make the outputs and the dead letters again if they are gone, and adopt new outputs."""
        await self.refresh()  # an output that has been switched off is not made again
        config, partitions = self.config, self.config.routed_partitions
        output, dead_letters = await _ensure_outputs(admin, self.kafka, config.output, partitions)
        self.dead_letter_partitions = dead_letters.partitions
        ensure = partial(ensure_extra, admin, self.kafka, partitions=partitions)
        rows = await ensure("rows", config.rows.topic, config.rows)
        stored = config.signals
        signals = await ensure("signals", stored.topic, stored, settings=stored.settings)
        config = replace(config, rows=rows.output, signals=signals.output)
        output_id = await id_of(admin, config.output)
        await self.agree(replace(config, output_id=output_id, output_partitions=output.partitions))

    async def agree(self, ours: AppConfig) -> None:
        """Keep to the stored configuration, or store ours if there is none or it is older."""
        checkpoint = _config_checkpoint(self.kafka, self.value_bytes)
        stored = await checkpoint.read(AppConfig)
        failures = 0
        while stored is None or stored != self._agreed(ours, stored):
            try:
                stored = await self._store(ours, checkpoint)
            except Exception as error:
                if fatal := fatal_error(error):
                    raise fatal from error
                if (failures := failures + 1) == _ATTEMPTS:
                    raise explain(error) from error
                await asyncio.sleep(random.random())
        self.config = replace(with_later_extras(stored, self.config), revision=self.config.revision)
        self.adopt(stored.revision)

    async def _store(self, ours: AppConfig, checkpoint: Checkpoints) -> AppConfig:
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
            agreed = self._agreed(ours, stored) if stored else ours
            if agreed != stored:
                writes: Writes = {}
                checkpoint.write(writes, agreed, agreed.revision.number)
                await transactor.commit(writes)
            if stored and stored.output_since != agreed.output_since:
                log.warning("%s is a new topic: every table will be sent again", agreed.output)
            return agreed
        finally:
            await transactor.close()

    def _agreed(self, ours: AppConfig, stored: AppConfig) -> AppConfig:
        """The stored configuration, with the higher revision and the output as it is now."""
        app = self.kafka.app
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
        if stored.output_id not in ("", ours.output_id):
            partitions = ours.output_partitions
            stored = replace(stored, output_partitions=partitions, output_since=time.time())
        for name in ("routed_partitions", "progress_partitions", "output_partitions"):
            if getattr(ours, name) < getattr(stored, name):
                raise MinerError(
                    f"the {name.split('_')[0]} topic has {getattr(ours, name)} partitions, and "
                    f"had {getattr(stored, name)}: make it as it was, or run `stream-miner reset`"
                )
        revision = max(stored.revision, ours.revision, key=attrgetter("number"))
        agreed = replace(stored, revision=revision, output_id=ours.output_id)
        agreed = with_later_extras(agreed, ours)
        require_updates_for_rows(agreed.rows, revision.window)
        require_window_for_signals(agreed.signals, revision.window)
        return agreed

    async def _has_log(self) -> bool:
        partitions = [
            TopicPartition(self.kafka.routed, partition)
            for partition in range(self.config.routed_partitions)
        ]
        async with running(start_consumer(self.kafka)) as consumer:
            return any((await high_watermarks(consumer, partitions)).values())


def _config_checkpoint(kafka: KafkaSettings, max_bytes: int = 0) -> Checkpoints:
    """Only a writer need give `max_bytes`."""
    return Checkpoints(kafka, CONFIG_NAME, 0, max_bytes)


async def deploy(
    admin: AIOKafkaAdminClient,
    kafka: KafkaSettings,
    settings: WorkerSettings,
    window: WindowSettings,
    signals: SignalSettings | None = None,
) -> Deployment:
    """Create the topics that are missing, check the others, and agree on the configuration."""
    given = [name for name in (settings.rows_topic, settings.signals_topic) if name != OFF]
    require_distinct(kafka, [settings.input, settings.output, *given])
    inputs = await topics.require(admin, settings.input, "create it, or check --input")
    await require_own_outputs(admin, kafka, [settings.output, *given])
    ensure = partial(topics.ensure, admin, replicas=kafka.replication_factor)
    routed = await ensure(kafka.routed, topics.LOG, settings.partitions or partitions_for(inputs))
    snapshots = await ensure(kafka.snapshots, topics.STATE, routed.partitions)
    checkpoints = await ensure(kafka.progress, topics.STATE, routed.partitions + 1)
    output, dead_letters = await _ensure_outputs(admin, kafka, settings.output, routed.partitions)

    config = AppConfig(
        input=settings.input,
        output=settings.output,
        routed_partitions=min(routed.partitions, snapshots.partitions),
        progress_partitions=checkpoints.partitions,
        output_partitions=output.partitions,
        revision=Revision(settings.revision, encode_settings(window)),
        output_id=await id_of(admin, settings.output),
    )
    stored = await _config_checkpoint(kafka).read(AppConfig) or config
    config, limits = await with_extras(
        config, stored, admin, kafka, settings, signals or SignalSettings()
    )
    written = routed, snapshots, checkpoints, dead_letters, output
    smallest = min([topic.max_bytes for topic in written] + limits)
    record_bytes = min(settings.max_record_bytes, smallest * 9 // 10)
    deployment = Deployment(kafka, settings, config, dead_letters.partitions, record_bytes)
    await deployment.agree(await with_starts(config, admin, kafka, settings))
    warn_of_another_start(deployment.config, settings)
    # Once more, since another app may have been starting at the same time.
    await require_own_outputs(admin, kafka, deployment.config.output_ids)
    return deployment


def partitions_for(inputs: int) -> int:
    """How many routed partitions a new app gets, for an input with `inputs` partitions.

    Each costs commits, and four more partitions in other topics. But their number also limits how
    many workers can mine, so a small input still gets a few.
    """
    return min(max((inputs + 1) // 2, 4), 16)


async def _ensure_outputs(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, output: str, partitions: int
) -> tuple[topics.Topic, topics.Topic]:
    """The output topic, and that of the dead letters."""
    ensure = partial(topics.ensure, admin, kind=topics.STREAM, replicas=kafka.replication_factor)
    dead_letters = await ensure(kafka.dead_letters, partitions=1)
    return await ensure(output, partitions=partitions), dead_letters
