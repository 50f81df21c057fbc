"""Keeps tables up to date with an output topic."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import timedelta

from stream_miner.errors import InputError
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.view import FollowSettings
from stream_miner.view.client.reader import Reader
from stream_miner.view.client.tables import Tables

_TURN_SECONDS = 0.001  # requests get their turn after so much folding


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
    ) -> None:
        """With a `key`, no other is folded. A patient follower waits for the topic to exist."""
        settings = FollowSettings(topic, start)
        self.tables = Tables()
        self.reader = Reader(kafka, settings.topic, settings.start or "beginning", patient=patient)
        self.messages = 0
        self._key = None if key is None else key.encode(errors="replace")
        self._keys_of: defaultdict[int, set[str]] = defaultdict(set)

    async def follow(self) -> AsyncGenerator[set[str], None]:
        """Yields the keys that have changed, several times a second and for ever.

        To leave early, use `contextlib.aclosing`, which closes the connections.
        """
        async with aclosing(self.reader.polls()) as polls:
            async for poll in polls:
                changed = {key for lost in poll.skipped for key in self._keys_of.pop(lost, ())}
                for key in changed:
                    self.tables.forget(key)
                turn_ends = 0.0
                for partition, record in poll.records:
                    if time.monotonic() >= turn_ends:
                        await asyncio.sleep(0)
                        turn_ends = time.monotonic() + _TURN_SECONDS
                    if self._key in (None, record.key or b""):
                        self._fold(partition, record, changed)
                yield changed

    async def catch_up(self) -> Tables:
        """Read to what is now the end of the topic. Call it on a new follower."""
        async with aclosing(self.follow()) as turns:
            async for _ in turns:
                if self.reader.caught_up:
                    break
        return self.tables

    def _fold(self, partition: int, record: KafkaRecord, changed: set[str]) -> None:
        try:
            message = self.tables.fold(record.value or b"")
        except InputError as error:
            self.reader.pass_over(partition, record, error)
            return
        self.messages += 1
        changed.add(message.key)
        keys = self._keys_of[partition]
        (keys.discard if message.drops_key else keys.add)(message.key)
