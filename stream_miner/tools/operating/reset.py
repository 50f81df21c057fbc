"""Wipes an app's state, so that its next worker starts afresh."""

from collections.abc import Callable

from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError
from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.tools.operating.members import members_of
from stream_miner.tools.operating.reset_extras import close_extras
from stream_miner.tools.operating.reset_output import drop_keys, published_keys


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
        published = await published_keys(kafka)
        for name in existing:
            if name == kafka.progress:  # it names the outputs, so a second try would need it
                if published and published.keys:
                    await drop_keys(kafka, published)
                await close_extras(admin, kafka)
            await topics.delete(admin, [name])
    return existing


async def _require_stopped(admin: AIOKafkaAdminClient, kafka: KafkaSettings) -> None:
    for group in (f"{kafka.app}-{role}" for role in ("route", "mine", "batch")):
        if await members_of(admin, group):
            raise InputError(
                f"the group {group} still has members: stop the app's workers first. "
                "One that was killed counts until its session times out"
            )
