"""Notices when one of the app's topics is deleted, or made again, under a running worker."""

import logging
import time
from collections.abc import Callable

from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.errors import MinerError
from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin
from stream_miner.worker.chores import Rounds
from stream_miner.worker.context import Context

# Whoever deleted a topic has this long to make it again, perhaps with another configuration.
GRACE_SECONDS = 10.0

log = logging.getLogger(__name__)


class TopicWatch:
    def __init__(self, context: Context, input_replaced: Callable[[], None]) -> None:
        self._app, self._metrics, self._poller = context.app, context.metrics, context.poller
        self._input_replaced = input_replaced
        kafka = self._app.kafka
        self._state = (kafka.routed, kafka.snapshots, kafka.progress)
        self._ids: dict[str, str] = {}
        self._missing_since: dict[str, float] = {}

    @property
    def _outputs(self) -> tuple[str, ...]:
        return (*self._app.config.output_ids, self._app.kafka.dead_letters)

    async def watch(self) -> Rounds:
        async with running(start_admin(self._app.kafka)) as admin:
            while True:
                names = {self._app.config.input, *self._outputs, *self._state}
                found = await topics.topic_ids(admin, names)
                self._note_missing(names, found)
                await self._recover(admin, found)
                self._ids.update(found)
                yield

    def _note_missing(self, names: set[str], found: dict[str, str]) -> None:
        health = self._metrics.health
        for name in self._missing_since.keys() - names:  # an output that has been switched off
            del self._missing_since[name]
            health.done(name)
        for name in sorted(names):
            if name not in found and name not in self._missing_since:
                self._missing_since[name] = time.monotonic()
                health.wait_for(name, f"the topic {name} has been deleted")
                plan = "it will be made again" if name in self._outputs else "waiting for it"
                log.warning("the topic %s has been deleted: %s", name, plan)
            elif name in found and name in self._missing_since:
                del self._missing_since[name]
                health.done(name)
                log.info("the topic %s exists again", name)
        self._metrics.missing_topics.set(len(self._missing_since))

    async def _recover(self, admin: AIOKafkaAdminClient, found: dict[str, str]) -> None:
        config, overdue = self._app.config, time.monotonic() - GRACE_SECONDS
        replaced = {name for name in found if self._ids.get(name, found[name]) != found[name]}
        lost = replaced | {name for name, since in self._missing_since.items() if since < overdue}
        for name in lost.intersection(self._state):
            raise MinerError(
                f"the topic {name}, which holds the app's state, has been deleted. "
                "Restore it, or start again with `stream-miner reset`"
            )
        is_new = any(found.get(name, known) != known for name, known in config.output_ids.items())
        if is_new or lost.intersection(self._outputs):
            await self._app.ensure_outputs(admin)
        if config.input in replaced:
            await self._poller.poll()  # so that the merge waits no longer for the old topic
            self._input_replaced()
