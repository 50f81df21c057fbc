"""Pauses an input partition while the schema registry cannot give a schema that it needs."""

import logging
import time
from collections.abc import Callable
from typing import Any

from stream_miner.decoding.decoder import DecoderUnavailableError
from stream_miner.kafka.runtime.backlog import Slice
from stream_miner.kafka.runtime.stage import Cut
from stream_miner.worker.route_stage import RouteStage

_REMINDER_SECONDS = 60.0

log = logging.getLogger(__name__)


class SchemaWaits:
    """The partitions that wait for the registry. Kept by the worker, to outlast their restores."""

    def __init__(self) -> None:
        self.troubles: dict[int, Callable[[], str | None]] = {}
        self._told_at: float | None = None

    def trouble(self, partition: int) -> str | None:
        if partition not in self.troubles:
            return None
        trouble, now = self.troubles[partition](), time.monotonic()
        if not trouble:
            del self.troubles[partition]
            if self._told_at is not None:
                log.info("the schema registry has answered, so the input is read again")
            self._told_at = None
        elif self._told_at is None or now - self._told_at > _REMINDER_SECONDS:
            log.warning("the input waits, and nothing is lost: %s", trouble)
            self._told_at = now
        return trouble


class SchemaWaitingStage(RouteStage):
    """The batch that meets an outage is dropped, and its partition restored once.

    The partition then takes no input, and asks at each tick whether the outage is over.
    """

    def __init__(self, waits: SchemaWaits, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._waits = waits

    def accepting(self) -> bool:
        if trouble := self._waits.trouble(self._partition):
            self._metrics.health.wait_for(self, f"{self._name} waits: {trouble}")
            return False
        self._metrics.health.done(self)
        return super().accepting()

    async def cut(self, taken: Slice, closing: bool) -> Cut:
        try:
            return await super().cut(taken, closing)
        except DecoderUnavailableError as error:
            self._waits.troubles[self._partition] = error.trouble
            raise

    def close(self) -> None:
        self._metrics.health.done(self)
        super().close()
