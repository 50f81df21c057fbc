"""Says in the log and in a gauge when the mapping can give no useful output.

Events are judged a period at a time. A mistake is withdrawn as soon as enough events refute it.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Words
from stream_miner.mapping import mistakes
from stream_miner.mapping.mistakes import ENOUGH, Counts
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.route.novelty import Novelty

# Many real keys look like unique ids until they come round again, so a period is long: it ends
# after this many events, after this long, or when the input falls quiet.
_PERIOD_EVENTS = 250_000
_PERIOD_SECONDS = 300.0
_QUIET_SECONDS = 15.0
_FEWEST_EVENTS = 100  # in a period
_FIRST_LOOK_SECONDS = 10.0  # mistakes that a few events prove are named this soon after a start
_NEARLY_ALL = 0.9
_EVENTS_A_BASKET = 100  # a key with more events than this in one batch is hardly one basket's

_TESTS = {
    "empty_baskets": mistakes.empty_baskets,
    "single_items": mistakes.single_items,
    "unique_keys": mistakes.unique_keys,
    "nothing_frequent": mistakes.nothing_frequent,
}

log = logging.getLogger(__name__)


class Evidence(NamedTuple):
    """What one batch shows. It is gathered in the agent's thread, to spare the event loop."""

    counts: Counts
    key_hashes: Words
    item_hashes: Words
    basket_hashes: Words | None  # of the --basket values, where keys are many enough to matter
    withdrawals: int

    @staticmethod
    def of(rows: Baskets) -> "Evidence":
        baskets, labels = rows, rows.labels
        if labels is not None and labels["withdraws"].any():
            baskets = rows.take(np.flatnonzero(~labels["withdraws"]))
        key_hashes = baskets.keys.hashes()
        item_hashes, basket_hashes = key_hashes[:0], None
        if 2 * baskets.names.size > len(baskets.items):  # or items recur within the batch itself
            used = np.bincount(baskets.items, minlength=baskets.names.size) > 0
            item_hashes = baskets.names.hashes()[used]
        counts = Counts.of(baskets, 0, 0)
        if baskets.labels is not None:
            counts += Counts(grouped=len(baskets))
            values = baskets.labels["basket_low"]
            if values.any() and _EVENTS_A_BASKET * baskets.keys.size > len(baskets):
                basket_hashes = np.unique(values ^ key_hashes[baskets.key_numbers])
        return Evidence(counts, key_hashes, item_hashes, basket_hashes, len(rows) - len(baskets))


class MappingWatch:
    """Watches all the input partitions of one worker, from the event loop."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._keys, self._items, self._baskets = Novelty(), Novelty(), Novelty()
        self._named: set[str] = set()
        self._resting_until: dict[str, float] = {}  # so that a borderline case cannot fill the log
        self._counts, self._events = Counts(), 0  # of this period
        self._began = self._latest = 0.0  # when its first and its latest events came
        self._is_first_period = True
        self._filtered = self._kept = 0  # events, up to the latest that --where kept
        self._filtered_since = 0
        self._timer: asyncio.TimerHandle | None = None

    def observe(
        self, evidence: Evidence | None, filtered: int, skipped: int, metrics: WorkerMetrics
    ) -> None:
        counts = Counts()
        if evidence:
            new_keys = self._keys.count_new(evidence.key_hashes)
            new_items = self._items.count_new(evidence.item_hashes)
            counts = evidence.counts + Counts(new_keys=new_keys, new_items=new_items)
            if evidence.basket_hashes is not None:
                begun = self._baskets.count_new(evidence.basket_hashes)
                counts += Counts(continuing=counts.baskets - begun)
        self._filtered_since += filtered
        if counts.baskets or skipped:
            self._kept += counts.baskets + skipped
            self._filtered += self._filtered_since
            self._filtered_since = 0
        if counts.baskets or filtered:
            self._latest = self._clock()
            self._began = self._began if self._events else self._latest
            self._counts += counts
            self._events += counts.baskets + filtered
        self._review(metrics)

    def _review(self, metrics: WorkerMetrics) -> None:
        now = self._clock()
        is_over = self._events >= _PERIOD_EVENTS or (
            self._events >= _FEWEST_EVENTS
            and (now - self._began >= _PERIOD_SECONDS or now - self._latest >= _QUIET_SECONDS)
        )
        is_first_look = self._is_first_period and now - self._began >= _FIRST_LOOK_SECONDS
        for name, advice in self._findings().items():
            if now < self._resting_until.get(name, now):
                continue
            if advice is None and name in self._named:
                self._named.remove(name)
                self._resting_until[name] = now + _PERIOD_SECONDS
                metrics.mistakes[name].set(0)
                log.info("the warning %s no longer holds", name)
            elif advice and name not in self._named and self._is_sure(name, is_over, is_first_look):
                self._named.add(name)
                metrics.mistakes[name].set(1)
                log.warning("%s: %s", name, advice)
        if is_over:
            self._counts, self._events, self._is_first_period = Counts(), 0, False
        elif self._events >= ENOUGH and self._timer is None:
            with suppress(RuntimeError):  # with no event loop for a timer, the next batch is judged
                loop = asyncio.get_running_loop()
                self._timer = loop.call_later(_FIRST_LOOK_SECONDS, self._on_timer, metrics)

    def _on_timer(self, metrics: WorkerMetrics) -> None:
        """Review without a new batch, since none follows a short file that was loaded at once."""
        self._timer = None
        self._review(metrics)

    def _findings(self) -> dict[str, str | None]:
        """Advice for each mistake that the events show, and None for each that they refute."""
        findings: dict[str, str | None] = {}
        if self._counts.baskets >= (ENOUGH if self._is_first_period else _FEWEST_EVENTS):
            findings = {name: test(self._counts) for name, test in _TESTS.items()}
        # A --where that keeps one event in a thousand has long gaps, and is no mistake.
        usual_gap = 1 + self._filtered / max(1, self._kept)
        if self._filtered_since >= ENOUGH * usual_gap:
            findings["all_filtered"] = mistakes.ALL_FILTERED
        elif not self._filtered_since:
            findings["all_filtered"] = None
        return findings

    def _is_sure(self, name: str, is_over: bool, is_first_look: bool) -> bool:
        match name:
            case "unique_keys":
                return is_over and self._counts.new_keys >= _NEARLY_ALL * self._counts.begun
            case "nothing_frequent":
                return is_over
            case "all_filtered":
                is_whole_period = is_over and not self._counts.baskets
                return is_whole_period or (is_first_look and not self._kept)
        return is_over or is_first_look
