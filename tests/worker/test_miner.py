"""The mine agent's state through restarts, with lists in place of the topics."""

import json
import logging
import random
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from stream_miner.events import parts
from stream_miner.worker.mine import notices, stored_snapshots
from stream_miner.worker.mine.gauges import Gauges
from stream_miner.worker.mine.stored_snapshots import StoredSnapshots
from tests import naive
from tests.worker.partition import Partition, disturb
from tests.worker.support import expected_tables, folded, random_events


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
                assert message["seq"] > max(steps, default=0) or message["reset"]
                assert message["seq"] % (slide or 1) == 0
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
    partition.revise(window=9, min_count=3)
    before = len(partition.messages)
    partition.commit()
    partition.route(events[150:])
    for _ in range(3):
        partition.restart()
        assert partition.miner.retired
        partition.commit()
    assert partition.miner.position == len(partition.log)
    assert sorted(partition.resets_since(before)) == ["", "a", "b", "ç"]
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


def test_refused_events_become_letters_and_a_restart_does_not_take_them(caplog):
    partition = Partition({"max_keys": 1}, window="1h", max_window_size=3)
    for events in ([("a", ["p"])], [("b", ["q"]), *[("a", ["p"])] * 3]):
        partition.route(events)
        partition.commit()
    assert [(letter.key, letter.reason) for letter in partition.dead_letters] == [
        (b"b", "too_many_keys"),
        (b"a", "window_full"),
    ]
    event = json.loads(partition.dead_letters[0].value)
    assert event == {"items": ["q"], "time": "2020-09-13T12:26:40Z"}
    full, too_many = caplog.messages
    assert "'a'" in full and "--max-window-size" in full
    assert "'b'" in too_many and "--max-keys" in too_many and "--key." in too_many
    partition.restart()
    assert partition.miner.windows.status().keys == ["a"]
    assert partition.miner.windows.export("a").seq == 3


def test_changed_tables_are_restated_sooner_than_others(monkeypatch):
    now = [1e9]
    monkeypatch.setattr(time, "time", lambda: now[0])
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


@pytest.mark.parametrize("slow", [False, True])
def test_a_new_output_topic_gets_each_table_whole_before_any_delta(small_budgets, slow):
    events = random_events(2, 200)
    partition = Partition(window=30)
    partition.route(events[:100])
    partition.drain()
    if slow:  # its step is under way when the topic is lost
        partition.miner.slow.add("a")
    partition.route(events[100:150])
    partition.commit()

    partition.messages.clear()
    partition.miner.restate_before = time.time() + 1000  # by a fast clock
    partition.route([event for event in events[150:] if event[0] != "b"])
    partition.background.work()
    partition.drain()
    while partition.miner.due(closing=False):
        partition.commit()
    firsts = {message["key"]: message["reset"] for message in reversed(partition.messages)}
    assert firsts == dict.fromkeys(["a", "b", "ç", ""], True)
    sent = events[:150] + [event for event in events[150:] if event[0] != "b"]
    assert partition.tables() == expected_tables(sent, 30)


def test_late_events_are_named_calmly_and_let_their_key_expire(caplog, monkeypatch):
    partition = Partition(window="10s")
    partition.route([("k", ["p"])] * 2, [100, 100])
    partition.commit()
    for clock in range(1, 6):
        partition.miner.clock = clock
        partition.route([("k", ["q"])] * 2, [1, 2])
        assert partition.commit().late == 2
    assert [line[:28] for line in caplog.messages] == ["dropped 2 late events of 'k'"]

    monkeypatch.setattr(notices, "QUIET_SECONDS", 0)
    partition.miner.clock = partition.miner.settled = 11
    assert partition.commit().expired == 1
    assert [line[:28] for line in caplog.messages[1:]] == ["dropped 8 late events of 'k'"]


def test_a_limited_key_is_named_once(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(notices, "QUIET_SECONDS", 0)
    partition = Partition(window=50, max_itemsets=3)
    for seed in range(3):
        partition.route([*random_events(seed, 50, keys=["wide\n"]), ("narrow", ["p"])])
        partition.commit()
    (line,) = caplog.messages
    assert "'wide\\n' is limited" in line


@pytest.mark.parametrize(
    ("limit", "slide", "is_paced"), [(1000, None, True), (0, None, False), (1000, 5, False)]
)
def test_a_key_that_writes_too_much_takes_larger_steps(monkeypatch, limit, slide, is_paced):
    now = [1e9]
    monkeypatch.setattr(time, "time", lambda: now[0])
    partition = Partition({"max_key_output": limit}, window=40, slide=slide)
    events, written, paced = random_events(4, 1500, keys=["loud"]), 0, 0
    for tick in range(1, 301):
        now[0] += 0.2
        partition.route([*events[5 * tick - 5 : 5 * tick], ("quiet", ["p"])])
        messages = partition.commit().messages()
        written += sum(len(value) for key, value in messages if key == "loud")
        paced = max(paced, Gauges.of(partition.miner).paced_keys)
        assert partition.miner.accepting and not partition.miner.has_work
        if tick < 40:
            assert slide or tick == 1 or "quiet" in dict(messages)
    assert (60_000 < written < 75_000, bool(paced)) == (is_paced, is_paced)

    now[0] += 10
    assert partition.miner.due(closing=False) or not partition.miner.behind
    partition.commit()
    assert partition.tables()["loud"] == expected_tables(events, 40)["loud"]


def spoil_digest(partition, key):
    state = partition.miner.windows.export(key)
    partition.miner.windows.load(replace(state, digest=state.digest ^ 1))
    return state


@pytest.mark.parametrize("slow", [False, True])
@pytest.mark.parametrize("cause", ["restatement", "revision"])
def test_a_wrong_digest_is_kept_as_evidence_until_the_next_revision(caplog, cause, slow):
    partition = Partition(window=30)
    partition.route(random_events(5, 100, keys="ab"))
    partition.drain()
    right = spoil_digest(partition, "a")
    if slow:
        partition.miner.slow.add("a")
    if cause == "revision":
        partition.revise(window=20)
    else:
        partition.miner.restate_before = time.time() + 1
    partition.drain()
    while not partition.snapshot("a").failed_audit:
        assert slow and cause == "revision"
        time.sleep(0.01)
        partition.commit()
    errors = [each.message for each in caplog.records if each.levelno == logging.ERROR]
    assert len(errors) == 1 and "'a'" in errors[0]

    partition.restart()
    partition.miner.restate_before = time.time() + 2
    partition.drain()
    evidence = partition.snapshot("a").failed_audit
    assert (evidence.seq, evidence.published_digest) == (right.seq, right.digest ^ 1)
    assert (evidence.mined_total, evidence.mined_digest) == (right.total, right.digest)
    assert not partition.snapshot("b").failed_audit

    partition.revise(window=10)
    partition.drain()
    assert not partition.snapshot("a").failed_audit


@pytest.mark.parametrize("seed", range(5))
def test_snapshots_are_held_as_a_joiner_would_hold_them(seed, monkeypatch):
    monkeypatch.setattr(stored_snapshots, "_PAGE", 4)
    monkeypatch.setattr(stored_snapshots, "_SMALL", 1000)
    rng, plain, compact, held = random.Random(seed), parts.Joiner(), StoredSnapshots(), {}
    for position in range(200):
        name, size = rng.choice("abc"), rng.choice([0, 10, 900, 1500, 2100, 5000])
        writes = parts.tombstones(name, held.pop(name, 0))
        if size:
            writes, held[name] = parts.replace(
                name, rng.randbytes(size), position, 2000, len(writes)
            )
        for write in writes:
            assert plain.add(write) == compact.add(write)
        assert sorted(plain.names()) == sorted(compact.names())
        for key in "abc":
            assert (plain.whole(key), plain.parts(key)) == (compact.whole(key), compact.parts(key))
