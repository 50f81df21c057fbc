"""A Metadata request that creates no topic, and tells topic ids: aiokafka stops at version 5."""

import base64
from io import BytesIO
from typing import Any, NamedTuple

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Schema,
    TaggedFields,
)

TEXT, NODES, TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_NO_ID = bytes(16)


class TopicMetadata(NamedTuple):
    name: str
    error_code: int
    id: str  # as Kafka's tools print it; empty before Kafka 2.8
    leaders: list[int]  # of each partition; negative where there is none


async def describe_topics(admin: AIOKafkaAdminClient, names: list[str]) -> list[TopicMetadata]:
    reply = await admin._send_request(_Describe(names))
    described = []
    for error_code, name, *rest in reply.topics:  # `to_object` would cost as much as the parsing
        topic_id, partitions = (rest[0], rest[2]) if type(reply) is _ResponseV10 else ("", rest[1])
        leaders = [leader for _, _, leader, *_ in partitions]
        described.append(TopicMetadata(name, error_code, topic_id, leaders))
    return described


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> str:
        raw = data.read(len(_NO_ID))
        return "" if raw == _NO_ID else base64.urlsafe_b64encode(raw).decode().rstrip("=")

    repr = staticmethod(repr)


class _ResponseV10(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _BROKERS = CompactArray(
        ("node_id", Int32), ("host", TEXT), ("port", Int32), ("rack", TEXT), TAGS
    )
    _PARTITIONS = CompactArray(
        ("error_code", Int16),
        ("partition", Int32),
        ("leader", Int32),
        ("leader_epoch", Int32),
        ("replicas", NODES),
        ("isr", NODES),
        ("offline_replicas", NODES),
        TAGS,
    )
    _TOPICS = CompactArray(
        ("error_code", Int16),
        ("topic", TEXT),
        ("topic_id", _Uuid),
        ("is_internal", Boolean),
        ("partitions", _PARTITIONS),
        ("authorized_operations", Int32),
        TAGS,
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _BROKERS),
        ("cluster_id", TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("authorized_operations", Int32),
        TAGS,
    )


class _RequestV10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION = 3, 10, True
    RESPONSE_TYPE = _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(("topic_id", _Uuid), ("topic", TEXT), TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        TAGS,
    )


class _Describe(Request[MetadataRequest_v4 | _RequestV10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def build(self, version: Any) -> Any:
        if version is MetadataRequest_v4:
            return version(self._names, False)
        return version([(_NO_ID, name, {}) for name in self._names], False, False, False, {})
