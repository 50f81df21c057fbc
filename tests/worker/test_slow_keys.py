"""One key never holds up the others, whatever its steps cost."""

import logging
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from stream_miner.window.windows import Windows
from stream_miner.worker.mine import lanes, notices, slow_keys, stepping
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.time_limits import TimeLimits
from tests.broker.client import wait_for
from tests.worker.partition import Partition, limit_transactions
from tests.worker.support import expected_tables, random_events
from tests.worker.test_revising import as_format_1

NO_LIMIT = {"max_itemsets": 10**8, "max_table_size": 10**5}
QUIET = [("quiet", ["p"])] * 2


def endless(key):
    """Baskets with 2**40 closed itemsets, which no search will finish."""
    return [(key, [f"i{n}" for n in range(40) if n != lacking]) for lacking in range(40)]


@pytest.fixture(autouse=True)
def not_wary(monkeypatch):
    monkeypatch.setattr(TimeLimits, "wary_until", -math.inf)


@pytest.fixture
def no_time(monkeypatch):
    """Every search of the key "dense" runs out of time in the foreground, on any machine."""

    def slowed(search):
        def slowed_search(windows, keys=None, *, seconds=None, **options):
            if not (keys and "dense" in keys and seconds and seconds < 1):
                return search(windows, keys, seconds=seconds, **options)
            changes = search(windows, [key for key in keys if key != "dense"], **options)
            changes.unfinished.append("dense")
            return changes

        return slowed_search

    for name in ("step", "restate"):
        monkeypatch.setattr(Windows, name, slowed(getattr(Windows, name)))
    monkeypatch.setattr(slow_keys, "ALONE_SECONDS", 0)  # no turn is quick enough to bring it back


def dense(seed, count):
    rng = random.Random(seed)
    return [("dense", rng.sample("abcdefgh", 6)) for _ in range(count)]


@pytest.fixture
def threaded():
    with ThreadPoolExecutor(1) as background:
        partition = Partition(background=background, window=100, **NO_LIMIT)
        yield partition
        partition.miner.slow.abandon()


def test_many_slow_keys_cost_the_others_little_from_their_first_step(caplog):
    partition = Partition(window=100, **NO_LIMIT)
    partition.route([*(event for n in range(20) for event in endless(f"slow{n}")), *QUIET])
    started = time.thread_time()
    partition.commit()
    assert partition.tables() == {"quiet": {("p",): 2}}
    while not partition.miner.accepting:
        partition.commit()
    partition.miner.slow.abandon()
    assert time.thread_time() - started < 1.5  # of processor time; 3 s at 0.15 s for each
    assert Gauges.of(partition.miner).slow_keys == 20
    assert "'slow0' is slow" in caplog.messages[0]


def test_an_endless_search_starves_no_other_slow_key_and_is_cancelled(threaded, monkeypatch):
    monkeypatch.setattr(lanes, "seconds_in", lambda lane: 0.2 if lane <= lanes.USUAL_LANE else 1e6)
    miner = threaded.miner
    threaded.route(endless("endless"))
    threaded.commit()
    wait([miner.slow.running["endless"].future])
    threaded.commit()
    search = miner.slow.running["endless"].future
    wait_for(search.running, "the second try")

    miner.slow.add("quiet")
    threaded.route(QUIET)
    threaded.commit()
    miner.slow.running["quiet"].future.result(60)
    threaded.commit()
    assert threaded.tables() == {"quiet": {("p",): 2}}

    miner.slow.abandon()
    assert "cancelled" in str(search.exception(60))


def test_a_slow_key_is_named_once_and_when_it_recovers(no_time, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(notices, "QUIET_SECONDS", 0)
    partition, events = Partition(window=60, max_bytes=10**6), dense(1, 120)
    for part in (events[:60], events[60:]):
        partition.route(part)
        partition.drain()
    assert partition.snapshot("dense").state.seq == 120
    monkeypatch.setattr(slow_keys, "ALONE_SECONDS", 10)
    partition.route([("dense", ["p"])] * 60)
    partition.drain()
    assert [line[:26] for line in caplog.messages] == [
        "the key 'dense' is slow, a",
        "the key 'dense' is no long",
    ]
    assert partition.tables() == {"dense": {("p",): 60}}


@pytest.mark.parametrize("restart", [False, True])
def test_others_go_on_while_a_slow_key_changes_revision(no_time, restart):
    partition, events = Partition(window=60, max_bytes=10**6), [*dense(2, 40), *QUIET]
    partition.route(events)
    partition.drain()
    before = len(partition.messages)
    partition.revise(window=30)
    partition.route(later := [*dense(3, 5), *QUIET])
    for _ in range(4):
        partition.commit()
        if restart:
            partition.restart()
    assert {message["key"] for message in partition.messages[before:]} == {"quiet"}
    assert partition.tables()["quiet"] == {("p",): 4}
    assert partition.snapshot("dense").unmined

    partition.drain()
    assert partition.resets_since(before) == ["quiet", "dense"]
    assert partition.tables() == expected_tables(events + later, 30)
    assert not partition.snapshot("dense").unmined
    assert not partition.snapshot("dense").failed_audit


def test_a_restore_does_not_wait_for_a_slow_keys_search(no_time):
    events = dense(4, 42)
    partition = Partition(window=100, max_bytes=10**6)
    partition.miner.slow.limits = TimeLimits(None)  # the last worker was quick enough
    for part in (events[:2], events[2:40]):  # the second is only in the log
        partition.route(part)
        partition.commit()

    before = len(partition.messages)
    partition.restart()
    assert partition.miner.unmined == {"dense"}
    partition.route(events[40:] + QUIET)
    partition.commit()
    assert [message["key"] for message in partition.messages[before:]] == ["quiet"]
    partition.drain()
    first = partition.messages[before + 1]
    assert (first["seq"], first["reset"]) == (40, True)
    assert partition.tables() == expected_tables(events + QUIET, 100)


def test_a_sliding_key_that_lags_stops_input_only_for_lack_of_memory(monkeypatch):
    limit_transactions(monkeypatch, 100)
    partition = Partition(window=20, slide=1)
    events = random_events(6, 2000, keys=["busy"])
    partition.route(events)
    partition.commit()
    assert list(partition.miner.slow.keys) == ["busy"]
    for count in (2, 4, 6):
        partition.background.work()
        partition.route(QUIET)
        assert sum(each.changes for each in partition.commit().published) < 1000
        assert partition.tables()["quiet"] == {("p",): count}
    assert partition.progress.behind["busy"] < 1000

    monkeypatch.setattr(slow_keys, "MOST_WAITING_BYTES", 1000)
    partition.commit()
    assert not partition.miner.accepting
    partition.restart()
    partition.drain()
    assert partition.tables()["busy"] == expected_tables(events, 20)["busy"]


def test_a_key_whose_messages_are_slow_to_write_goes_to_the_background(monkeypatch):
    monkeypatch.setattr(stepping, "ALONE_SECONDS", -1)
    partition = Partition(window=60)
    partition.route([*dense(5, 60), *QUIET])
    partition.commit()
    assert list(partition.miner.slow.keys) == ["dense"]


def test_wide_itemsets_do_not_swell_a_transaction(monkeypatch):
    limit_transactions(monkeypatch, 2000)
    basket = [f"a long name for the item {n}" for n in range(500)]  # 15 kB
    partition = Partition(window=1000, max_bytes=10**6)
    partition.route([(f"key{n}", basket) for n in range(200)] * 2)
    sizes = []
    while len(partition.tables()) < 200:
        sizes.append(sum(len(value) for _, value in partition.commit().messages()))
    assert max(sizes) < 700_000


def test_an_upgrade_does_not_wait_for_a_table_that_could_never_be_computed():
    partition = Partition(window=100, **NO_LIMIT)
    partition.route([*endless("endless"), *QUIET], released=False)
    partition.commit()
    as_format_1(partition)
    before = len(partition.messages)

    partition.restart()
    partition.route(QUIET)
    for _ in range(4):
        partition.commit()
    partition.miner.slow.abandon()
    assert sorted(partition.resets_since(before)) == ["endless", "quiet"]
    assert partition.tables() == {"quiet": {("p",): 4}}
    assert list(partition.miner.slow.keys) == ["endless"]
