"""How far a reader has come in each partition of one topic."""

from datetime import timedelta

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_miner.kafka.reading import high_watermarks
from stream_miner.kafka.starting_offsets import starting_offsets


class ReadPositions:
    """They outlive a consumer, so that a new one goes on where the last one failed."""

    def __init__(self, start: str | timedelta) -> None:
        self.offsets: dict[TopicPartition, int] = {}
        self.lag = 0
        self._start = start
        self._first_ends: dict[TopicPartition, int] = {}  # those not reached yet

    @property
    def caught_up(self) -> bool:
        return bool(self.offsets) and not self._first_ends

    async def assign(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        """A partition that was added since the start is read from its beginning."""
        consumer.assign(partitions)
        starts = await consumer.beginning_offsets(partitions)
        if not self.offsets:
            starts |= await starting_offsets(consumer, partitions, self._start)
            self._first_ends = await high_watermarks(consumer, partitions)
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
