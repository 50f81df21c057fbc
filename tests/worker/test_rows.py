"""The rows of one routed partition, with a list in place of the topic."""

import asyncio
import json
import random
from datetime import timedelta
from hashlib import sha256

import pytest

from stream_miner.events.database_text import database_text
from stream_miner.events.rows import prefix_of_row
from stream_miner.worker.mine.time_limits import TimeLimits
from stream_miner.worker.outputs.stale_rows import StaleRows
from tests.worker.partition import Partition, disturb
from tests.worker.rows import expected_rows, sunk
from tests.worker.support import random_events


class PartitionWithRows(Partition):
    def __init__(self, limits=None, **window):
        super().__init__(limits, with_rows=True, **window)
        self.records, self.reads, self._stale = [], 0, StaleRows(self._read)

    async def _read(self, prefixes):
        self.reads += 1
        live = [key for key, value in dict(self.records).items() if value]
        return [key for key in live if prefix_of_row(key) in prefixes]

    def commit(self, closing=False):
        self.miner.revise(self.revision)
        self._stale.note_unmined(self.miner.unmined)
        made = super().commit(closing)
        published = [each.rows for each in made.published]
        stale = asyncio.run(self._stale.tombstones(published))
        for each in published:
            keys, values = (map(str.encode, column.to_list()) for column in each.records)
            self.records += zip(keys, values, strict=True)
        self.records += [(key, None) for key in stale]
        return made

    def restart(self):
        super().restart()
        self._stale = StaleRows(self._read)

    def rows(self):
        return sunk(self.records)


def test_the_bytes_of_a_record_never_change():
    """A sink would not find the row of an earlier release under another spelling of its key."""
    partition = PartitionWithRows(window=2)
    partition.route([('k"\n', ["é", "a\nb"])] * 2)
    partition.drain()
    partition.route([('k"\n', [])])
    partition.drain()
    row, size = '{"key":"k\\"\\n","items":["a\\u000ab","é"]', '{"key":"k\\"\\n","items":[]'
    assert [(key.decode(), value.decode()) for key, value in partition.records] == [
        (row + "}", row + ',"length":2,"count":2}'),
        (size + "}", size + ',"length":0,"count":2}'),
        (row + "}", ""),
        (size + "}", size + ',"length":0,"count":2}'),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_rows_equal_brute_force_through_restarts_slow_keys_and_revisions(seed, small_budgets):
    rng, events, window = random.Random(seed), [], 12
    slide = {"slide": 1} if seed % 2 else {}
    partition = PartitionWithRows({"key_ttl": timedelta(seconds=10)}, window=window, **slide)
    thinning, keep = {}, lambda _: True
    for turn in range(12):
        events += (more := random_events(seed * 100 + turn, rng.randrange(1, 30)))
        partition.route(more)
        disturb(partition, rng)
        if turn % 4 == 2:
            window -= rng.randrange(3)
            thinning, keep = rng.choice(
                [
                    ({}, lambda _: True),
                    ({"min_length": 2}, lambda items: len(items) >= 2),
                    ({"containing": ["p"]}, lambda items: "p" in items),
                ]
            )
            partition.revise(window=window, **slide, **thinning)
            disturb(partition, rng)
        if turn % 4 == 3:
            partition.drain()
            assert partition.rows() == expected_rows(events, window, keep=keep)
    partition.miner.slow.add("b")
    partition.miner.settled = 100
    while len(partition.miner.schedule):
        partition.drain()
    assert partition.rows() == {}


def test_the_topic_is_read_back_only_for_a_table_that_cannot_be_listed():
    partition = PartitionWithRows({"key_ttl": timedelta(seconds=10)}, window=20)
    partition.miner.slow.limits = TimeLimits(None)  # a busy machine must not make a key slow
    events = random_events(1, 200)
    partition.route(events)
    partition.drain()
    partition.revise(window=9)
    partition.drain()
    assert (partition.rows(), partition.reads) == (expected_rows(events, 9), 0)
    partition.miner.slow.add("a")
    partition.miner.settled = 100
    partition.drain()
    assert (partition.rows(), partition.reads) == ({}, 1)


def test_a_row_that_a_revision_keeps_is_never_deleted_meanwhile():
    partition = PartitionWithRows(window=4)
    partition.route([("k", ["q"]), ("k", ["q"]), ("k", ["p"]), ("k", ["p"])])
    partition.drain()
    partition.revise(window=2)
    partition.drain()
    assert [json.loads(key)["items"] for key, value in partition.records if not value] == [["q"]]


def test_a_wrong_table_leaves_no_row_behind_once_it_is_mended():
    partition = PartitionWithRows(window=4)
    partition.route([("k", ["p"])] * 2)
    partition.drain()
    state = partition.miner.windows.export("k")
    partition.miner.windows.load(type(state)(**{**vars(state), "digest": 1}))
    wrong = b'{"key":"k","items":["x"]'
    partition.records.append((wrong + b"}", wrong + b',"length":1,"count":2}'))
    partition.miner.restate_before = 2e10
    partition.drain()
    assert partition.rows() == {("k", ("p",)): 2, ("k", ()): 2}


def test_what_a_database_would_refuse_goes_by_its_digest():
    many, long_key = [f"item-{number:03}" for number in range(300)], "k" * 1000
    lookalike = database_text("a\0")
    events = [(long_key, many), ("\0", ["a\0"]), ("\0", [lookalike]), ("\0", ["a\\u0000"])] * 2
    partition = PartitionWithRows(window=10, max_bytes=10**5)
    partition.route(events)
    partition.drain()
    assert partition.rows() == {
        (database_text(key), tuple(map(database_text, items))): count
        for (key, items), count in expected_rows(events, 10).items()
    }
    assert lookalike == "a\ufffd#sha256:" + sha256(b"a\0").hexdigest()
    assert len(database_text("\N{GRINNING FACE}" * 251).encode()) < 1000
    keys = [json.loads(key) for key, _ in partition.records]
    assert sum(key["items"][:1] == ["sha256"] for key in keys) == 1
    assert max(len(key) for key, _ in partition.records) < 1900
    assert not any("\0" in text for key in keys for text in [key["key"], *key["items"]])
