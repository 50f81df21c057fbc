"""Keeps the evidence when a table that is mined afresh differs from the one that was published.

The reset that follows corrects the table and its digest, which would hide the fault from the audit.
"""

import logging
from concurrent.futures import Future

import msgspec

from stream_miner.events.snapshots import FailedAudit
from stream_miner.window.changes import Changes
from stream_miner.worker.mine.key_copy import KeyCopy
from stream_miner.worker.mine.lanes import Lanes, seconds_in

_LANE = 4  # about two minutes

log = logging.getLogger(__name__)


class Audits:
    def __init__(self) -> None:
        self.failed: dict[str, FailedAudit] = {}  # a key's first, until the next revision
        self._running: dict[Future[Changes], KeyCopy] = {}

    def compare(self, listing: Changes) -> None:
        """Record and log each table that a listing found to differ from the published one."""
        for mismatch in listing.mismatches:
            key, evidence = mismatch.key, msgspec.convert(mismatch._asdict(), FailedAudit)
            self.failed.setdefault(key, evidence)
            log.error(
                "the table of %r was wrong at seq %d: it had %d itemsets and the digest %016x, "
                "where its window gives %d and %016x. A reset mends it. Please report this",
                key,
                evidence.seq,
                evidence.published_total,
                evidence.published_digest,
                evidence.mined_total,
                evidence.mined_digest,
            )

    def clear(self, key: str) -> None:
        if self.failed.pop(key, None):
            log.info("the new revision clears the failed audit of %r", key)

    def start(self, copy: KeyCopy, lanes: Lanes) -> None:
        """Compare a slow key's old table in the background. Its reset does not wait for that."""
        self._running[lanes.submit(_LANE, copy.list_table)] = copy

    def finished(self) -> list[Future[Changes]]:
        return [future for future in self._running if future.done()]

    def collect(self) -> list[str]:
        """Returns the keys that have failed."""
        keys = []
        for future in self.finished():
            key, listing = self._running.pop(future).key, future.result()
            if listing.unfinished:
                log.warning(
                    "the table that %r had before this revision was not audited: "
                    "its search takes over %d s",
                    key,
                    seconds_in(_LANE),
                )
            self.compare(listing)
            keys += [key] if key in self.failed else []
        return keys

    def abandon(self) -> None:
        running, self._running = self._running, {}
        for future, copy in list(running.items()):
            future.cancel()
            copy.cancel()
