"""Creates topics, and checks that those which exist will not lose what we put in them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.clients import Forbidden, Unreachable
from stream_miner.kafka.patches.metadata import describe_topics
from stream_miner.kafka.replication import BROKERS_DEFAULT, Replication, choose_replication

_SETTLE_SECONDS = 20
_USUAL_MAX_BYTES = 1_000_000
_REFUSED_BY_POLICY = (errors.PolicyViolationError.errno, errors.InvalidConfigurationError.errno)
_NOT_EVERYWHERE = "docs/brokers.md tells where the app cannot run, such as on Azure Event Hubs"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kind:
    """What a topic is for: the configuration that it must have, and what else a new one gets."""

    required: Mapping[str, str]
    loss: str  # what would go wrong without the required settings, for an error message
    preferred: Mapping[str, str]


STREAM = Kind({"cleanup.policy": "delete"}, "compaction would drop messages", {})
LOG = Kind(
    {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
    "Kafka would drop events that no snapshot covers yet",
    # Trimming frees whole segments only.
    {"segment.bytes": str(64 * 2**20)},
)
STATE = Kind(
    {"cleanup.policy": "compact"},
    "retention would drop the state",
    # A restore reads the active segment in full, and it is never compacted.
    {"segment.bytes": str(16 * 2**20), "segment.ms": str(3_600_000)},
)


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    max_bytes: int
    """The largest batch that the broker takes."""


class Description(NamedTuple):
    id: str
    """Differs once a topic is deleted and made again. Empty before Kafka 2.8."""
    partitions: int


async def describe(admin: AIOKafkaAdminClient, name: str) -> Description | None:
    """None if there is no such topic. This takes one request, and creates nothing."""
    return (await describe_existing(admin, [name])).get(name)


async def topic_ids(admin: AIOKafkaAdminClient, names: Iterable[str]) -> dict[str, str]:
    """The id of each of these topics that exists."""
    return {name: each.id for name, each in (await describe_existing(admin, names)).items()}


async def partition_counts(admin: AIOKafkaAdminClient, names: Iterable[str]) -> dict[str, int]:
    """The number of partitions of each of these topics that exists."""
    existing = await describe_existing(admin, names)
    return {name: each.partitions for name, each in existing.items()}


async def describe_existing(
    admin: AIOKafkaAdminClient, names: Iterable[str]
) -> dict[str, Description]:
    existing = {}
    for topic in await describe_topics(admin, list(names)):
        if topic.error_code != errors.UnknownTopicOrPartitionError.errno:
            _check(topic.error_code, "describe", topic.name)
            existing[topic.name] = Description(topic.id, len(topic.leaders))
    return existing


async def partitions_in(admin: AIOKafkaAdminClient, name: str) -> list[TopicPartition]:
    """A topic's partitions: none, if it does not exist."""
    count = (await partition_counts(admin, [name])).get(name, 0)
    return [TopicPartition(name, number) for number in range(count)]


async def require(admin: AIOKafkaAdminClient, name: str, hint: str = "check its name") -> int:
    """The number of partitions of a topic that must exist already."""
    counts = await partition_counts(admin, [name])
    if name not in counts:
        raise InputError(f"there is no topic {name}: {hint}")
    return counts[name]


async def ensure(
    admin: AIOKafkaAdminClient, name: str, kind: Kind, partitions: int, replicas: int | None = None
) -> Topic:
    """Create a topic unless it exists, and check it. One that exists keeps its partitions."""
    if name not in await partition_counts(admin, [name]):
        await create(admin, name, partitions, kind, replicas)
    async for _ in _attempts(f"the topic {name} has no leader yet"):
        # Each request goes to any broker, and they learn of a new topic one by one.
        (topic,) = await describe_topics(admin, [name])
        leaders = topic.leaders
        if leaders and min(leaders) >= 0 and (config := await _config(admin, name)):
            break
    for setting, value in kind.required.items():
        if (found := config.get(setting, "unknown")) != value:
            raise InputError(
                f"the topic {name} has {setting}={found}, so {kind.loss}: set {setting}={value}. "
                + _NOT_EVERYWHERE
            )
    return Topic(name, len(leaders), int(config.get("max.message.bytes", _USUAL_MAX_BYTES)))


async def create(
    admin: AIOKafkaAdminClient, name: str, partitions: int, kind: Kind, replicas: int | None = None
) -> None:
    """Create a topic, with as many of its preferred settings as the broker allows.

    It is no error if someone else creates it first.
    """
    replication = await choose_replication(admin, name, partitions, replicas)
    refusals = []
    for factor, preferred in _offers(replication, kind.preferred, asked=bool(replicas)):
        topic = NewTopic(name, partitions, 1, topic_configs={**preferred, **kind.required})
        topic.replication_factor = factor  # the constructor refuses the broker's default
        ((_, code, message),) = (await admin.create_topics([topic])).topic_errors
        if code not in _REFUSED_BY_POLICY:
            break
        refusals.append(message or errors.for_code(code).message)
    else:
        needs = ", ".join(f"{setting}={value}" for setting, value in kind.required.items())
        raise InputError(
            f"cannot create the topic {name} with {partitions} partitions"
            + (f" and --replication-factor {replicas}" if replicas else "")
            + f": the broker says {refusals[-1]!r}."
            + (f" It must have {needs}, or {kind.loss}. {_NOT_EVERYWHERE}" if needs else "")
        )
    if code == errors.InvalidReplicationFactorError.errno and replicas:
        raise InputError(f"cannot create the topic {name}: lower --replication-factor. {message}")
    if code != errors.TopicAlreadyExistsError.errno:
        _check(code, "create", name, message)
        if refusals:
            message = "%s has some of the broker's defaults in place of ours, after %r"
            log.info(message, name, list(dict.fromkeys(refusals)))


def _offers(
    replication: Replication, preferred: Mapping[str, str], asked: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    """The replicas and optional settings to try, best first. Replication is given up last.

    Each vendor words a refusal in its own way, so we cannot tell which setting was refused.
    """
    choices = [replication]
    if replication.config:
        choices.append(Replication(replication.factor, {}))
    if not asked and BROKERS_DEFAULT not in choices:
        choices.append(BROKERS_DEFAULT)
    for factor, config in choices:
        for size in range(len(preferred), -1, -1):
            for some in combinations(preferred.items(), size):
                yield factor, {**config, **dict(some)}


async def delete(admin: AIOKafkaAdminClient, names: Iterable[str]) -> None:
    """Delete those of these topics that exist, and wait until they are gone."""
    existing = list(await partition_counts(admin, names))
    if not existing:
        return
    for name, code in (await admin.delete_topics(existing)).topic_error_codes:
        if code != errors.UnknownTopicOrPartitionError.errno:
            _check(code, "delete", name)
    async for _ in _attempts("the topics are still being deleted"):
        if not await partition_counts(admin, existing):
            break


async def _config(admin: AIOKafkaAdminClient, name: str) -> dict[str, str]:
    """Empty where the broker that answers does not know the topic yet."""
    (reply,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
    ((code, message, _, _, entries),) = reply.resources
    if code == errors.UnknownTopicOrPartitionError.errno:
        return {}
    _check(code, "describe the configuration of", name, message)
    return {entry[0]: entry[1] for entry in entries}


def _check(code: int, action: str, name: str, message: str | None = None) -> None:
    """The admin client returns the broker's errors, and raises none of them."""
    error = errors.for_code(code)
    if error is errors.TopicAuthorizationFailedError:
        raise Forbidden(f"{action} the topic {name}")
    if error is not errors.NoError:
        failure = Unreachable if error.retriable else MinerError
        raise failure(f"cannot {action} the topic {name}: {message or error.__name__}")


async def _attempts(failure: str) -> AsyncIterator[None]:
    for _ in range(_SETTLE_SECONDS * 20):
        yield
        await asyncio.sleep(0.05)
    raise Unreachable(failure)
