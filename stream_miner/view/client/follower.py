"""Keeps tables up to date with an output topic."""

from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import timedelta

from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.view import FollowSettings
from stream_miner.view.client.budget import MemoryBudget
from stream_miner.view.client.reader import OutputReader, seconds_of
from stream_miner.view.client.tables import Tables


class Follower:
    """Reads committed, and folds what it reads into `tables`."""

    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        *,
        start: str | timedelta | None = None,
        key: str | None = None,
        patient: bool = False,
        max_bytes: int | None = None,
    ) -> None:
        """With a `key`, no other is folded. A patient follower waits for the topic to exist.

        Past `max_bytes` of tables, it gives up those that changed longest ago.
        """
        settings = FollowSettings(topic, start)
        self.tables = Tables()
        self.reader = OutputReader(
            kafka, settings.topic, settings.start or "beginning", patient=patient
        )
        self.messages = 0
        self._key = None if key is None else key.encode(errors="replace")
        self._budget = None if max_bytes is None else MemoryBudget(self.tables, max_bytes)
        self._keys_of: defaultdict[int, set[str]] = defaultdict(set)  # by partition
        self._changed: set[str] = set()

    async def follow(self) -> AsyncGenerator[set[str], None]:
        """Yields the keys that have changed, several times a second and for ever.

        To leave early, use `contextlib.aclosing`, which closes the connections.
        """
        async with aclosing(self.reader.read(self._fold, self._forget)) as turns:
            async for _ in turns:
                changed, self._changed = self._changed, set()
                if self._budget and (evicted := set(self._budget.evict(changed))):
                    for keys in self._keys_of.values():
                        keys -= evicted
                    changed |= evicted
                yield changed

    async def catch_up(self) -> Tables:
        """Read to what is now the end of the topic. Call it on a new follower."""
        await self.reader.catch_up(self.follow())
        return self.tables

    def _fold(self, partition: int, record: KafkaRecord) -> None:
        if self._key in (None, record.key or b""):
            message = self.tables.fold(record.value or b"", seconds_of(record))
            self.messages += 1
            self._changed.add(message.key)
            keys = self._keys_of[partition]
            (keys.discard if message.drops_key else keys.add)(message.key)

    def _forget(self, partition: int) -> None:
        for key in self._keys_of.pop(partition, ()):
            self.tables.forget(key)
            self._changed.add(key)
