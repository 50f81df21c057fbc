"""Asks Kafka before each commit where the input ends, and whether the topics are the same."""

import asyncio
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin, start_consumer
from stream_miner.kafka.reading import high_watermarks
from stream_miner.worker.chores import Rounds
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.watermarks import InputEnds

_REPLY_SECONDS = 10.0
_PAUSE_FOR_EACH_PARTITION = 1e-4  # seconds: a few times what it takes to parse


class Poll(NamedTuple):
    ends: InputEnds
    output_ids: dict[str, str]  # of those that exist


class TopicPoller:
    """All partitions commit at the same tick, so one poll serves many."""

    def __init__(self, app: Deployment) -> None:
        self.latest = Poll(InputEnds(None, ()), {})
        self._app = app
        self._waiting: list[asyncio.Future[Poll]] = []
        self._wanted = asyncio.Event()

    async def poll(self) -> Poll:
        """Ask Kafka, with requests that are sent after this call. It waits through an outage."""
        self._waiting.append(asyncio.get_running_loop().create_future())
        self._wanted.set()
        return await self._waiting[-1]

    async def serve(self) -> Rounds:
        kafka = self._app.kafka
        async with running(start_admin(kafka)) as admin, running(start_consumer(kafka)) as consumer:
            while True:
                await self._wanted.wait()
                served = len(self._waiting)
                async with asyncio.timeout(_REPLY_SECONDS):
                    self.latest = await self._ask(admin, consumer)
                for reply in self._waiting[:served]:
                    if not reply.done():
                        reply.set_result(self.latest)
                del self._waiting[:served]
                if not self._waiting:
                    self._wanted.clear()
                yield
                await asyncio.sleep(_PAUSE_FOR_EACH_PARTITION * len(self.latest.ends.offsets))

    async def _ask(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer) -> Poll:
        config = self._app.config
        described = await topics.describe_existing(admin, [config.input, *config.output_ids])
        found = described.pop(config.input, None)
        output_ids = {name: each.id for name, each in described.items()}
        if found is None:
            return Poll(InputEnds(None, ()), output_ids)
        topic_id, count = found
        partitions = [TopicPartition(config.input, number) for number in range(count)]
        ends = await high_watermarks(consumer, partitions)
        return Poll(InputEnds(topic_id, [ends[where] for where in partitions]), output_ids)
