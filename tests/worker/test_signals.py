"""The mine agent's signals are those of one detector that is given all the events at once."""

from dataclasses import replace

import pytest

from stream_miner.events.progress import Revision
from stream_miner.events.stored_settings import encode_settings
from stream_miner.settings.signals import SignalSettings
from tests.signals.test_detector import at_once, baskets_of, by_key, case
from tests.window.grouped import settings_for
from tests.worker.partition import Partition, disturb, limit_transactions

CALM, RISE = [["a"]] * 56, [["a", "new"]] * 8


def firing_partition(**limits):
    partition = Partition(limits, window=64)
    partition.look_for_signals(SignalSettings())
    partition.route([("k", basket) for basket in CALM + RISE])
    partition.drain()
    assert [(each.state, each.items) for each in partition.signals] == [("firing", ("new",))]
    return partition


def endings(partition):
    first, *later = partition.signals
    assert all(each.id == first.id and each.state == "resolved" for each in later)
    return [each.reason for each in later]


@pytest.mark.parametrize("slide", [None, 90])
@pytest.mark.parametrize(
    ("grouping", "timed", "target"),
    [("plain", False, None), ("plain", True, "error"), ("sessions with ids", True, None)],
)
def test_batches_restarts_slow_keys_and_new_thresholds_change_no_signal(
    monkeypatch, grouping, timed, target, slide
):
    limit_transactions(monkeypatch, 200)
    rng, rules, events, keys, settings = case(grouping, timed, target)
    window = settings_for(rules, slide=slide, min_count=30)
    _, expected = at_once(events, keys, window, settings)
    assert {signal.state for signal in expected} == {"firing", "resolved"}

    partition, start = Partition(settings=window, max_bytes=10**5), 0
    partition.look_for_signals(settings)
    while start < len(events):
        end = start + rng.choice([1, 7, 60, 400])
        partition.append(baskets_of(events[start:end], keys[start:end], window))
        start = end
        if rng.random() < 0.1:
            revised = encode_settings(replace(window, min_count=rng.randrange(20, 40)))
            partition.revision = Revision(partition.revision.number + 1, revised)
        disturb(partition, rng)
    partition.drain()
    assert by_key(partition.signals) == expected


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("cause", ["expiry", "forgetting", "another window"])
def test_a_signal_is_resolved_once_when_its_window_goes(cause, restart):
    partition = firing_partition(key_ttl="10s")
    if restart:
        partition.restart()
    if cause == "expiry":
        partition.miner.settled = 100
    elif cause == "another window":
        partition.revise(window=100)
    partition.commit(to_forget=["k"] * (cause == "forgetting"))
    assert partition.signal_states == {"k": b""}
    partition.restart()
    partition.drain()
    assert endings(partition) == ["dropped"]


def test_a_window_that_the_settings_do_not_suit_is_mined_without_signals():
    partition = firing_partition()
    partition.revise(window=10)
    partition.route([("k", basket) for basket in CALM + RISE])
    partition.drain()
    assert endings(partition) == ["dropped"]
    assert partition.tables()["k"]


def test_a_full_window_is_the_baseline_as_soon_as_signals_are_switched_on():
    partition = Partition(window=64)
    partition.route([("k", basket) for basket in CALM])
    partition.drain()
    partition.look_for_signals(SignalSettings())
    partition.route([("k", basket) for basket in RISE])
    partition.drain()
    assert partition.signals == firing_partition().signals


def test_a_state_is_stored_only_while_there_is_one_and_when_it_changes():
    partition = firing_partition()
    partition.route([("quiet", basket) for basket in CALM * 2])
    assert not partition.commit().signal_states
    partition.route([("k", basket) for basket in CALM * 4])
    assert partition.commit().signal_states == {"k": b""}
    assert endings(partition) == ["recovered"]
