"""One routed partition's miner, with lists in place of the topics."""

import json
from concurrent.futures import Executor, Future, wait
from dataclasses import replace

import numpy as np

from stream_miner.decoding.records import Event
from stream_miner.events import segments, snapshots
from stream_miner.events.progress import BEFORE_ALL, Revision, RouteProgress
from stream_miner.events.stored_settings import encode_settings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.mine import key_copy, mined, restoring, stepping
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.stored_snapshots import StoredSnapshots
from stream_miner.worker.route.partition import EventBatch, PartitionRouter
from stream_miner.worker.route.router import Router
from tests.worker.support import decoded, folded

BYTES = 1000
EPOCH = 1_600_000_000  # in seconds. The tests' times count from it


def micros(second):
    return (EPOCH + second) * 10**6


def limit_transactions(monkeypatch, changes):
    for module in (mined, stepping, key_copy):
        monkeypatch.setattr(module, "MAX_CHANGES", changes)


def disturb(partition, rng):
    for _ in range(rng.randrange(3)):
        partition.commit(closing=rng.random() < 0.2)
        if rng.random() < 0.3:
            partition.restart()
        if rng.random() < 0.3:
            partition.miner.slow.add("a")
        if rng.random() < 0.3:
            partition.background.work()


class Held(Executor):
    """A background that works only when it is told to."""

    def __init__(self):
        self.jobs = []

    def submit(self, function, *arguments):
        self.jobs.append((Future(), function, arguments))
        return self.jobs[-1][0]

    def work(self):
        while self.jobs:
            future, function, arguments = self.jobs.pop()
            if not future.cancelled():
                future.set_result(function(*arguments))


class Partition:
    def __init__(self, limits=None, background=None, with_rows=False, max_bytes=BYTES, **window):
        """`settings` replaces the window's keywords."""
        self.limits = WorkerSettings(**limits or {})
        settings = window.pop("settings", None) or WindowSettings(min_count=2, **window)
        self.revision = Revision(0, encode_settings(settings))
        self.router = Router(MappingSettings(), 10**7, 1)
        self.log, self.snapshots, self.messages, self.dead_letters = [], [], [], []
        self.background = background or Held()
        self.second = 10_000  # the route agent's clock
        self.signals, self.signal_states, self._signal_settings = [], {}, None
        self._with_rows, self._max_bytes = with_rows, max_bytes
        self.miner = self._new_miner(self.revision)
        self.progress = self.miner.progress()

    def _new_miner(self, revision):
        return Miner(
            revision, self.limits, self._max_bytes, self.background, with_rows=self._with_rows
        )

    def revise(self, **window):
        settings = encode_settings(WindowSettings(**{"min_count": 2} | window))
        self.revision = Revision(self.revision.number + 1, settings)

    def look_for_signals(self, settings):
        self._signal_settings = settings
        self.miner.signals.start(settings, {})

    def route(self, events, seconds=None, released=True):
        """Without `released`, as a segment of format 1."""
        records = [
            Event(key.encode(), json.dumps(basket).encode(), 0, ()) for key, basket in events
        ]
        times = np.array([micros(second) for second in seconds or [0] * len(events)])
        self.append(replace(self.router.route([records]).baskets, times=times), released)

    def map(self, records, window=None):
        """As a route agent with these settings, which by default are the newest."""
        router = PartitionRouter(self.router, RouteProgress(0, 0), 1, 10**7)
        batch = router.route(EventBatch(0, [records], window or self.revision.window, BEFORE_ALL))
        self.append(segments.decode([write.value for _, write in batch.segments]).baskets, True)

    def append(self, baskets, released=True):
        offsets = np.full(len(baskets), len(self.log))
        routed_at = np.full(len(baskets), micros(self.second))
        self.log.append(Arrivals(baskets, offsets, routed_at, released * (len(self.log) + 1)))

    def commit(self, closing=False, to_forget=()):
        miner = self.miner
        miner.revise(self.revision)
        end = len(self.log) if miner.accepting and not closing else miner.position
        made = miner.mine(self.log[miner.position : end], end, closing, to_forget)
        self.messages += decoded(made.messages())
        self.snapshots += made.snapshots
        self.dead_letters += made.dead_letters
        self.signals += made.signals
        self.signal_states |= made.signal_states
        self.progress = miner.progress()
        return made

    def drain(self):
        self.commit()
        miner = self.miner
        while (
            miner.behind or miner.has_work or miner.slow.running or miner.position < len(self.log)
        ):
            self.background.work()
            wait([turn.future for turn in miner.slow.running.values()])
            self.commit()

    def stored(self):
        joiner = StoredSnapshots()
        joiner.written_at = micros(self.second)
        for write in self.snapshots:
            joiner.add(write)
        return joiner

    def snapshot(self, key):
        return snapshots.decode(self.stored().whole(key))

    def restart(self):
        self.miner.slow.abandon()
        progress, joiner = self.progress, self.stored()
        assert len(joiner.names()) == progress.keys
        self.miner = miner = self._new_miner(progress.revision)
        miner.position, miner.clock = progress.position, progress.clock
        miner.release = max((each.release for each in self.log[: progress.position]), default=0)
        loaded = restoring.load_snapshots(miner, joiner)
        for arrivals in self.log[progress.floor : progress.position]:
            restoring.replay_log(miner, loaded, arrivals)
        restoring.catch_up(miner, loaded, progress.behind)
        states = {key: state for key, state in self.signal_states.items() if state}
        miner.signals.start(self._signal_settings, states)

    def tables(self):
        return folded(self.messages)

    def resets_since(self, count):
        """The keys that have sent a reset, after so many messages."""
        return [message["key"] for message in self.messages[count:] if message["reset"]]
