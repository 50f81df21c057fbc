"""The newest checkpoint of each input partition, whichever worker routes it."""

import asyncio
from collections.abc import Callable, Iterable

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_miner.events import progress
from stream_miner.events.parts import Joiner, Stored
from stream_miner.events.progress import RouteProgress
from stream_miner.kafka.clients import running, start_consumer
from stream_miner.worker.chores import Rounds
from stream_miner.worker.deployment import Deployment

_NAME = "route/"
_FETCH_PAUSE_SECONDS = 0.02  # a fetch for each commit would cost more than the commits do
_IDLE_SECONDS = 0.2


class RouteCheckpoints:
    def __init__(self) -> None:
        self.newest: dict[int, RouteProgress] = {}
        self._waiting: set[Callable[[], None]] = set()

    def note(self, partition: int, checkpoint: RouteProgress) -> None:
        """Call only with what has been committed."""
        known = self.newest.get(partition)
        if known is None or checkpoint.sequence >= known.sequence:
            self.newest[partition] = checkpoint
            waiting, self._waiting = self._waiting, set()
            for wake in waiting:
                wake()

    def wake_at_next(self, wake: Callable[[], None]) -> None:
        self._waiting.add(wake)

    async def follow(self, app: Deployment, is_shared: Callable[[], bool]) -> Rounds:
        """Read the progress topic, for as long as other workers route some of the input."""
        while not is_shared():
            yield
            await asyncio.sleep(_IDLE_SECONDS)
        numbers = range(app.config.progress_partitions)
        partitions = [TopicPartition(app.kafka.progress, number) for number in numbers]
        joiner, unnoted = Joiner(), {where: set[str]() for where in partitions}
        async with running(start_consumer(app.kafka)) as consumer:
            consumer.assign(partitions)
            while is_shared():
                for where, fetched in (await consumer.getmany(timeout_ms=200)).items():
                    unnoted[where].update(map(joiner.add, _of_routers(fetched.records)))
                for where, names in unnoted.items():
                    # Use only the newest checkpoints. A merge time can fall, so an old one may be
                    # too high.
                    if names and await _is_at_end(consumer, where):
                        self._note_stored(joiner, names)
                        names.clear()
                yield
                await asyncio.sleep(_FETCH_PAUSE_SECONDS)

    def _note_stored(self, joiner: Joiner, names: Iterable[str]) -> None:
        for name in names:
            if value := joiner.whole(name):
                self.note(int(name.removeprefix(_NAME)), progress.decode(value, RouteProgress))


def _of_routers(records: Iterable[Stored]) -> list[Stored]:
    marker = f":{_NAME}".encode()
    return [record for record in records if marker in (record.key or b"")]


async def _is_at_end(consumer: AIOKafkaConsumer, where: TopicPartition) -> bool:
    return bool(await consumer.position(where) >= (consumer.last_stable_offset(where) or 0))
