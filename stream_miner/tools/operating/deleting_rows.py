"""Writes a tombstone for every row of an app's rows topic, so that sinks delete them too."""

import logging

from stream_miner.errors import MinerError
from stream_miner.events.parts import Write
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden, Unreachable, running, start_admin
from stream_miner.kafka.live_keys import live_keys
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.tools.operating.stored_app import open_app

_WRITE_SECONDS = 30.0
_BATCH_BYTES = 2**18
_ROWS_AT_ONCE = 100_000

log = logging.getLogger(__name__)


async def delete_rows(kafka: KafkaSettings) -> None:
    """The app's workers must have stopped."""
    if not (topic := await _rows_topic(kafka)):
        return
    async with running(start_admin(kafka)) as admin:
        partitions = await topics.partitions_in(admin, topic)
    for where in partitions:
        # With the partition's own id, a transaction that a killed worker left open is aborted.
        owner = f"{kafka.app}-mine-{where.partition}"
        transactor = await Transactor.start(kafka, owner, _WRITE_SECONDS, _BATCH_BYTES)
        try:
            rows = list(await live_keys(kafka, where))
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                await transactor.commit({where: [Write(row, None) for row in some]})
        except TimeoutError:
            raise Unreachable(f"{topic} may still have rows: run this again") from None
        finally:
            await transactor.close()


async def _rows_topic(kafka: KafkaSettings) -> str:
    try:
        async with open_app(kafka) as app:
            return app.config.rows.topic
    except Unreachable:
        raise
    except Forbidden as error:  # an app without rows can be reset without this ACL
        log.warning("if the app has a rows topic, its rows stay: %s", error)
        return ""
    except MinerError:  # a reset is the cure for a configuration that is lost or damaged
        return ""
