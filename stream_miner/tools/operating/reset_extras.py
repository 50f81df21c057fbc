"""Before an app's state is wiped, deletes its rows and resolves its signals, as no worker will."""

import logging
from contextlib import aclosing, suppress

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from stream_miner.errors import InputError, MinerError
from stream_miner.events import signals
from stream_miner.events.parts import Write
from stream_miner.events.progress import AppConfig
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden, Unreachable
from stream_miner.kafka.live_keys import live_keys
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.tools.operating.stored_app import open_app

_WRITE_SECONDS = 30.0
_BATCH_BYTES = 2**18
_RECORDS_AT_ONCE = 100_000

log = logging.getLogger(__name__)


async def close_extras(admin: AIOKafkaAdminClient, kafka: KafkaSettings) -> None:
    """The app's workers must have stopped."""
    if (config := await _stored_config(kafka)) is None:
        return
    for output, last_records in ((config.rows, _tombstones), (config.signals, _resolutions)):
        for where in await topics.partitions_in(admin, output.topic) if output.topic else ():
            if records := await last_records(kafka, where):
                await _send(kafka, where, records)


async def _stored_config(kafka: KafkaSettings) -> AppConfig | None:
    try:
        async with open_app(kafka) as app:
            return app.config
    except Unreachable:
        raise
    except Forbidden as error:  # an app without these topics can be reset without this ACL
        log.warning("if the app has rows or signals, they stay as they are: %s", error)
    except MinerError:  # a reset is the cure for a configuration that is lost or damaged
        pass
    return None


async def _tombstones(kafka: KafkaSettings, where: TopicPartition) -> list[Write]:
    return [Write(row, None) for row in await live_keys(kafka, where)]


async def _resolutions(kafka: KafkaSettings, where: TopicPartition) -> list[Write]:
    newest: dict[str, signals.Signal] = {}
    async with aclosing(read_partitions(kafka, [where])) as batches:
        async for _, records in batches:
            for record in records:
                with suppress(InputError):  # another program's record must not block a reset
                    signal = signals.decode(record.value or b"")
                    newest[signal.id] = signal
    return [
        Write(each.key.encode(), signals.encode(replace(each, state="resolved", reason="dropped")))
        for each in newest.values()
        if each.state == "firing"
    ]


async def _send(kafka: KafkaSettings, where: TopicPartition, records: list[Write]) -> None:
    transactor = await Transactor.start(kafka, f"{kafka.app}-reset", _WRITE_SECONDS, _BATCH_BYTES)
    try:
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            await transactor.commit({where: records[start : start + _RECORDS_AT_ONCE]})
    except TimeoutError:
        raise Unreachable(f"cannot finish writing to {where.topic}: run this again") from None
    finally:
        await transactor.close()
