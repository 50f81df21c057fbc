"""Keeps to a broker's quotas, and reports them. aiokafka ignores a reply's throttle time.

The broker pauses only the connection that it replied on. Without this, the pool would evade the
quota by using another.
"""

import asyncio
import logging
import time

_RECENT_SECONDS = 30.0
_REMINDER_SECONDS = 300.0
_NOTICEABLE_SECONDS = 0.1

log = logging.getLogger(__name__)


class Throttles:
    """Each broker has its own quotas: for bytes produced, bytes fetched and time on requests."""

    def __init__(self) -> None:
        self._ends: dict[tuple[str, type], float] = {}  # by address and kind of request
        self._latest = ""
        self._recent_until = self._quiet_until = 0.0

    def note(self, address: str, kind: type, seconds: float) -> None:
        now = time.monotonic()
        self._ends[address, kind] = max(now + seconds, self._ends.get((address, kind), 0))
        if seconds < _NOTICEABLE_SECONDS:
            return
        name = kind.__name__.removesuffix("Request")
        self._latest = f"a quota of Kafka at {address!r} delays {name} requests by {seconds:.1f} s"
        self._recent_until = max(self._recent_until, now + seconds + _RECENT_SECONDS)
        if now >= self._quiet_until:
            self._quiet_until = now + _REMINDER_SECONDS
            log.warning("%s, so restores and commits take longer", self._latest)

    async def wait(self, kind: type, address: str | None = None) -> None:
        """Until the broker at this address, or else every broker, takes such requests again."""
        if self._ends:
            now = time.monotonic()
            self._ends = {key: end for key, end in self._ends.items() if end > now}
            ends = [
                end
                for (its_address, its_kind), end in self._ends.items()
                if its_kind is kind and address in (None, its_address)
            ]
            await asyncio.sleep(max(ends, default=now) - now)

    def recent(self) -> str | None:
        """The quota that has slowed this process lately, as a cause for a message."""
        return self._latest if time.monotonic() < self._recent_until else None
