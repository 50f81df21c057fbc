"""Asks the workers to drop a key, waits for that, and deletes its result and suggestions."""

import asyncio
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import msgspec
from aiokafka import TopicPartition

from stream_miner.errors import InputError
from stream_miner.events import parts
from stream_miner.events.forget_requests import forget_request
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Unreachable, running, start_producer
from stream_miner.kafka.reading import read_compacted
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.kafka.suggestions_topic import delete_suggestions
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.tools.operating.members import members_of
from stream_miner.tools.operating.stored_app import StoredApp, open_app
from stream_miner.tools.operating.stored_keys import (
    find_in_log,
    partition_of,
    parts_named,
    snapshot_of,
    unknown_key,
)

_POLL_SECONDS = 0.2
_WRITE_SECONDS = 30.0
_BATCH_BYTES = 2**18


class Retained(msgspec.Struct):
    topic: str
    holds: str
    until: str


class Forgetting(msgspec.Struct):
    key: str
    forgotten: bool  # False if no worker runs: the next one to start will drop it
    result_deleted: bool
    retained: list[Retained]


class _Deleted(NamedTuple):
    result: bool = False
    suggestions_topic: str | None = None


async def find_key(kafka: KafkaSettings, key: str) -> None:
    """Raises unless the app has this key, and can forget it."""
    async with open_app(kafka) as app:
        if app.config.version == 1:
            raise InputError(
                f"the app {kafka.app} was last run by a release that cannot forget a key: "
                "upgrade its workers first"
            )
        number = partition_of(key, app.config.routed_partitions)
        await members_of(app.admin, f"{kafka.app}-mine")  # to fail now if an ACL is missing
        if not await _is_known(app, key, number):
            raise await unknown_key(app, key)


async def forget_key(kafka: KafkaSettings, key: str, waiting: Callable[[], None]) -> Forgetting:
    """`waiting` is called once, if there are workers to wait for."""
    async with open_app(kafka) as app:
        number = partition_of(key, app.config.routed_partitions)
        offset = await _request(kafka, key, number)
        forgotten = await _await_workers(app, number, offset, cache(waiting))
        has_results = await _has_results(app, number)
        deleted = await _delete_result(kafka, key, number) if has_results else _Deleted()
        retained = _retained(app, has_results, deleted.suggestions_topic)
        return Forgetting(key, forgotten, deleted.result, retained)


async def _is_known(app: StoredApp, key: str, number: int) -> bool:
    if await snapshot_of(app, key):
        return True
    progress = await app.mine_progress(number)
    if (await find_in_log(app, key, progress.floor if progress else 0)).baskets:
        return True
    # An earlier try may have been cut short after the workers' part.
    where, name = TopicPartition(app.kafka.results, number), _result_name(key)
    return await _has_results(app, number) and name in (await parts_named(app, where, name))[0]


async def _has_results(app: StoredApp, number: int) -> bool:
    return number < len(await topics.partitions_in(app.admin, app.kafka.results))


async def _request(kafka: KafkaSettings, key: str, number: int) -> int:
    """Returns the request's offset in the routed log."""
    _, value, headers = forget_request(key)
    async with running(start_producer(kafka)) as producer:
        try:
            async with asyncio.timeout(_WRITE_SECONDS):
                options = {"partition": number, "headers": list(headers)}
                return int((await producer.send_and_wait(kafka.routed, value, **options)).offset)
        except TimeoutError:
            raise Unreachable("Kafka has not confirmed the request: run this again") from None


async def _await_workers(
    app: StoredApp, number: int, offset: int, waiting: Callable[[], None]
) -> bool:
    """False as soon as no worker is left to wait for."""
    while True:
        has_workers = await members_of(app.admin, f"{app.kafka.app}-mine")
        progress = await app.mine_progress(number)
        if progress and progress.position > offset:
            return True
        if not has_workers:
            return False
        waiting()
        await asyncio.sleep(_POLL_SECONDS)


async def _delete_result(kafka: KafkaSettings, key: str, number: int) -> _Deleted:
    """Fences the batch worker, so that it cannot commit a result of the key's old snapshot.

    The batch worker then reads the partition again, and carries on.
    """
    where, name = TopicPartition(kafka.results, number), _result_name(key)
    owner = f"{kafka.app}-batch-{number}"
    transactor = await Transactor.start(kafka, owner, _WRITE_SECONDS, _BATCH_BYTES)
    try:
        results = await read_compacted(kafka, where)
        # The result names the topic of the suggestions, so it goes last.
        topic = await delete_suggestions(kafka, transactor, key, results.whole(name))
        if count := results.parts(name):
            await transactor.commit({where: parts.tombstones(name, count)})
        return _Deleted(count > 0, topic)
    except TimeoutError:
        raise Unreachable("the key's result may not have been deleted: run this again") from None
    finally:
        await transactor.close()


def _result_name(key: str) -> str:
    return f"key={key}"


def _retained(app: StoredApp, has_results: bool, suggestions: str | None) -> list[Retained]:
    kafka, expiry, cleaning = app.kafka, "its retention ends", "Kafka compacts it"
    retained = [
        Retained(app.config.input, "its events; unread ones start it anew", expiry),
        Retained(app.config.output, "its earlier change messages", expiry),
        Retained(kafka.dead_letters, "any of its events that were refused", expiry),
        Retained(kafka.routed, "its recent baskets", "it is trimmed, after --snapshot-interval"),
        Retained(kafka.snapshots, "its earlier snapshots", cleaning),
        Retained(kafka.progress, "its name, and the items of any signals", cleaning),
    ]
    if rows := app.config.rows.topic:
        retained.append(Retained(rows, "its earlier rows, and their tombstones", cleaning))
    if signals := app.config.signals.topic:
        retained.append(Retained(signals, "its earlier signals", "they are deleted by hand"))
    if suggestions:
        retained.append(Retained(suggestions, "its earlier suggestions", cleaning))
    if has_results:
        retained += [
            Retained(kafka.results, "its earlier results", cleaning),
            Retained(kafka.results, "its share of --all-keys", "the batch worker's next round"),
        ]
    return retained
