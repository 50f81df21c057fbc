"""Folds signal messages into those that fire now, and those that were resolved last."""

import bisect
import heapq
import time
from collections import Counter
from operator import attrgetter
from typing import NamedTuple

from stream_miner.events import signals
from stream_miner.events.signals import Signal

MOST_RESOLVED = 100
MOST_FIRING_BYTES = 20_000_000  # of their messages: about 7,000 signals

_BY_TIME = attrgetter("published")


class PublishedSignal(NamedTuple):
    signal: Signal
    published: float  # seconds since the epoch


class _Kept(NamedTuple):
    """A message takes less memory than the objects that it decodes to."""

    published: float
    key: str
    partition: int
    text: bytes


class SignalBoard:
    """Give it the values of the signals topic, in order and from its beginning.

    Not for use by two threads at once.
    """

    def __init__(self) -> None:
        self._given_up: Counter[int] = Counter()  # by partition: firing signals that did not fit
        self._firing: dict[tuple[str, str], _Kept] = {}  # by key and id, in order of arrival
        self._firing_bytes = 0
        self._resolved: list[_Kept] = []  # oldest first

    def fold(self, text: bytes, published: float | None = None, partition: int = 0) -> Signal:
        """Take one message. Raises InputError for anything that is not a signal.

        `published` is its record's timestamp in seconds, and defaults to now.
        """
        signal = signals.decode(text)
        kept = _Kept(published or time.time(), signal.key, partition, text)
        was_firing = self._remove((signal.key, signal.id))
        if signal.state == "firing":
            self._firing[signal.key, signal.id] = kept
            self._firing_bytes += len(text)
            while self._firing_bytes > MOST_FIRING_BYTES:
                name, oldest = next(iter(self._firing.items()))
                self._remove(name)
                self._given_up[oldest.partition] += 1
        else:
            if self._given_up[partition] and not was_firing:
                self._given_up[partition] -= 1
            bisect.insort(self._resolved, kept, key=_BY_TIME)  # partitions are read in any order
            del self._resolved[:-MOST_RESOLVED]
        return signal

    def forget(self, partition: int) -> None:
        """Give up a partition's signals, after missing messages that may have resolved them."""
        for name in [name for name, kept in self._firing.items() if kept.partition == partition]:
            self._remove(name)
        del self._given_up[partition]
        self._resolved = [kept for kept in self._resolved if kept.partition != partition]

    def firing_count(self, key: str | None = None) -> int:
        """Of one key, or of all."""
        if key is None:
            return len(self._firing) + self._given_up.total()
        return sum(kept.key == key for kept in self._firing.values())

    def firing(self, key: str | None = None, *, limit: int = 20) -> list[PublishedSignal]:
        """The newest first, each as it was when it fired."""
        return _newest(list(self._firing.values()), key, limit)

    def resolved(self, key: str | None = None, *, limit: int = 20) -> list[PublishedSignal]:
        """The newest first, from among the last hundred of all keys."""
        return _newest(self._resolved, key, limit)

    def _remove(self, name: tuple[str, str]) -> bool:
        if kept := self._firing.pop(name, None):
            self._firing_bytes -= len(kept.text)
        return kept is not None


def _newest(kept: list[_Kept], key: str | None, limit: int) -> list[PublishedSignal]:
    wanted = (each for each in reversed(kept) if key in (None, each.key))
    newest = heapq.nlargest(limit, wanted, key=_BY_TIME)
    return [PublishedSignal(signals.decode(each.text), each.published) for each in newest]
