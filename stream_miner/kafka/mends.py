"""What we change in aiokafka, or reach into it for. Nothing else touches its private parts."""

import asyncio
import copy
import logging
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer.fetcher import READ_UNCOMMITTED, PartitionRecords
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def install() -> None:
    PartitionRecords._contains_abort_marker = _contains_abort_marker
    # At DEBUG, aiokafka logs each request in full, the one with the SASL password included.
    logging.getLogger("aiokafka.conn").addFilter(lambda record: record.levelno > logging.DEBUG)
    # A command that sets up no logging prints our one message, without aiokafka's retries.
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())


def _contains_abort_marker(_: Any, batch: Any) -> bool:
    """Compaction can leave a control batch empty. It marks nothing, but aiokafka raises."""
    record = next(batch, None)
    return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)


async def high_watermarks(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
) -> dict[TopicPartition, int]:
    """Where each log ends. `end_offsets` would stop at the first transaction still open."""
    fetcher = copy.copy(consumer._fetcher)
    fetcher._isolation_level = READ_UNCOMMITTED
    return dict(await fetcher.end_offsets(partitions, consumer._request_timeout_ms))


async def describe_topics(admin: AIOKafkaAdminClient, names: list[str]) -> list[dict[str, Any]]:
    """As the admin client's own, which lets the broker create a topic that is only asked about."""
    reply = await admin._send_request(MetadataRequest(names, allow_auto_topic_creation=False))
    return list(reply.to_object()["topics"])


async def abandon(client: Any) -> None:
    """End a client's tasks and connections without waiting for any broker."""
    network = getattr(client, "_client", None) or client.client
    names = ("_sender", "_message_accumulator", "_coordinator", "_fetcher")
    parts = [network, *filter(None, (getattr(client, name, None) for name in names))]
    client._closed = True
    # Some of its tasks answer a cancellation by waiting for others, so it takes a few rounds.
    while tasks := [task for task in asyncio.all_tasks() if _runs_method_of(task, parts)]:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.05)
    for connection in list(network._conns.values()):
        connection._on_close_cb = None
        if connection._writer is not None:
            connection._writer.transport.abort()
        connection.close()


def _runs_method_of(task: asyncio.Task[Any], owners: list[Any]) -> bool:
    frame = getattr(task.get_coro(), "cr_frame", None)
    return frame is not None and any(frame.f_locals.get("self") is owner for owner in owners)
