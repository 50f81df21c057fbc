"""How far a reader has come in each partition of one topic."""

import time
from datetime import timedelta

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.starting_offsets import starting_offsets


class ReadPositions:
    """Kept apart from the consumer, so that a new one goes on where the last one failed."""

    def __init__(self, start: str | timedelta) -> None:
        self.offsets: dict[TopicPartition, int] = {}
        self.lag = 0
        self.current_at = 0.0  # everything that was written before this time has been read
        self._start = start
        self._first_ends: dict[TopicPartition, int] = {}  # ends at assignment, until reached
        # Where the partitions ended at `_next_at`. Once all are reached, that is `current_at`.
        self._next_ends: dict[TopicPartition, int] = {}
        self._next_at = 0.0

    @property
    def caught_up(self) -> bool:
        """Whether all has been read that the topic held when the consumer was assigned."""
        return bool(self.offsets) and not self._first_ends

    async def assign(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        """A partition that was added since the start is read from its beginning."""
        consumer.assign(partitions)
        starts = await consumer.beginning_offsets(partitions)
        if not self.offsets:
            starts |= await starting_offsets(consumer, partitions, self._start)
        asked_at = time.time()
        self._first_ends = await high_watermarks(consumer, partitions)
        self._next_ends, self._next_at = self._first_ends, asked_at
        self.offsets = starts | self.offsets
        for partition, offset in self.offsets.items():
            consumer.seek(partition, offset)

    async def restart(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        """Go to the first record that each of these partitions still has."""
        for partition, first in (await consumer.beginning_offsets(partitions)).items():
            consumer.seek(partition, first)
            self.offsets[partition] = first

    async def advance(self, consumer: AIOKafkaConsumer) -> None:
        """Ask the consumer, since transaction markers move a position and yield no record."""
        self.offsets = {each: await consumer.position(each) for each in self.offsets}
        self._first_ends = {
            each: end for each, end in self._first_ends.items() if self.offsets[each] < end
        }
        self.lag = sum(
            max(0, (consumer.highwater(each) or self._first_ends.get(each, 0)) - offset)
            for each, offset in self.offsets.items()
        )
        if all(self.offsets[each] >= end for each, end in self._next_ends.items()):
            self.current_at = max(self.current_at, self._next_at)
            self._note_ends(consumer)

    def _note_ends(self, consumer: AIOKafkaConsumer) -> None:
        """Take the ends from the last fetches, and the time of the oldest of those fetches."""
        self._next_ends = {each: consumer.last_stable_offset(each) or 0 for each in self.offsets}
        self._next_at = min(consumer.last_poll_timestamp(each) or 0 for each in self.offsets) / 1000
