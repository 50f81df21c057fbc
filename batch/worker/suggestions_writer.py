"""Keeps the suggestions topic right for the keys of one partition of the snapshots."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import aclosing

from aiokafka import TopicPartition

from batch.worker.suggesting import KeySuggestions, RowHashes
from stream_miner.errors import InputError
from stream_miner.events.database_text import database_text
from stream_miner.events.partitioning import key_hash
from stream_miner.events.parts import Stored, Write
from stream_miner.events.suggestion_records import RowOrigin, SuggestionsStamp, origin_of, place_of
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Unreachable, running, start_admin
from stream_miner.kafka.reading import read_partitions
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.kafka.suggestions_topic import in_transactions
from stream_miner.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)


class SuggestionsWriter:
    """It learns what was published by reading the topic, so a crash at any point is mended."""

    def __init__(
        self, kafka: KafkaSettings, topic: str, owned: tuple[int, int], transactor: Transactor
    ) -> None:
        """`owned` is the number of a partition of the snapshots, and how many there are."""
        self._kafka, self._topic, self._transactor = kafka, topic, transactor
        self._number, self._owners = owned
        self._description: topics.Description | None = None
        # Both go by the key as the rows spell it.
        self._published: dict[str, RowHashes] = defaultdict(RowHashes)
        self._partitions: dict[str, TopicPartition] = {}

    async def restore(self) -> None:
        """Call it once the transactor has fenced the partition's last owner."""
        self._description = await self._describe()
        numbers = range(self._partition_count)
        # With as many partitions as the snapshots, each owner's keys have one to themselves.
        ours = [self._number] if len(numbers) == self._owners else numbers
        partitions = [TopicPartition(self._topic, number) for number in ours]
        async with aclosing(read_partitions(self._kafka, partitions)) as batches:
            async for where, records in batches:
                await asyncio.to_thread(self._follow, where, records)

    async def require_same_topic(self) -> None:
        if await self._describe() != self._description:
            raise Unreachable(f"{self._topic} has been replaced, or given more partitions")

    def holds(self, key: str, stamp: SuggestionsStamp | None) -> bool:
        """Whether the topic has exactly the rows that a key's result says it should."""
        published = self._published.get(database_text(key), RowHashes())
        return stamp is not None and stamp.digest == published.digest()

    async def publish(self, made: Iterable[KeySuggestions]) -> None:
        """Small keys share a transaction, and a large one takes several."""
        changes = defaultdict(list)
        for each in made:
            key, origin = database_text(each.key), RowOrigin(self._kafka.app, key_hash(each.key))
            where = TopicPartition(self._topic, origin.key_hash % self._partition_count)
            changes[where].append(each.changes(self._published[key], origin.headers()))
            self._published[key], self._partitions[key] = each.hashes, where
        for where, of_keys in changes.items():
            await self._send(where, (group for groups in of_keys for group in groups))

    async def keep_only(self, keys: Iterable[str]) -> None:
        """Delete the rows of every other key."""
        gone = defaultdict(list)
        for key in self._published.keys() - map(database_text, keys):
            gone[self._partitions.pop(key)].append((key, self._published.pop(key)))
        for where, of_keys in gone.items():
            groups = (rows.tombstones(key, item) for key, rows in of_keys for item in rows)
            await self._send(where, groups)

    @property
    def _partition_count(self) -> int:
        assert self._description is not None
        return self._description.partitions

    async def _describe(self) -> topics.Description:
        async with running(start_admin(self._kafka)) as admin:
            if description := await topics.describe(admin, self._topic):
                return description
        raise Unreachable(f"{self._topic} has been deleted")

    async def _send(self, where: TopicPartition, groups: Iterable[list[Write]]) -> None:
        transactions = in_transactions(groups)
        while writes := await asyncio.to_thread(next, transactions, None):
            await self._transactor.commit({where: writes})
            log.info("partition %d: suggestions changed: %d", self._number, len(writes))

    def _follow(self, where: TopicPartition, records: Iterable[Stored]) -> None:
        for record in records:
            place = place_of(record)
            if record.value is None:
                if place and place.item in self._published.get(place.key, ()):
                    self._published[place.key].put(place, None)
                continue
            origin = origin_of(record)
            if not place or not origin or origin.app != self._kafka.app:
                writer = f"the app {origin.app!r}" if origin else "another program"
                raise InputError(
                    f"{self._topic} holds records of {writer}: give another --suggestions-topic"
                )
            if origin.key_hash % self._partition_count != where.partition:
                raise InputError(
                    f"{self._topic} has been given more partitions, so a row's records would lose "
                    "their order: delete it, and empty the table that it feeds"
                )
            if origin.key_hash % self._owners == self._number:
                self._published[place.key].put(place, record.value)
                self._partitions[place.key] = where
