"""When an app is wiped, tells the readers of its output that each of its keys is dropped."""

import asyncio
import logging
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from stream_miner.errors import InputError, MinerError
from stream_miner.events.message_schema import decode_message
from stream_miner.events.progress import MineProgress
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden, Unreachable, running, start_producer
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.tools.operating.stored_app import StoredApp, open_app
from stream_miner.tools.operating.stored_keys import key_of_first_part, partition_of

_WRITE_SECONDS = 60.0
_KEYS_AT_ONCE = 10_000
_TABLES_STAY = "readers of the output keep the table of any key that does not come back: %s"
_EMPTY_RESET = {
    **{"seq": 0, "time": None, "size": 0, "min_count": 1, "limited": False, "total": 0},
    **{"reset": True, "part": 1, "parts": 1, "filters": {}},
    **{"added": [], "updated": [], "removed": []},
}

log = logging.getLogger(__name__)


class PublishedKeys(NamedTuple):
    output: str
    partitions: int
    keys: list[str]


async def published_keys(kafka: KafkaSettings) -> PublishedKeys | None:
    """The keys that readers have a table of. Call it while the snapshots are still there."""
    try:
        async with open_app(kafka) as app:
            config = app.config
            found = await topics.describe(app.admin, config.output)
            if found is None or config.output_id not in ("", found.id):
                return None  # its readers have given up every table already
            keys = await _live_keys(app, kafka.snapshots, _in_snapshots)
            # The output is far more to read, so use it only if some keys have no snapshot.
            if len(keys) < await _stored_count(app):
                keys |= await _live_keys(app, config.output, _in_output)
            return PublishedKeys(config.output, config.output_partitions, sorted(keys))
    except Unreachable:
        raise
    except InputError:  # no worker has started the app
        return None
    except MinerError as error:  # a reset must work without these ACLs, and on damaged state
        log.warning(_TABLES_STAY, error)
        return None


async def drop_keys(kafka: KafkaSettings, published: PublishedKeys) -> None:
    """Send each key's empty reset, as a worker does for a key that it drops."""
    output, partitions, keys = published
    try:
        async with running(start_producer(kafka, linger_ms=20)) as producer:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                async with asyncio.timeout(_WRITE_SECONDS):
                    deliveries = [
                        await producer.send(
                            output,
                            msgspec.json.encode({"key": key, **_EMPTY_RESET}),
                            key.encode(),
                            partition_of(key, partitions),
                        )
                        for key in keys[start : start + _KEYS_AT_ONCE]
                    ]
                    await asyncio.gather(*deliveries)
    except TimeoutError:
        raise Unreachable(f"cannot finish writing to {output}: run this again") from None
    except Forbidden as error:
        log.warning(_TABLES_STAY, error)


async def _stored_count(app: StoredApp) -> int:
    numbers = range(app.config.routed_partitions)
    records = await app.checkpoints(("mine", number) for number in numbers)
    checkpoints = (records.get(f"mine/{number}", MineProgress) for number in numbers)
    return sum(each.record.keys for each in checkpoints if each)


class _Presence(NamedTuple):
    key: str
    is_live: bool


async def _live_keys(
    app: StoredApp, topic: str, presence_of: Callable[[KafkaRecord], _Presence | None]
) -> set[str]:
    live: set[str] = set()
    if partitions := await topics.partitions_in(app.admin, topic):
        async for _, records in app.read(partitions):
            for presence in filter(None, map(presence_of, records)):
                (live.add if presence.is_live else live.discard)(presence.key)
    return live


def _in_snapshots(record: KafkaRecord) -> _Presence | None:
    key = key_of_first_part(record)
    return None if key is None else _Presence(key, record.value is not None)


def _in_output(record: KafkaRecord) -> _Presence | None:
    try:
        message = decode_message(record.value or b"")
    except InputError:
        return None
    return _Presence(message.key, not message.drops_key)
