"""The mine agent's state through restarts, with lists in place of the topics."""

import json
import random
from concurrent.futures import Executor, Future
from datetime import timedelta

import pytest

from stream_miner.decoding.records import Event
from stream_miner.events import progress
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import MineProgress, Revision
from stream_miner.events.stored_settings import encode_settings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.mine import miner as mining
from stream_miner.worker.mine import restoring
from stream_miner.worker.mine import slow_keys as slow
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.route.router import Router
from tests import naive
from tests.worker.support import decoded, expected_tables, folded, random_events

BYTES = 1000
EPOCH_MS = 1_600_000_000_000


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
    def __init__(self, limits=None, **window):
        self.limits = WorkerSettings(**limits or {})
        self.revision = Revision(0, encode_settings(WindowSettings(min_count=2, **window)))
        self.router = Router(MappingSettings(), 1, BYTES, 1)
        self.log, self.snapshots, self.messages, self.dead_letters = [], [], [], []
        self.background = Held()
        self.miner = Miner(self.revision, self.limits, BYTES, self.background)
        self.progress = progress.encode(self.miner.progress())

    def route(self, events, seconds=None):
        records = [
            Event(key.encode(), json.dumps(basket).encode(), EPOCH_MS + 1000 * second)
            for (key, basket), second in zip(events, seconds or [0] * len(events), strict=True)
        ]
        self.log += [segment for _, segment in self.router.route([records], timed=True).segments]

    def commit(self, closing=False):
        miner = self.miner
        miner.revise(self.revision)
        end = len(self.log) if miner.accepting and not closing else miner.position
        mined = miner.mine(list(map(self.arrivals, range(miner.position, end))), end, closing)
        self.messages += decoded(mined.messages())
        self.snapshots += mined.snapshots
        self.dead_letters += mined.dead_letters
        self.progress = progress.encode(miner.progress())

    def arrivals(self, offset):
        return Arrivals.in_log_order([(offset, EPOCH_MS + 10**7, self.log[offset])], offset + 1)

    def drain(self):
        self.commit()
        while self.miner.behind or self.miner.retired or self.miner.position < len(self.log):
            self.background.work()
            self.commit()

    def restart(self):
        stored, joiner = progress.decode(self.progress, MineProgress), Joiner()
        for write in self.snapshots:
            joiner.add(write)
        assert len(joiner.names()) == stored.keys
        self.miner = miner = Miner(stored.revision, self.limits, BYTES, self.background)
        miner.position, miner.clock = stored.position, stored.clock
        miner.release = stored.position
        loaded = restoring.load_snapshots(miner, joiner)
        for offset in range(stored.floor, stored.position):
            restoring.replay_log(miner, loaded, self.arrivals(offset))
        restoring.catch_up(miner, loaded, stored.behind)


@pytest.fixture
def small_budgets(monkeypatch):
    monkeypatch.setattr(mining, "MAX_CHANGES", 15)
    monkeypatch.setattr(slow, "MAX_CHANGES", 15)
    monkeypatch.setattr(mining, "_CHORE_BYTES", 1)


def disturb(partition, rng):
    for _ in range(rng.randrange(3)):
        partition.commit(closing=rng.random() < 0.2)
        if rng.random() < 0.3:
            partition.restart()
        if rng.random() < 0.3:
            partition.miner.slow.keys.add("a")
        if rng.random() < 0.3:
            partition.background.work()


@pytest.mark.parametrize("slide", [None, 1, 7])
@pytest.mark.parametrize("seed", range(6))
def test_every_step_is_right_whatever_the_restarts_budgets_and_background(
    small_budgets, seed, slide
):
    rng, events = random.Random(seed), random_events(seed, 300)
    partition = Partition(window=12, slide=slide)
    for start in range(0, len(events), 15):
        partition.route(events[start : start + 15])
        disturb(partition, rng)
    partition.drain()

    for key in {key for key, _ in events}:
        baskets = [basket for owner, basket in events if owner == key]
        table, steps = {}, {}
        for message in (each for each in partition.messages if each["key"] == key):
            naive.fold(table, message)
            if message["part"] == message["parts"]:
                assert message["seq"] not in steps and message["seq"] % (slide or 1) == 0
                steps[message["seq"]] = dict(table)
        for seq, held in steps.items():
            assert held == naive.closed(baskets[:seq][-12:], 2)
        last = len(baskets) - len(baskets) % (slide or 1)
        assert table == naive.closed(baskets[:last][-12:], 2)


@pytest.mark.parametrize("seed", range(6))
def test_time_windows_survive_restarts_with_late_events(small_budgets, seed):
    rng, events = random.Random(seed), random_events(seed, 200, keys="ab")
    seconds = [n - rng.choice([0, 0, 5, 20, 60]) for n in range(len(events))]
    partition = Partition(window="30s")
    for start in range(0, len(events), 10):
        partition.route(events[start : start + 10], seconds[start : start + 10])
        disturb(partition, rng)
    partition.drain()
    for key, table in folded(partition.messages).items():
        own = [(at, basket) for (k, basket), at in zip(events, seconds, strict=True) if k == key]
        newest = max(at for at, _ in own)
        assert table == naive.closed([basket for at, basket in own if at > newest - 30], 2)
    assert len(folded(partition.messages)) == 2


def test_a_restart_in_the_middle_of_a_change_of_settings(small_budgets):
    events = random_events(1, 200)
    partition = Partition(window=30)
    for part in (events[:100], events[100:150]):
        partition.route(part)
        partition.drain()
    partition.revision = Revision(1, encode_settings(WindowSettings(window=9, min_count=3)))
    partition.route(events[150:])
    before = len(partition.messages)
    for _ in range(4):
        partition.commit()
        partition.restart()
    assert folded(partition.messages) == expected_tables(events[:150], 9, 3)
    assert sum(message["reset"] for message in partition.messages[before:]) == 4
    partition.drain()
    assert folded(partition.messages) == expected_tables(events, 9, 3)


def test_a_dropped_key_stays_dropped_and_can_start_anew():
    partition = Partition({"key_ttl": timedelta(seconds=10)}, window=30)
    for _ in range(2):  # the second round is in no snapshot
        partition.route([("quiet", ["p"]), ("busy", ["q"])] * 2)
        partition.commit()
    partition.miner.clock = partition.miner.settled = 9
    partition.route([("busy", ["q"])])
    partition.commit()
    assert folded(partition.messages) == {"quiet": {("p",): 4}, "busy": {("q",): 5}}
    partition.miner.clock = 12
    partition.commit()
    assert "quiet" in partition.miner.windows
    partition.miner.settled = 12
    partition.commit()
    partition.restart()
    assert "quiet" not in partition.miner.windows
    assert folded(partition.messages) == {"busy": {("q",): 5}}

    partition.route([("quiet", ["r"])] * 2)
    partition.commit()
    partition.restart()
    assert partition.miner.windows.export("quiet").window.to_lists() == [["r"], ["r"]]


def test_refused_events_become_letters_and_a_restart_does_not_take_them():
    partition = Partition({"max_keys": 1}, window="1h", max_window_size=3)
    for events in ([("a", ["p"])], [("b", ["q"]), *[("a", ["p"])] * 3]):
        partition.route(events)
        partition.commit()
    assert [(letter.key, letter.reason) for letter in partition.dead_letters] == [
        (b"b", "too_many_keys"),
        (b"a", "window_full"),
    ]
    assert json.loads(partition.dead_letters[0].value) == {"items": ["q"], "time": EPOCH_MS * 1000}
    partition.restart()
    assert partition.miner.windows.status().keys == ["a"]
    assert partition.miner.windows.export("a").seq == 3


def test_a_slow_key_goes_to_the_background_and_quiet_keys_do_not_wait(monkeypatch):
    rng = random.Random(3)
    heavy = [("heavy", rng.sample("abcdefghijkl", 8)) for _ in range(60)]
    partition = Partition(window=40)
    partition.route([*heavy[:40], ("quiet", ["p"])])
    partition.commit()
    partition.miner.slow.blame({"heavy": 0, "quiet": 0}, seconds=1.0)
    assert partition.miner.slow.keys == {"heavy"}

    for part in (heavy[40:50], heavy[50:]):
        partition.route([*part, ("quiet", ["p"])])
        partition.commit()
    waiting = expected_tables(heavy[:40], 40) | {"quiet": {("p",): 3}}
    assert folded(partition.messages) == waiting
    partition.drain()
    assert folded(partition.messages)["heavy"] == expected_tables(heavy, 40)["heavy"]


def test_changed_tables_are_restated_sooner_than_others(monkeypatch):
    now = [1e9]
    monkeypatch.setattr(mining.time, "time", lambda: now[0])
    partition = Partition(window=30)
    for keys in (["still", "moving"], ["moving"]):
        partition.route([(key, ["p"]) for key in keys] * 2)
        partition.commit()

    def restated_after(seconds):
        now[0] += seconds
        before = len(partition.messages)
        partition.commit()
        partition.restart()
        return [(each["key"], each["reset"]) for each in partition.messages[before:]]

    assert restated_after(599) == []
    assert restated_after(2) == [("moving", True)]
    assert restated_after(3600) == []
    assert restated_after(86_400 - 4200) == [("still", True)]
    assert partition.miner.progress().floor == len(partition.log)
