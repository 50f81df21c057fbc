"""The audit of a key whose baskets are made of events."""

import json
from random import Random

import pytest

from batch.worker.regrouping import regrouped
from batch.worker.results import of_key
from stream_miner.events import snapshots
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.window.windows import Windows
from tests import naive
from tests.batch_worker.apps import table_in
from tests.naive_baskets import Event, Model
from tests.window.grouped import COMBINATIONS, batch_of, random_events, random_rules, settings_for


def stored_after(events, rules):
    settings = settings_for(rules, min_count=1)
    windows = Windows(settings)
    windows.append(batch_of(events))
    windows.step()
    return snapshots.decode(snapshots.encode(snapshots.Snapshot(windows.export("k"), settings, 0)))


def result_of(snapshot):
    return json.loads(of_key(snapshot, ResultSettings(max_rules=0), "source").value)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("options", COMBINATIONS, ids="+".join)
def test_the_stored_events_give_the_baskets_of_the_model_and_pass(options, timed):
    for seed in range(8):
        random = Random(seed)
        rules = random_rules(random, options, timed)
        events, model = random_events(random, rules, 120), Model(**rules)
        for event in events:
            model.add(event)
        snapshot = stored_after(events, rules)
        baskets = regrouped(snapshot).state.window.to_lists()
        assert sorted(map(sorted, baskets)) == sorted(model.baskets)
        result = result_of(snapshot)
        assert (result["audit"]["passed"], result["size"]) == (True, model.size)
        assert table_in(result) == naive.closed(model.baskets, 1)


@pytest.mark.parametrize("fault", ["an order in two", "a repeat counted", "a session too long"])
def test_a_table_that_fits_wrongly_grouped_baskets_fails(fault):
    events = [Event(["a"], 0, 1, 1), Event(["b"], 1, 1, 2), Event(["c"], 1, 2, 3)]
    snapshot = stored_after(events, {"length": 9, "by_value": True, "by_id": True, "gap": 2})
    assert result_of(snapshot)["audit"]["passed"]
    stored = snapshot.state.standing.events
    if fault == "a session too long":
        stored.times[1] += 10**7
    else:
        name = "basket" if fault == "an order in two" else "id"
        for word in (f"{name}_low", f"{name}_high"):
            stored.labels[word][2] = stored.labels[word][0]
    assert not result_of(snapshot)["audit"]["passed"]
