"""Keeps a routed partition's record of its largest and limited keys, which `status` reads."""

import time

from stream_miner.events.key_ranking import combine, summarise
from stream_miner.events.progress import KeySummary
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.worker.checkpoints import Checkpoints
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.miner import Miner

# A summary visits every key, so the pause between two grows with their number.
_PAUSE_SECONDS = 2.0
_PAUSE_FOR_EACH_KEY = 1e-4


class KeySummaries:
    """Its methods read the miner, so call them only while the mine agent is not using that."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._stored: KeySummary | None = None
        self._newest: KeySummary | None = None
        self._stale, self._pause_ends = True, 0.0

    async def restore(self) -> None:
        self._stored = self._newest = await self._checkpoints.read(KeySummary)

    def due(self, miner: Miner, closing: bool) -> bool:
        # A partition that has never had a basket is left without any record.
        if miner.position:
            self._refresh(miner, at_once=closing)
        return self._newest != self._stored

    def write(self, writes: Writes, miner: Miner, mined: Mined) -> None:
        """Add the summary to a commit, if it has changed."""
        self._stale |= bool(mined.published or mined.taken or mined.stored)
        self._refresh(miner, at_once=mined.forgotten > 0)
        if self._newest is not None and self._newest != self._stored:
            self._checkpoints.write(writes, self._newest, miner.position)
            self._stored = self._newest

    def _refresh(self, miner: Miner, at_once: bool) -> None:
        if self._stale and (at_once or time.monotonic() >= self._pause_ends):
            statuses = (windows.status() for windows in {miner.windows, *miner.retired.values()})
            self._newest = combine(
                [summarise(s.keys, s.size, s.total, s.limited) for s in statuses]
            )
            pause = _PAUSE_SECONDS + _PAUSE_FOR_EACH_KEY * len(miner.schedule)
            self._stale, self._pause_ends = False, time.monotonic() + pause
