"""Kafka clients that start with a clear error, and stop within a deadline."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import InputError, MinerError, causes
from stream_miner.kafka.connecting import Unreachable, addresses, diagnose, security_options
from stream_miner.kafka.patches.fetching import fetch_unparsed
from stream_miner.kafka.patches.network import use_pool
from stream_miner.kafka.patches.pool import ignore_failure
from stream_miner.kafka.patches.producing import fail_plainly
from stream_miner.kafka.patches.stopping import abandon
from stream_miner.settings.kafka import KafkaSettings

__all__ = [
    "Forbidden",
    "Unreachable",
    "explain",
    "forbidden",
    "refused",
    "running",
    "start_admin",
    "start_consumer",
    "start_producer",
    "stop",
]

START_SECONDS = 15.0
STOP_SECONDS = 3.0

_RESOURCES = {
    errors.TopicAuthorizationFailedError: "topic",
    errors.GroupAuthorizationFailedError: "group",
    errors.TransactionalIdAuthorizationFailed: "transactional id",
    errors.ClusterAuthorizationFailedError: "cluster",
}
_REFUSALS = {
    errors.InvalidTransactionTimeout: "--transaction-timeout is more than the broker allows",
    errors.InvalidSessionTimeoutError: "--session-timeout is outside what the broker allows",
    errors.MessageSizeTooLargeError: "Kafka refused a record's size: lower --max-record-bytes",
    errors.RecordListTooLargeError: "Kafka refused a batch's size: lower --max-record-bytes",
    errors.UnsupportedForMessageFormatError: (
        "the broker does not take our batches, which are in message format 2 with zstd. Check the "
        "topics' message.format.version. Azure Event Hubs has no zstd: see docs/brokers.md"
    ),
}


class Forbidden(MinerError):
    """The user lacks an ACL."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Kafka denied access to {what}: grant the ACLs in docs/security.md")


async def start_consumer(settings: KafkaSettings, **options: Any) -> AIOKafkaConsumer:
    """A consumer that reads committed and commits nothing by itself. Options are aiokafka's.

    Its `getmany` gives a `Fetched` for each partition.
    """
    options = {"enable_auto_commit": False, "auto_offset_reset": "earliest", **options}
    consumer = await _start(AIOKafkaConsumer, settings, isolation_level="read_committed", **options)
    fetch_unparsed(consumer)
    return consumer


async def start_producer(settings: KafkaSettings, **options: Any) -> AIOKafkaProducer:
    """An idempotent producer. With a `transactional_id`, it has fenced that id's last owner."""
    options = {"enable_idempotence": True, "compression_type": "zstd", **options}
    producer = await _start(AIOKafkaProducer, settings, **options)
    fail_plainly(producer)
    return producer


async def start_admin(settings: KafkaSettings, **options: Any) -> AIOKafkaAdminClient:
    return await _start(AIOKafkaAdminClient, settings, **options)


async def _start(kind: Any, settings: KafkaSettings, **options: Any) -> Any:
    connecting = {"client_id": settings.app, **security_options(settings)}
    client = kind(bootstrap_servers=addresses(settings), **connecting, **options)
    use_pool(client, addresses(settings), connecting)
    try:
        async with asyncio.timeout(START_SECONDS):
            await client.start()
    except BaseException as error:
        await abandon(client)
        if isinstance(error, errors.KafkaError | OSError | UnicodeError):
            raise forbidden(error) or await diagnose(settings) from None
        raise
    return client


async def stop(client: Any, seconds: float = STOP_SECONDS) -> None:
    """Stop any client. It gets `seconds` to flush or leave its group, and is then cut off.

    Never raises. With 0 seconds, whatever the client still holds is not sent.
    """
    try:
        if seconds > 0:
            closing = client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop()
            task = asyncio.ensure_future(closing)
            task.add_done_callback(ignore_failure)
            await asyncio.wait([task], timeout=seconds)
            task.cancel()
    finally:
        await abandon(client)


@asynccontextmanager
async def running(starting: Awaitable[Any]) -> AsyncIterator[Any]:
    """`async with running(start_admin(settings)) as admin` stops the client afterwards.

    An error of aiokafka's that leaves the block becomes one that is meant for the user.
    """
    client = await starting
    try:
        yield client
    except errors.KafkaError as error:
        raise explain(error) from error
    finally:
        await stop(client)


def forbidden(error: BaseException | None) -> Forbidden | None:
    """The missing permission behind an error, if that is what it comes from."""
    for cause in causes(error):
        if resource := _RESOURCES.get(type(cause)):
            named = cause.args[0] if cause.args else ""
            names = ", ".join(sorted(named)) if isinstance(named, set) else named
            return Forbidden(f"the {resource} {names}" if names else f"a {resource}")
    return None


def refused(error: BaseException) -> InputError | None:
    """The broker's limit behind an error, if that is what it comes from."""
    for cause in causes(error):
        if refusal := _REFUSALS.get(type(cause)):
            return InputError(refusal)
    return None


def explain(error: BaseException) -> MinerError:
    """Turn aiokafka's error into one for the user. Only `Unreachable` is worth a retry."""
    lasting = forbidden(error) or refused(error)
    return lasting or Unreachable(f"a request to Kafka failed: {error!r}")
