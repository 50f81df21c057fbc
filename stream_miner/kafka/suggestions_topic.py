"""Where a key's suggestions lie in their topic, and how `forget` deletes them."""

from collections.abc import Iterable, Iterator
from contextlib import aclosing

from aiokafka import TopicPartition

from stream_miner.events.database_text import database_text
from stream_miner.events.partitioning import key_hash
from stream_miner.events.parts import Write
from stream_miner.events.suggestion_records import SuggestionPlace, origin_of, place_of, stamp_in
from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.settings.kafka import KafkaSettings

_ROWS_IN_A_TRANSACTION = 20_000


def in_transactions(groups: Iterable[list[Write]]) -> Iterator[list[Write]]:
    """Join groups of records into lists of about one transaction's size. No group is split."""
    joined: list[Write] = []
    for group in groups:
        joined += group
        if len(joined) >= _ROWS_IN_A_TRANSACTION:
            yield joined
            joined = []
    if joined:
        yield joined


async def delete_suggestions(
    kafka: KafkaSettings, transactor: Transactor, key: str, result: bytes | None
) -> str | None:
    """Delete a key's rows from the topic that its result names, and return that name.

    The transactor must have the id of the key's batch worker, so that no rows follow these.
    """
    if not result or not (stamp := stamp_in(result)):
        return None
    async with running(start_admin(kafka)) as admin:
        partitions = await topics.partitions_in(admin, stamp.topic)
    if not partitions:
        return None
    where = partitions[key_hash(key) % len(partitions)]
    places = await _places_of(kafka, where, database_text(key))
    for writes in in_transactions([place.tombstone()] for place in places):
        await transactor.commit({where: writes})
    return stamp.topic


async def _places_of(kafka: KafkaSettings, where: TopicPartition, key: str) -> set[SuggestionPlace]:
    places = set()
    async with aclosing(read_partitions(kafka, [where])) as batches:
        async for _, records in batches:
            for record in records:
                if (place := place_of(record)) and place.key == key:
                    if (origin := origin_of(record)) and origin.app == kafka.app:
                        places.add(place)
                    else:
                        places.discard(place)
    return places
