"""Asks how a broker would create a topic. That takes CreateTopics 5, and aiokafka stops at 3.

The broker's own configuration would tell as much, but reading it needs an ACL on the cluster.
"""

from typing import Any, NamedTuple

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, Int8, Int16, Int32, Schema

from stream_miner.kafka.patches.metadata import NODES, TAGS, TEXT
from stream_miner.kafka.patches.network import network_of

_BROKERS_DEFAULT = -1
_TIMEOUT_MS = 30_000


class TopicDefaults(NamedTuple):
    error_code: int
    replicas: int  # negative where the broker does not say
    config: dict[str, str]


def count_brokers(admin: AIOKafkaAdminClient) -> int:
    return len(network_of(admin).cluster.brokers())


async def topic_defaults(
    admin: AIOKafkaAdminClient, name: str, partitions: int, replicas: int | None
) -> TopicDefaults:
    """What a topic would get if it were created now. The broker only validates the request."""
    request = _Validate(name, partitions, replicas or _BROKERS_DEFAULT)
    ((_, code, _, _, replicas, config, _),) = (await admin._send_to_controller(request)).topics
    return TopicDefaults(code, replicas or 0, {key: value for key, value, *_ in config or ()})


class _ValidationV5(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 19, 5
    _CONFIG = CompactArray(
        ("name", TEXT),
        ("value", TEXT),
        ("read_only", Boolean),
        ("source", Int8),
        ("is_sensitive", Boolean),
        TAGS,
    )
    _TOPICS = CompactArray(
        ("name", TEXT),
        ("error_code", Int16),
        ("error_message", TEXT),
        ("partitions", Int32),
        ("replication_factor", Int16),
        ("config", _CONFIG),
        TAGS,
    )
    SCHEMA = Schema(("throttle_time_ms", Int32), ("topics", _TOPICS), TAGS)


class _CreateTopicsV5(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION = 19, 5, True
    RESPONSE_TYPE = _ValidationV5
    _TOPICS = CompactArray(
        ("name", TEXT),
        ("partitions", Int32),
        ("replication_factor", Int16),
        ("assignments", CompactArray(("partition", Int32), ("brokers", NODES), TAGS)),
        ("config", CompactArray(("name", TEXT), ("value", TEXT), TAGS)),
        TAGS,
    )
    SCHEMA = Schema(("topics", _TOPICS), ("timeout_ms", Int32), ("validate_only", Boolean), TAGS)


class _Validate(Request[_CreateTopicsV5]):  # type: ignore[misc]
    API_KEY = 19

    def __init__(self, name: str, partitions: int, replicas: int) -> None:
        self._topic: tuple[Any, ...] = (name, partitions, replicas, [], [], {})

    def build(self, version: Any) -> Any:
        return version([self._topic], _TIMEOUT_MS, True, {})
