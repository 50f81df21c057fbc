"""Wipes an app's state, so that its next worker starts from the oldest input."""

import asyncio
from collections.abc import Callable

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden, running, start_admin
from stream_miner.settings.kafka import KafkaSettings

_RETRIES = 50


async def wipe(kafka: KafkaSettings, confirm: Callable[[list[str]], None]) -> list[str]:
    """Delete the topics of state, unless `confirm` raises. Returns those that there were."""
    # Progress goes last: while it is there, a worker refuses to start on what a failure left.
    names = [kafka.results, kafka.snapshots, kafka.routed, kafka.progress]
    async with running(start_admin(kafka)) as admin:
        counts = await topics.partition_counts(admin, names)
        if not (existing := [name for name in names if name in counts]):
            return []
        await _require_stopped(admin, kafka)
    confirm(existing)  # which may take longer than a connection lasts
    async with running(start_admin(kafka)) as admin:
        await _require_stopped(admin, kafka)
        for name in existing:
            await topics.delete(admin, [name])
    return existing


async def _require_stopped(admin: AIOKafkaAdminClient, kafka: KafkaSettings) -> None:
    for group in (f"{kafka.app}-{role}" for role in ("route", "mine", "batch")):
        if await _has_members(admin, group):
            raise InputError(
                f"the group {group} still has members: stop the app's workers first. "
                "One that was killed counts until its session times out"
            )


async def _has_members(admin: AIOKafkaAdminClient, group: str, retries: int = _RETRIES) -> bool:
    try:
        (reply,) = await admin.describe_consumer_groups([group])
        code, *_, members = reply.groups[0][:6]
        if code == errors.GroupAuthorizationFailedError.errno:
            raise Forbidden(f"the group {group}")
        if code not in (0, errors.GroupIdNotFound.errno):
            raise errors.for_code(code)(group)
    except errors.KafkaError as error:
        # A group has no coordinator for a moment when the cluster is new, or a broker has left.
        if not (error.retriable and retries):
            raise
        await asyncio.sleep(0.2)
        return await _has_members(admin, group, retries - 1)
    return bool(members)
