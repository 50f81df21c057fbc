"""The rows topic and the signals topic: switching them on and off, and making them again."""

import asyncio
import logging
from typing import Literal, NamedTuple

from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError
from stream_miner.events.progress import ExtraOutput
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Unreachable
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.worker import OFF, WorkerSettings

ExtraName = Literal["rows", "signals"]  # the fields of `AppConfig`

_KINDS = {
    "rows": topics.Kind(
        topics.STATE.required, "retention would drop rows that still hold", topics.STATE.preferred
    ),
    # A key can have several signals at once, and compaction would keep only its last message.
    "signals": topics.Kind(
        topics.LOG.required, "a late reader could not learn which signals are firing", {}
    ),
}

log = logging.getLogger(__name__)


class EnsuredOutput(NamedTuple):
    output: ExtraOutput
    max_bytes: int | None  # of a batch. None if the output is off


def wanted_topic(name: ExtraName, settings: WorkerSettings, stored: ExtraOutput) -> str:
    """Without the option, a worker keeps to what is stored: the output must not stop unnoticed."""
    given = settings.rows_topic if name == "rows" else settings.signals_topic
    if not given and stored.topic:
        log.info("the app writes %s to %s. To stop: --%s-topic off", name, stored.topic, name)
    return "" if given == OFF else given or stored.topic


async def ensure_extra(
    admin: AIOKafkaAdminClient,
    kafka: KafkaSettings,
    name: ExtraName,
    topic: str,
    stored: ExtraOutput,
    partitions: int,
) -> EnsuredOutput:
    """Create the topic if need be. Unless it is the stored one, it gets the next generation."""
    if not topic:
        off = ExtraOutput(generation=stored.generation + bool(stored.topic))
        return EnsuredOutput(off, None)
    found = await topics.ensure(admin, topic, _KINDS[name], partitions, kafka.replication_factor)
    topic_id = await id_of(admin, topic)
    if (topic, topic_id) == (stored.topic, stored.topic_id):
        return EnsuredOutput(stored, found.max_bytes)
    # Each routed partition has a partition of rows to itself, which it can check against its keys.
    if name == "rows" and found.partitions != partitions:
        raise InputError(
            f"the topic {topic} has {found.partitions} partitions, and --rows-topic needs "
            f"{partitions}, as {kafka.routed} has: give a topic that does not exist yet"
        )
    output = ExtraOutput(topic, topic_id, found.partitions, stored.generation + 1)
    return EnsuredOutput(output, found.max_bytes)


async def id_of(admin: AIOKafkaAdminClient, topic: str) -> str:
    """A request may go to any broker, and brokers learn of a new topic one by one."""
    for _ in range(10):
        if found := await topics.describe(admin, topic):
            return found.id
        await asyncio.sleep(0.2)
    raise Unreachable(f"the topic {topic} has been deleted")
