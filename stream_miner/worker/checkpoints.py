"""Reads and writes named records in one partition of the progress topic."""

from aiokafka import TopicPartition

from stream_miner.errors import MinerError
from stream_miner.events import parts, progress
from stream_miner.events.progress import R
from stream_miner.kafka.reading import read_compacted
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.settings.kafka import KafkaSettings


class Checkpoints:
    """One record called `name`, and its pages, which are called `name/N`."""

    def __init__(self, kafka: KafkaSettings, name: str, partition: int, max_bytes: int) -> None:
        self._kafka, self._name, self._partition = kafka, name, partition
        self._max_bytes = max_bytes
        self._values: dict[str, bytes] = {}
        self._parts: dict[str, int] = {}

    async def read(self, kind: type[R]) -> R | None:
        topic = self._kafka.progress
        stored = await read_compacted(self._kafka, TopicPartition(topic, self._partition))
        self._values, self._parts = {}, {}
        for name in stored.names():
            if name == self._name or name.startswith(f"{self._name}/"):
                if (value := stored.whole(name)) is None:
                    raise MinerError(f"the record {name} in {topic} is not whole")
                self._values[name], self._parts[name] = value, stored.parts(name)
        value = self._values.pop(self._name, None)
        return None if value is None else progress.decode(value, kind)

    def pages(self, kind: type[R]) -> dict[int, R]:
        """The pages that `read` found, by number. They are handed over, so call this only once."""
        found, self._values = self._values.items(), {}
        return {int(name.rpartition("/")[2]): progress.decode(value, kind) for name, value in found}

    def write(self, writes: Writes, record: R, position: int, page: int | None = None) -> None:
        name = self._name if page is None else f"{self._name}/{page}"
        value, previous = progress.encode(record), self._parts.get(name, 0)
        records, self._parts[name] = parts.replace(name, value, position, self._max_bytes, previous)
        add(writes, self._kafka.progress, self._partition, records)

    def delete(self, writes: Writes, page: int) -> None:
        name = f"{self._name}/{page}"
        tombstones = parts.tombstones(name, self._parts.pop(name, 0))
        add(writes, self._kafka.progress, self._partition, tombstones)
