"""The mine agent's work on one routed partition: from baskets to messages and snapshots."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from itertools import chain, filterfalse, islice

from stream_miner.events.progress import MineProgress, Revision
from stream_miner.settings.worker import WorkerSettings
from stream_miner.window.windows import Windows
from stream_miner.worker.mine import resets, stepping
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.forgetting import forget
from stream_miner.worker.mine.intake import take_in
from stream_miner.worker.mine.lanes import Lanes
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.slow_keys import SlowKeys
from stream_miner.worker.mine.state import PartitionState
from stream_miner.worker.mine.storing import store, store_some
from stream_miner.worker.mine.time_limits import KEYS_A_CALL


class Miner(PartitionState):
    """Decides what each commit of a routed partition holds. One thread uses it at a time.

    Every key gets a snapshot in the transaction in which it first appears. So a restore can skip a
    key that is in the log but has no snapshot: it was refused or dropped.
    """

    def __init__(
        self,
        revision: Revision,
        settings: WorkerSettings,
        max_bytes: int,
        background: Executor | None = None,
        wake: Callable[[], None] = lambda: None,
        with_rows: bool = False,
    ) -> None:
        """Slow keys are mined in `background`, and `wake` is called as each job there ends."""
        super().__init__(revision, settings, max_bytes, with_rows)
        self.slow = SlowKeys(self, Lanes(background, wake) if background else None)
        self.behind: dict[str, int] = {}  # keys with steps to come, and the seq published
        self.accepting, self.has_work = True, False

    def revise(self, revision: Revision) -> None:
        """Move to later settings. Each key keeps its old ones until its turn to switch."""
        if revision.number > self.revision.number:
            for key in list(self.slow.running):
                self.slow.recall(key)
            self.retired |= dict.fromkeys(self.windows.status().keys, self.windows)
            self.revision = revision
            self.windows = Windows(revision.window, self.settings.max_keys)
            self.plan(self.behind)
            # Hold input for one commit, which is enough for most keys to switch.
            self.accepting = self.accepting and not self.retired

    def plan(self, active: Iterable[str]) -> None:
        """Note which keys have steps to come, and so what the next commit has to do.

        `active` holds all keys that may have some.
        """
        self.behind = {}
        for windows, keys in self.by_windows(active).items():
            self.behind |= windows.behind(keys)
        self.behind |= self.slow.ahead
        ready = self._ready(self.behind, time.time())
        self.has_work = bool(
            ready or self.retired or self._free(self.unmined) or self.slow.finished()
        )
        self.input_waits = self.input_waits and bool(self.retired)
        self.accepting = not (ready or self.input_waits or self.slow.needs_backpressure())

    def due(self, closing: bool) -> bool:
        """Whether there is something to commit even without input."""
        now = time.time()
        self._flush_log()
        if closing:
            return bool(self._to_snapshot(now, closing))
        return bool(
            self.slow.finished()
            or self.audits.finished()
            or self._ready(self.behind, now)
            or self._to_snapshot(now, closing)
            or self._to_restate(now)
            or self._to_drop()
        )

    def mine(
        self,
        arrivals: Sequence[Arrivals],
        position: int,
        closing: bool = False,
        to_forget: Iterable[str] = (),
    ) -> Mined:
        """Forget keys, take the arrivals, and do as much as one Kafka transaction has room for."""
        assert self.accepting or not arrivals
        mined, now = Mined(), time.time()
        for key in to_forget:
            forget(self, self.slow, key, mined, now)
        self.position = position
        active, new_keys = list(self.behind), []
        for each in arrivals:
            self.release = max(self.release, each.release)
            taken = take_in(self, each, mined, now)
            active += taken.keys
            new_keys += taken.new_keys

        to_store = []
        if not closing:
            to_store = self.slow.collect(mined, now) + self._storable(self.audits.collect())
            active += self._switch(active, mined, now)
            self._step(active, mined, now)
            if not self.windows.settings.slide:
                self.sent_whole(new_keys, now)  # their one message so far is the whole table
            resets.restate(self, self.slow, self._to_restate(now), mined, now)
        store(self, dict.fromkeys(new_keys + to_store), mined, now)
        if not closing and (expired := self._to_drop()):
            mined.expired += resets.drop(self, self.slow, expired, mined)
        store_some(self, self._to_snapshot(now, closing), mined, now)
        self.signals.collect(mined)
        self.plan(active)
        self._flush_log()
        return mined

    def progress(self) -> MineProgress:
        return MineProgress(
            position=self.position,
            floor=self.schedule.floor(self.position),
            keys=len(self.schedule),
            behind=self.behind,
            clock=self.clock,
            revision=self.revision,
        )

    def _switch(self, active: list[str], mined: Mined, now: float) -> list[str]:
        """Switch some retired keys, first those that have baskets waiting, and return them."""
        if not self.retired:
            return []
        urgent = (key for key in active if key in self.retired)
        keys = dict.fromkeys(islice(chain(urgent, self.retired), KEYS_A_CALL))
        switched = []
        for key in mined.within_upkeep_budget(keys):
            resets.switch(self, self.slow, key, mined, now)
            switched.append(key)
        store(self, switched, mined, now)
        return switched

    def _step(self, active: list[str], mined: Mined, now: float) -> None:
        ready = self._ready(self.windows.behind(active), now)
        if needing_reset := self.needing_reset(ready):
            resets.restate(self, self.slow, list(needing_reset), mined, now)
            needing_reset = self.needing_reset(ready)
            ready = [key for key in ready if key not in needing_reset]
        slow = self.slow
        stepping.step(self, slow, list(filterfalse(slow.keys.__contains__, ready)), mined, now)
        if slow_keys := list(filter(slow.keys.__contains__, ready)):
            due = set(self._to_restate(now))
            for key in mined.within_upkeep_budget(slow_keys):
                slow.start(key, restate=key in due)

    def _ready(self, behind: Iterable[str], now: float) -> list[str]:
        """Those of the keys whose next step may begin."""
        keys = self._free(behind)
        paced = stepping.held_by_pace(self, keys, now) if keys else ()
        return [key for key in keys if key not in paced] if paced else keys

    def _free(self, keys: Iterable[str]) -> list[str]:
        """Those of the keys that neither run in the background nor have yet to switch."""
        running, retired = self.slow.running, self.retired
        if not (running or retired):
            return list(keys)
        return [key for key in keys if key not in running and key not in retired]

    def _storable(self, keys: Iterable[str]) -> list[str]:
        """Leaves out keys whose background copy is ahead: their own window is out of date."""
        return [key for key in keys if key in self.windows and key not in self.slow.ahead]

    def _to_snapshot(self, now: float, closing: bool) -> list[str]:
        return self._storable(self.schedule.to_snapshot(now, closing))

    def _to_restate(self, now: float) -> list[str]:
        due = self.schedule.to_restate(now, self.restate_before)
        return self._free(dict.fromkeys(chain(self.unmined, due)))

    def _to_drop(self) -> list[str]:
        """The keys that have expired, apart from any that still have steps to take."""
        idle = self._free(self.schedule.to_drop(self.settled, self.ttl))
        behind = self.windows.behind(idle) if idle else ()
        return [key for key in idle if key not in behind]

    def _flush_log(self) -> None:
        self.notices.flush()
        self.slow.log.flush()
