"""Refuses an output topic that another app writes to: their messages would corrupt each table."""

import asyncio
import logging
from collections.abc import Iterable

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


async def require_own_output(admin: AIOKafkaAdminClient, kafka: KafkaSettings, output: str) -> None:
    """Only the apps whose progress topics this user may read can be checked."""
    names = set(await admin.list_topics())
    apps = {name.removesuffix("-progress") for name in names if name.endswith("-progress")}
    others = [app for app in apps - {kafka.app} if all(app + s in names for s in _STATE_SUFFIXES)]
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            outputs = await _outputs_of(kafka, others)
    except TimeoutError:
        log.warning("could not learn in time whether another app writes to %s", output)
        return
    for app in sorted(app for app in outputs if outputs[app] == output):
        raise InputError(
            f"the app {app} writes to {output} too, and two apps would corrupt each other's "
            f"tables. Give another --output, or if {app} is no longer used, "
            f"run `stream-miner reset --app {app}`"
        )


async def _outputs_of(kafka: KafkaSettings, apps: list[str]) -> dict[str, str]:
    try:
        return await _read_outputs(kafka, apps) if apps else {}
    except MinerError as error:
        # One app that we may not read, or cannot, must not hide the others.
        if len(apps) == 1:
            log.debug("cannot read the configuration of the app %s: %s", apps[0], error)
            return {}
        halves = apps[: len(apps) // 2], apps[len(apps) // 2 :]
        return await _outputs_of(kafka, halves[0]) | await _outputs_of(kafka, halves[1])


async def _read_outputs(kafka: KafkaSettings, apps: Iterable[str]) -> dict[str, str]:
    places = {TopicPartition(f"{app}-progress", 0): app for app in apps}
    joiners = {app: Joiner() for app in places.values()}
    async with running(start_consumer(kafka, fetch_max_wait_ms=50)) as consumer:
        consumer.assign(list(places))
        ends = await consumer.end_offsets(list(places))  # before any transaction that is open
        async for where, records in read_assigned(consumer, places, ends=ends):
            for record in records:
                joiners[places[where]].add(record)
    stored = {app: joiner.whole(CONFIG_NAME) for app, joiner in joiners.items()}
    return {app: progress.decode(value, AppConfig).output for app, value in stored.items() if value}
