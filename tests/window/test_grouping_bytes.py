"""A basket that grows from many events counts only while its itemsets fit in a Kafka record."""

import json
from random import Random

import pytest

from batch.worker.regrouping import regrouped
from stream_miner.events.messages import encode
from stream_miner.events.snapshots import Snapshot
from stream_miner.settings.worker import WorkerSettings
from stream_miner.window.grouping import final_baskets
from stream_miner.window.windows import Windows
from tests import naive
from tests.naive_baskets import Event, Model, json_bytes
from tests.window.grouped import batch_of, settings_for

MESSAGE_BYTES = WorkerSettings().max_record_bytes * 7 // 8
ORDERS = {"length": 9, "by_value": True}


def follow(batches, rules):
    """Compare the table, the export and the audit's baskets with the model. Returns each size."""
    settings, model, table, sizes = settings_for(rules, min_count=1), Model(**rules), {}, []
    windows = Windows(settings)
    for number, events in enumerate(batches):
        for event in events:
            model.add(event)
        windows.append(batch_of(events))
        for _, message in encode(windows.step(), MESSAGE_BYTES, settings):
            assert len(message) <= MESSAGE_BYTES
            naive.fold(table, json.loads(message))
        state, expected = windows.export("k"), model.baskets
        assert table == naive.closed(expected, 1)
        for window in (state.window, regrouped(Snapshot(state, settings, 0)).state.window):
            assert sorted(map(sorted, window.to_lists())) == sorted(expected)
        if number % 3 == 2:
            windows = Windows(settings)
            windows.load(state)
        sizes.append(len(expected))
    return sizes


def names(count, filler, length=100):
    return [f"{number:05}{filler * (length - 6)}." for number in range(count)]


@pytest.mark.parametrize(("filler", "count"), [("x", 10_000), ("\x01", 2000), ("\n", 2000)])
def test_orders_that_outgrow_a_record_stop_counting(filler, count):
    items = names(count, filler)
    batches = [[Event(items[part::4], 0, order) for order in range(5)] for part in range(4)]
    assert follow(batches, ORDERS) == [5, 0, 0, 0]


@pytest.mark.parametrize("filler", ["x", "é", '"', "\\", "\t", "\x7f"])
def test_the_bound_is_exact_and_a_basket_that_shrinks_counts_again(filler):
    items = names(Model.max_bytes // json_bytes(names(1, filler)[0]) - 1, filler)
    last = "z" * (Model.max_bytes - sum(map(json_bytes, items)) - 3)
    lines = [Event([item], 0, 1, "last") for item in (last, last + "z", last)]
    batches = [[Event(items, 0, 1, "first")], *([line] for line in lines)]
    assert follow(batches, ORDERS | {"by_id": True}) == [1, 1, 0, 1]


@pytest.mark.parametrize("rules", [ORDERS | {"by_id": True}, {"span": 12, "gap": 1}])
def test_baskets_that_cross_the_bound_are_those_of_the_model(rules):
    random, items, batches = Random(0), names(120, "\x02", 1000), []
    for now in range(30):
        withdraws = "by_id" in rules and random.random() < 0.3
        chosen = () if withdraws else random.sample(items, 30)
        time = now + random.randrange(3)
        batches.append([Event(chosen, time, random.randrange(2), random.randrange(8), withdraws)])
    assert follow(batches, rules) != follow_without_bound(batches, rules)


def follow_without_bound(batches, rules):
    model = Model(**rules, max_bytes=10**9)
    return [model.size for (event,) in batches if model.add(event) is not None]


def test_names_are_measured_again_when_others_are_forgotten():
    windows, items = Windows(settings_for(ORDERS)), names(100, "\x01", 1000)
    for start in range(0, 80_000, 4000):
        windows.append(batch_of([Event([f"item {n}"], 0, n) for n in range(start, start + 4000)]))
        windows.step()
    windows.append(batch_of([Event([item], 0, "wide") for item in items]))
    windows.step()
    assert windows.status().size.tolist() == [8]


def test_a_file_has_no_such_bound():
    items = names(100, "\x01", 1000)
    events = batch_of([Event([item], 0, 1) for item in items])
    assert list(map(sorted, final_baskets(events, settings_for(ORDERS)).to_lists())) == [items]
