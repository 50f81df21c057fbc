"""The worker's periodic tasks. One that keeps failing says so, in the log and in a metric."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from stream_miner.kafka.runtime.transaction import fatal_error
from stream_miner.monitoring.metrics import WorkerMetrics

# A chore yields after each round of work, and so can keep its clients from one round to the next.
Rounds = AsyncGenerator[None, None]

_RETRY_SECONDS = 1.0
_FAILURES_TO_WARN = 3  # in a row: a broker's restart or a change of leader causes one or two
_REMINDER_SECONDS = 300.0

log = logging.getLogger(__name__)


class Chore:
    def __init__(
        self, name: str, seconds: float, rounds: Callable[[], Rounds], consequence: str
    ) -> None:
        """`consequence` tells the operator what follows while the chore fails."""
        self.name = name
        self._seconds, self._rounds, self._consequence = seconds, rounds, consequence
        self._failures = 0
        self._warned_at: float | None = None

    async def run(self, metrics: WorkerMetrics, end: Callable[[BaseException], None]) -> None:
        """Until cancelled, or until it has called `end` with an error that cannot heal."""
        failing = metrics.failing_chores[self.name]
        while True:
            try:
                async with aclosing(self._rounds()) as rounds:
                    async for _ in rounds:
                        self._succeeded(failing)
                        await asyncio.sleep(self._seconds)
            except Exception as error:
                if fatal := fatal_error(error):
                    return end(fatal)
                self._failed(error, failing)
                await asyncio.sleep(max(self._seconds, _RETRY_SECONDS))

    def _succeeded(self, failing: Any) -> None:
        if self._warned_at is not None:
            log.info("the %s chore works again", self.name)
            failing.set(0)
        self._failures, self._warned_at = 0, None

    def _failed(self, error: Exception, failing: Any) -> None:
        self._failures += 1
        now = time.monotonic()
        reminder_due = self._warned_at is None or now - self._warned_at > _REMINDER_SECONDS
        if self._failures >= _FAILURES_TO_WARN and reminder_due:
            log.warning(
                "the %s chore keeps failing, so %s: %r", self.name, self._consequence, error
            )
            self._warned_at = now
            failing.set(1)
        else:
            log.debug("the %s chore will be tried again, after %r", self.name, error)
