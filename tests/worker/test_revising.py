"""Windows that were stored under other settings, or by a release that wrote format 1."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from stream_miner.columns.baskets import NO_TIME
from stream_miner.events import parts
from stream_miner.events.stored_settings import encode_settings
from stream_miner.settings.window import WindowSettings
from tests import naive
from tests.events.test_stored import SNAPSHOT_1
from tests.worker.partition import Partition
from tests.worker.support import expected_tables, random_events

TEN_YEARS = 10 * 365 * 86_400
P = ("k", ["p"])
FIELDS_1 = list(msgspec.msgpack.decode(SNAPSHOT_1[1:]))


def as_format_1(partition, **changed):
    """Store the partition's snapshots again, with only the fields that format 1 has."""
    stored, defaults = partition.stored(), {"revision": 0, "seen": 0, "changed": False}
    for key in stored.names():
        fields = defaults | msgspec.msgpack.decode(stored.whole(key)[1:]) | changed
        value = b"\x01" + msgspec.msgpack.encode({name: fields[name] for name in FIELDS_1})
        partition.snapshots += parts.split(key, value, 0, 10**6, stored.parts(key))


@pytest.mark.parametrize("slide", [None, 4])
@pytest.mark.parametrize("restarts", [False, True])
def test_after_an_upgrade_each_key_begins_with_a_reset_at_its_published_seq(slide, restarts):
    events = random_events(1, 300)
    partition = Partition(window=25, slide=slide)
    for part in (events[:100], events[100:200]):  # the second is only in the log
        partition.route(part, released=False)
        partition.drain()
    published = {message["key"]: message["seq"] for message in partition.messages}
    as_format_1(partition)
    partition.messages.clear()

    partition.route(events[200:])
    partition.restart()
    for _ in range(3 * restarts):
        partition.commit()
        partition.restart()
    partition.drain()
    for key, seq in published.items():
        baskets = [basket for owner, basket in events if owner == key]
        own, table = [message for message in partition.messages if message["key"] == key], {}
        assert (own[0]["reset"], own[0]["seq"]) == (True, seq)
        for message in own:
            naive.fold(table, message)
            if message["part"] == message["parts"]:
                assert table == naive.closed(baskets[: message["seq"]][-25:], 2)
        assert own[-1]["seq"] == len(baskets) - len(baskets) % (slide or 1)
        assert (partition.snapshot(key).version, partition.snapshot(key).failed_audit) == (2, None)


def test_an_upgrade_limits_a_table_that_is_now_too_large(caplog):
    shared = [f"{n:0>200}" for n in range(10)]
    baskets = [shared + [str(n) for n in range(10) if n != lacking] for lacking in range(10)]
    partition = Partition(window=25, max_bytes=10**6)
    partition.route([("k", basket) for basket in baskets], released=False)
    partition.drain()
    assert not partition.messages[-1]["limited"]

    settings = encode_settings(WindowSettings(window=25, min_count=2, max_table_size=1))
    as_format_1(partition, settings=settings)
    partition.revision = msgspec.structs.replace(partition.revision, settings=settings)
    partition.progress = msgspec.structs.replace(partition.progress, revision=partition.revision)
    partition.route([("k", shared)])
    partition.restart()
    partition.drain()
    last = partition.messages[-1]
    assert last["limited"]
    assert partition.tables()["k"] == naive.closed([*baskets, shared], last["min_count"])
    assert "wrong" not in caplog.text


def test_an_upgrade_mends_a_time_window_that_a_fast_clock_has_emptied():
    partition = Partition(window="15m")
    partition.second = 0
    partition.route([P, P], [0, 0], released=False)
    partition.commit()
    partition.route([P, P, P], [59 * 60, 0, 0], released=False)
    assert partition.commit().late == 2
    as_format_1(partition)

    partition.restart()
    partition.second = 5000  # the fast clock's time has come before the backlog is routed
    partition.route([P] * 3, [10, 20, 30])
    partition.drain()
    assert partition.tables() == {"k": {("p",): 4}}
    partition.restart()
    assert partition.miner.windows.export("k").seq == 6


@pytest.mark.parametrize("seconds", [[0, TEN_YEARS, 5], [TEN_YEARS, 0, 5], [0, 5, TEN_YEARS]])
@pytest.mark.parametrize("slide", [None, 2])
def test_a_count_window_with_a_basket_from_the_future_becomes_a_time_window(seconds, slide):
    partition = Partition(window=10, slide=slide)
    partition.route([P] * 3, seconds)
    partition.drain()
    partition.revise(window="1m")
    partition.route([P], [10])
    partition.drain()
    assert partition.tables() == {"k": {("p",): 4}}
    partition.restart()
    partition.route([P] * 2, [200, 201])
    partition.drain()
    assert partition.tables() == {"k": {("p",): 2}}


def test_baskets_that_were_routed_for_a_count_window_count_when_they_were_routed():
    partition = Partition(window="100s")
    partition.second = 50
    partition.route([P], [0])
    partition.commit()
    partition.route([P] * 5, [TEN_YEARS, 61, 60, 0, 1])
    routed = partition.log[-1]
    times = np.where(np.arange(5) == 3, NO_TIME, routed.baskets.times)
    partition.log[-1] = routed._replace(baskets=replace(routed.baskets, times=times))
    assert partition.commit().retimed == 3
    live = partition.miner.windows.export("k").window.times
    assert ((live - live[0]) // 10**6).tolist() == [0, 50, 50, 60, 50, 1]
    partition.restart()
    assert partition.miner.windows.export("k").window.times.tolist() == live.tolist()


def test_baskets_that_do_not_fit_a_new_revision_become_letters():
    partition = Partition(window=10, slide=100)
    partition.route([P] * 5)
    partition.drain()
    partition.revise(window="1h", max_window_size=3)
    partition.drain()
    assert [letter.reason for letter in partition.dead_letters] == ["window_full"] * 2
    assert partition.tables() == expected_tables([P] * 3, 10)
