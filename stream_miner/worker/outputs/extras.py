"""The rows topic and the signals topic: switching them on and off, and making them again."""

import asyncio
import logging
from functools import partial
from operator import attrgetter
from typing import Literal, NamedTuple

from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from stream_miner.errors import InputError
from stream_miner.events.progress import AppConfig, ExtraOutput
from stream_miner.events.signals import decode_settings, encode_settings
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden, Unreachable, running, start_admin
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.view import OFF
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.outputs.owners import require_distinct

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


def with_later_extras(config: AppConfig, other: AppConfig) -> AppConfig:
    later = partial(max, key=attrgetter("generation"))
    rows, signals = later(config.rows, other.rows), later(config.signals, other.signals)
    return replace(config, rows=rows, signals=signals)


def require_updates_for_rows(rows: ExtraOutput, window: WindowSettings) -> None:
    if rows.topic and window.no_updates:
        raise InputError(
            f"the rows of {rows.topic} need every change of a count, which --no-updates leaves "
            "out: do without that option, or give --rows-topic off"
        )


async def with_extras(
    config: AppConfig,
    stored: AppConfig,
    admin: AIOKafkaAdminClient,
    kafka: KafkaSettings,
    settings: WorkerSettings,
    given: SignalSettings,
) -> tuple[AppConfig, list[int]]:
    """The configuration with the rows and signals topics that the settings ask for.

    Missing topics are created. Also returns the largest batch that each of the topics takes.
    """
    rows_topic = _wanted_topic("rows", settings, stored.rows)
    signals_topic = _wanted_topic("signals", settings, stored.signals)
    require_distinct(kafka, [config.input, config.output, rows_topic, signals_topic])
    revision = max(stored.revision, config.revision, key=attrgetter("number"))
    require_updates_for_rows(ExtraOutput(rows_topic), revision.window)
    signal_settings = _wanted_signal_settings(settings, given, stored.signals)
    require_window_for_signals(
        ExtraOutput(signals_topic, settings=signal_settings), revision.window
    )
    ensure = partial(ensure_extra, admin, kafka, partitions=stored.routed_partitions)
    rows = await ensure("rows", rows_topic, stored.rows)
    signals = await ensure("signals", signals_topic, stored.signals, settings=signal_settings)
    limits = [each.max_bytes for each in (rows, signals) if each.max_bytes]
    return replace(config, rows=rows.output, signals=signals.output), limits


def _wanted_topic(name: ExtraName, settings: WorkerSettings, stored: ExtraOutput) -> str:
    """Without the option the stored topic stays on, so that an output never stops unnoticed."""
    given = settings.rows_topic if name == "rows" else settings.signals_topic
    if not given and stored.topic:
        log.info("the app writes %s to %s. To stop: --%s-topic off", name, stored.topic, name)
    return "" if given == OFF else given or stored.topic


def _wanted_signal_settings(
    settings: WorkerSettings, given: SignalSettings, stored: ExtraOutput
) -> str:
    """A worker that says nothing of signals keeps to their stored settings."""
    if not settings.signals_topic and given == SignalSettings():
        return stored.settings
    text = encode_settings(given)
    if not (settings.signals_topic or stored.topic):
        log.warning("the options for signals have no effect without --signals-topic")
    elif stored.topic and settings.signals_topic != OFF and text != stored.settings:
        log.warning(
            "the settings of signals change from %s to %s: those that fire will be resolved",
            stored.settings,
            text,
        )
    return text


def require_window_for_signals(output: ExtraOutput, window: WindowSettings) -> None:
    """Raises InputError if the settings of signals do not suit the window."""
    if output.topic:
        try:
            decode_settings(output.settings).extents(window.window)
        except InputError as error:
            raise InputError(f"{error}. To do without signals, give --signals-topic off") from None


async def still_exists(kafka: KafkaSettings, output: ExtraOutput) -> bool:
    """Whether a topic that the app has left is still there to be tidied."""
    try:
        async with running(start_admin(kafka)) as admin:
            found = await topics.describe(admin, output.topic)
    except Forbidden as error:
        log.warning("what %s holds stays, and will grow stale: %s", output.topic, error)
        return False
    return found is not None and found.id == output.topic_id


async def ensure_extra(
    admin: AIOKafkaAdminClient,
    kafka: KafkaSettings,
    name: ExtraName,
    topic: str,
    stored: ExtraOutput,
    partitions: int,
    settings: str = "",
) -> EnsuredOutput:
    """Create the topic if need be. Unless all is as stored, it gets the next generation."""
    if not topic:
        off = ExtraOutput(generation=stored.generation + bool(stored.topic))
        return EnsuredOutput(off, None)
    found = await topics.ensure(admin, topic, _KINDS[name], partitions, kafka.replication_factor)
    topic_id = await id_of(admin, topic)
    if (topic, topic_id, settings) == (stored.topic, stored.topic_id, stored.settings):
        return EnsuredOutput(stored, found.max_bytes)
    # Each routed partition has a partition of rows to itself, which it can check against its keys.
    if name == "rows" and found.partitions != partitions:
        raise InputError(
            f"the topic {topic} has {found.partitions} partitions, and --rows-topic needs "
            f"{partitions}, as {kafka.routed} has: give a topic that does not exist yet"
        )
    output = ExtraOutput(topic, topic_id, found.partitions, stored.generation + 1, settings)
    return EnsuredOutput(output, found.max_bytes)


async def id_of(admin: AIOKafkaAdminClient, topic: str) -> str:
    """The id of a new topic. It takes a few tries, since brokers learn of a topic one by one."""
    for _ in range(10):
        if found := await topics.describe(admin, topic):
            return found.id
        await asyncio.sleep(0.2)
    raise Unreachable(f"the topic {topic} has been deleted")
