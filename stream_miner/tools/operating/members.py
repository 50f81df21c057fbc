"""Who is in an app's consumer groups."""

import asyncio
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment

from stream_miner.kafka.clients import Forbidden

_RETRIES = 50


class Member(NamedTuple):
    host: str
    partitions: list[int]  # none during a rebalance


async def members_of(admin: AIOKafkaAdminClient, group: str) -> list[Member]:
    """A process that was killed counts until its session times out."""
    for _ in range(_RETRIES):
        try:
            return await _describe(admin, group)
        except errors.KafkaError as error:
            # A group has no coordinator for a moment when the cluster is new, or a broker has left.
            if not error.retriable:
                raise
            await asyncio.sleep(0.2)
    return await _describe(admin, group)


async def _describe(admin: AIOKafkaAdminClient, group: str) -> list[Member]:
    (reply,) = await admin.describe_consumer_groups([group])
    code, *_, members = reply.groups[0][:6]
    if code == errors.GroupAuthorizationFailedError.errno:
        raise Forbidden(f"the group {group}")
    if code not in (0, errors.GroupIdNotFound.errno):
        raise errors.for_code(code)(group)
    return sorted(
        Member(host.lstrip("/"), _partitions_in(assignment)) for *_, host, _, assignment in members
    )


def _partitions_in(assignment: bytes) -> list[int]:
    if not assignment:
        return []
    assigned = ConsumerProtocolMemberAssignment.decode(assignment).partitions()
    return sorted(where.partition for where in assigned)
