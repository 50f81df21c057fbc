"""Keeps a board of signals up to date with a signals topic."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from stream_miner.events.signals import Signal
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.view.client.reader import OutputReader, seconds_of
from stream_miner.view.client.signals import SignalBoard


class SignalFollower:
    """Reads committed, and always from the beginning: a signal may have fired long ago."""

    def __init__(self, kafka: KafkaSettings, topic: str, *, patient: bool = False) -> None:
        """A patient follower waits for the topic to exist."""
        self.signals = SignalBoard()
        self.reader = OutputReader(kafka, topic, "beginning", patient=patient)
        self.messages = 0
        self._new: list[Signal] = []

    async def follow(self) -> AsyncGenerator[list[Signal], None]:
        """Yields the messages that it has read, if any, several times a second and for ever.

        To leave early, use `contextlib.aclosing`, which closes the connections.
        """
        async with aclosing(self.reader.read(self._fold, self.signals.forget)) as turns:
            async for _ in turns:
                new, self._new = self._new, []
                yield new

    async def catch_up(self) -> SignalBoard:
        """Read to what is now the end of the topic. Call it on a new follower."""
        await self.reader.catch_up(self.follow())
        return self.signals

    def _fold(self, partition: int, record: KafkaRecord) -> None:
        self._new.append(self.signals.fold(record.value or b"", seconds_of(record), partition))
        self.messages += 1
