"""Both agents' state with lists in place of the topics: the merged order, through restarts."""

import heapq
import json
import random
from collections import defaultdict
from typing import NamedTuple

import pytest

from stream_miner.decoding.records import NO_TIMESTAMP, Event
from stream_miner.errors import MinerError
from stream_miner.events import progress, segments
from stream_miner.events.parts import Joiner
from stream_miner.events.progress import (
    AFTER_ALL,
    MineProgress,
    ReleasePage,
    Revision,
    RouteProgress,
)
from stream_miner.events.routed import SegmentSource, segment_headers
from stream_miner.events.stored_settings import encode_settings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.mine import releases, restoring
from stream_miner.worker.mine.merge import Merge
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.partition import PartitionWindows, SegmentBatch
from stream_miner.worker.mine.stored_snapshots import StoredSnapshots
from stream_miner.worker.route.partition import EventBatch, PartitionRouter
from stream_miner.worker.route.router import Router
from stream_miner.worker.watermarks import InputEnds, routed_watermark
from tests import naive
from tests.worker.support import decoded

BYTES = 400  # so that a commit writes several segments
EPOCH = 1_600_000_000
TARGETS = 2


class Stored(NamedTuple):
    offset: int
    timestamp: int
    value: bytes
    headers: list


class Chunk(list):
    position = 0


class Pipeline:
    """An event is (second, key, basket)."""

    def __init__(self, partitions, **window):
        self.input = [[] for _ in range(partitions)]
        self.revision = Revision(0, encode_settings(WindowSettings(min_count=1, **window)))
        router = Router(MappingSettings(), 100_000, 1)
        self.routers = [
            PartitionRouter(router, RouteProgress(0, 0), TARGETS, BYTES) for _ in self.input
        ]
        self.routed, self.messages = {}, []
        self.logs = [[] for _ in range(TARGETS)]
        self.snapshots = [Joiner() for _ in self.logs]
        self.pages = [{} for _ in self.logs]
        self.checkpoints = [progress.encode(self.new_miner().progress()) for _ in self.logs]
        self.windows = [None] * TARGETS
        for target in range(TARGETS):
            self.restart(target)

    def new_miner(self):
        return Miner(self.revision, WorkerSettings(), 100_000)

    def ends(self):
        return InputEnds("", list(map(len, self.input)))

    def route(self, source, count, idle=False):
        router = self.routers[source]
        start = router.progress.position
        events = [
            Event(key.encode(), json.dumps(basket).encode(), (EPOCH + second) * 1000)
            for second, key, basket in self.input[source][start : start + count]
        ]
        watermark = routed_watermark(self.ends(), self.routed)
        batch = router.route(EventBatch(source, [events], self.revision.window, watermark))
        for target, write in batch.segments:
            log = self.logs[target]
            log.append(Stored(len(log), 2 * EPOCH * 1000, write.value, write.headers))
        position = start + len(events)
        self.routed[source] = router.checkpoint(position, position == len(self.input[source]), idle)

    def mine(self, target, count, closing=False):
        windows = self.windows[target]
        start = windows.miner.position
        count *= windows.miner.accepting and not closing
        chunk = Chunk([self.logs[target][start : start + count]])
        chunk.position = start + len(chunk[0])
        ends = None if closing else self.ends()
        mined, checkpoint, pages, _ = windows.mine(SegmentBatch(target, chunk, ends, self.routed))
        self.messages += decoded(mined.messages())
        for write in mined.snapshots:
            self.snapshots[target].add(write)
        self.checkpoints[target] = progress.encode(checkpoint)
        self.pages[target].update({slot: progress.encode(page) for slot, page in pages.items()})

    def restart(self, target, chunk=3):
        stored = progress.decode(self.checkpoints[target], MineProgress)
        pages = {n: progress.decode(page, ReleasePage) for n, page in self.pages[target].items()}
        windows = self.windows[target] = PartitionWindows(target, self.new_miner(), stored, pages)
        snapshots = StoredSnapshots()
        snapshots.written_at = 2 * EPOCH * 10**6
        snapshots._parts = {
            name: dict(each) for name, each in self.snapshots[target]._parts.items()
        }
        loaded = restoring.load_snapshots(windows.miner, snapshots)
        for start in range(stored.floor, stored.position, chunk):
            windows.replay(self.logs[target][start : min(start + chunk, stored.position)], loaded)
        windows.replay([], loaded)
        restoring.catch_up(windows.miner, loaded, stored.behind)

    def disturb(self, rng, turns):
        for _ in range(turns):
            target, chance = rng.randrange(TARGETS), rng.random()
            if chance < 0.45:
                self.route(rng.randrange(len(self.input)), rng.choice([1, 3, 10, 60]))
            elif chance < 0.9:
                self.mine(target, rng.choice([0, 1, 2, 50]), closing=rng.random() < 0.03)
            else:
                self.restart(target, rng.choice([1, 3, 100]))

    def drain(self, idle=False):
        for source in range(len(self.input)):
            self.route(source, 10**6, idle)
        for target, windows in enumerate(self.windows):
            self.mine(target, 10**6)
            while windows.miner.has_work or windows.miner.position < len(self.logs[target]):
                self.mine(target, 10**6)
            assert not len(windows.merge)

    def orders(self):
        """Each key's baskets in the order taken, if all are distinct and the slide is one."""
        taken, tables = defaultdict(list), defaultdict(dict)
        for message in self.messages:
            naive.fold(tables[message["key"]], message)
            assert message["seq"] == len(taken[message["key"]]) + 1
            (added,) = message["added"]
            taken[message["key"]].append(added["items"])
        return dict(taken)


def by_key(events):
    baskets = defaultdict(list)
    for _, key, basket in events:
        baskets[key].append(basket)
    return dict(baskets)


def as_kafka_streams_merges(partitions):
    """Always the partition whose next event is the earliest, and the lowest among equals."""
    return list(heapq.merge(*partitions, key=lambda event: event[0]))


def fill(pipeline, rng, count, first=0, start=0):
    disorder, ties = rng.choice([0, 0, 5, 100]), rng.choice([1, 1, 7, 1000])
    weights = [rng.choice([0.05, 1, 1]) for _ in pipeline.input]
    added = [[] for _ in pipeline.input]
    for number in range(first, first + count):
        second = start + (number - first) // ties - rng.randint(0, disorder)
        rng.choices(added, weights)[0].append((second, rng.choice("abcd"), [f"e{number}"]))
    for partition, events in zip(pipeline.input, added, strict=True):
        partition += events
    return as_kafka_streams_merges(added)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(releases, "_PAGE_SIZE", 2)


@pytest.mark.parametrize("seed", range(60))
def test_a_backlog_is_taken_in_merged_order_whatever_the_batching_and_restarts(seed):
    rng = random.Random(seed)
    pipeline = Pipeline(rng.choice([1, 2, 4, 7]), window=rng.choice([3, 1000]), slide=1)
    merged = fill(pipeline, rng, 300)
    pipeline.disturb(rng, 150)
    pipeline.drain()
    assert pipeline.orders() == by_key(merged)


@pytest.mark.parametrize("seed", range(10))
def test_old_events_that_are_loaded_after_new_ones_are_merged_too(seed):
    rng = random.Random(seed)
    pipeline = Pipeline(3, window=5, slide=1)
    merged = fill(pipeline, rng, 40, start=10**6)
    pipeline.drain(idle=True)
    merged += fill(pipeline, rng, 200, first=40)
    pipeline.disturb(rng, 100)
    pipeline.drain()
    assert pipeline.orders() == by_key(merged)


@pytest.mark.parametrize("seed", range(60))
def test_events_that_come_at_any_moment_keep_their_partitions_order_through_restarts(seed):
    """No order between partitions is right here, but a restore must find the one published."""
    rng = random.Random(seed)
    pipeline = Pipeline(3, window=4, slide=1)
    for turn in range(25):
        fill(pipeline, rng, 12, first=12 * turn, start=rng.randrange(40))
        pipeline.disturb(rng, 8)
        pipeline.route(rng.randrange(3), 100, idle=True)
    pipeline.drain()
    orders = pipeline.orders()  # folding fails where a restore has changed a window
    assert sum(map(len, orders.values())) == 300
    for partition in pipeline.input:
        for key, baskets in by_key(partition).items():
            assert [basket for basket in orders[key] if basket in baskets] == baskets


def test_only_a_partition_that_is_behind_holds_others_back():
    pipeline = Pipeline(3, window=10, slide=1)
    pipeline.input[0] += [(second, "a", [f"e{second}"]) for second in (1, 5)]
    pipeline.input[1] += [(second, "b", [f"e{second}"]) for second in (2, 9)]

    def taken_after_routing(source, count):
        pipeline.route(source, count)
        for target in range(TARGETS):
            pipeline.mine(target, 10)
        return sorted(item for own in pipeline.orders().values() for (item,) in own)

    assert taken_after_routing(0, 2) == []
    assert taken_after_routing(1, 1) == ["e1", "e2"]
    pipeline.input[2].append((7, "c", ["e7"]))
    assert taken_after_routing(1, 1) == ["e1", "e2", "e5"]
    assert taken_after_routing(2, 1) == ["e1", "e2", "e5", "e7", "e9"]


def test_pages_of_releases_are_used_again_and_a_lost_one_is_noticed():
    pipeline = Pipeline(1, window=1000, slide=1)
    for second in range(200):
        pipeline.input[0].append((second, "a", [f"e{second}"]))
        pipeline.drain()
        if second % 20 == 10:
            for target in range(TARGETS):
                pipeline.mine(target, 0, closing=True)
    (target,) = (number for number, log in enumerate(pipeline.logs) if log)
    assert 5 < len(pipeline.pages[target]) <= 11
    pipeline.pages[target].clear()
    with pytest.raises(MinerError, match="order of events"):
        pipeline.restart(target)


@pytest.mark.parametrize(("stamps", "oldest"), [([NO_TIMESTAMP], None), ([7, NO_TIMESTAMP, 5], 5)])
def test_a_record_without_a_timestamp_does_not_count_in_the_latency(stamps, oldest):
    baskets = Router(MappingSettings(), BYTES, 1).route([[Event(b"k", b'["a"]', 0)]]).baskets
    merge, segment = Merge({}), segments.encode(baskets)
    for offset, stamp in enumerate(stamps):
        headers = segment_headers(SegmentSource(0, offset + 1, AFTER_ALL), stamp)
        merge.decode([Stored(offset, 0, segment, headers)])
    merge.read_to(len(stamps))
    assert merge.release(AFTER_ALL, 1) and merge.collect()
    assert merge.oldest == oldest
