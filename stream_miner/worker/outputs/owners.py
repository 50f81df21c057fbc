"""Refuses an output topic that another app writes to: their messages would corrupt each table."""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection, Iterable

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError, MinerError
from stream_miner.events import progress
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import CONFIG_NAME, AppConfig
from stream_miner.kafka.clients import running, start_consumer
from stream_miner.kafka.reading import read_assigned
from stream_miner.settings.kafka import KafkaSettings

_STATE_SUFFIXES = ("-progress", "-routed", "-snapshots")
_PATIENCE_SECONDS = 20.0

log = logging.getLogger(__name__)


def require_distinct(kafka: KafkaSettings, given: Iterable[str]) -> None:
    """Each topic of an app has one use. Empty names are passed over."""
    own = {kafka.routed, kafka.snapshots, kafka.progress, kafka.dead_letters, kafka.results}
    for name, uses in Counter(filter(None, given)).items():
        if name in own:
            raise InputError(
                f"{name} is one of the app's own topics: choose another, or another --app"
            )
        if uses > 1:
            raise InputError(
                f"{name} has two uses: --input, --output, --rows-topic and --signals-topic "
                "must be different topics"
            )


async def require_own_outputs(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, ours: Collection[str]
) -> None:
    """Only the apps whose progress topics this user may read can be checked."""
    names = set(await admin.list_topics())
    apps = {name.removesuffix("-progress") for name in names if name.endswith("-progress")}
    others = [app for app in apps - {kafka.app} if all(app + s in names for s in _STATE_SUFFIXES)]
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            outputs = await _outputs_of(kafka, others)
    except TimeoutError:
        log.warning("could not learn in time whether another app writes to our outputs")
        return
    shared = [(app, name) for app, theirs in outputs.items() for name in theirs.intersection(ours)]
    for app, output in sorted(shared):
        raise InputError(
            f"the app {app} writes to {output} too, and two apps would corrupt each other's "
            f"tables. Give another topic, or if {app} is no longer used, "
            f"run `stream-miner reset --app {app}`"
        )


async def _outputs_of(kafka: KafkaSettings, apps: list[str]) -> dict[str, set[str]]:
    try:
        return await _read_outputs(kafka, apps) if apps else {}
    except MinerError as error:
        # One app that we may not read, or cannot, must not hide the others.
        if len(apps) == 1:
            log.debug("cannot read the configuration of the app %s: %s", apps[0], error)
            return {}
        halves = apps[: len(apps) // 2], apps[len(apps) // 2 :]
        return await _outputs_of(kafka, halves[0]) | await _outputs_of(kafka, halves[1])


async def _read_outputs(kafka: KafkaSettings, apps: Iterable[str]) -> dict[str, set[str]]:
    places = {TopicPartition(f"{app}-progress", 0): app for app in apps}
    joiners = {app: Joiner() for app in places.values()}
    async with running(start_consumer(kafka, fetch_max_wait_ms=50)) as consumer:
        consumer.assign(list(places))
        ends = await consumer.end_offsets(list(places))  # before any transaction that is open
        async for where, records in read_assigned(consumer, places, ends=ends):
            for record in records:
                joiners[places[where]].add(record)
    stored = {app: joiner.whole(CONFIG_NAME) for app, joiner in joiners.items()}
    configs = {app: progress.decode(value, AppConfig) for app, value in stored.items() if value}
    return {app: set(config.output_ids) for app, config in configs.items()}
