"""Where a new app begins. That is stored with its configuration, so no later worker moves it."""

import logging
from datetime import timedelta

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from stream_miner.events.progress import AppConfig, TopicOffsets
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Unreachable, running, start_consumer
from stream_miner.kafka.starting_offsets import starting_offsets
from stream_miner.settings.declare import spell
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.worker import WorkerSettings

log = logging.getLogger(__name__)


async def with_starts(
    config: AppConfig, admin: AIOKafkaAdminClient, kafka: KafkaSettings, settings: WorkerSettings
) -> AppConfig:
    """The configuration to store if the app proves to be new."""
    start = settings.input_start or "beginning"
    if start != "beginning":
        offsets = await _offsets_in(config.input, start, admin, kafka)
        config = replace(config, input_start=spell(start), start_offsets=offsets)
    return replace(config, first_letters=await _offsets_in(kafka.dead_letters, "end", admin, kafka))


def warn_of_another_start(stored: AppConfig, settings: WorkerSettings) -> None:
    if settings.input_start and spell(settings.input_start) != stored.input_start:
        log.warning(
            "--input-start %s is ignored: the app exists, and began with --input-start %s. "
            "To begin again, run `stream-miner reset` or give another --app",
            spell(settings.input_start),
            stored.input_start,
        )


async def _offsets_in(
    topic: str, start: str | timedelta, admin: AIOKafkaAdminClient, kafka: KafkaSettings
) -> TopicOffsets:
    found = await topics.describe(admin, topic)
    if found is None and topic == kafka.dead_letters:
        return TopicOffsets()  # it is so new that this broker has not heard of it
    if found is None:
        raise Unreachable(f"the topic {topic} has been deleted")
    partitions = [TopicPartition(topic, number) for number in range(found.partitions)]
    async with running(start_consumer(kafka)) as consumer:
        offsets = await starting_offsets(consumer, partitions, start)
    return TopicOffsets(found.id, {where.partition: at for where, at in offsets.items() if at})
