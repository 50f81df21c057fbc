"""`Window` with basket values, ids, sessions and periods."""

import copy
import pickle
from datetime import UTC, datetime, timedelta
from random import Random

import pandas as pd
import pytest

from stream_miner import InputError, Window
from tests import naive
from tests.naive_baskets import Model
from tests.window.grouped import COMBINATIONS, random_events, random_rules

START = datetime(2026, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def table(window):
    return {itemset.items: itemset.count for itemset in window.itemsets()}


def window_for(model):
    spans = {"basket_gap": model.gap, "basket_every": model.every, "window": model.span}
    return Window(
        **{"window": model.length} | {name: f"{span}s" for name, span in spans.items() if span},
        max_basket_size=model.max_basket_size,
        min_count=2,
    )


def columns(model, events):
    return {
        "baskets": [event.items for event in events],
        "times": [datetime.fromtimestamp(event.time, UTC) for event in events],
        "basket": [event.basket for event in events] if model.by_value else None,
        "id": [event.id for event in events] if model.by_id else None,
    }


@pytest.mark.parametrize("timed", [False, True], ids=["count", "time"])
@pytest.mark.parametrize("options", COMBINATIONS, ids="+".join)
def test_every_method_follows_the_model(options, timed):
    random = Random(f"{options} {timed}")
    rules = random_rules(random, options, timed)
    model = Model(**rules | {"max_items": 10_000, "max_window_size": 10_000_000})
    window, events = window_for(model), random_events(random, rules, 300)

    def compare(delta, taken):
        for event in taken:
            model.add(event)
        assert (delta.seq, delta.size) == (model.seq, model.size)
        assert delta.total == len(naive.closed(model.baskets, 2))

    while events:
        size = random.choice([1, 5, 60])
        batch, events = events[:size], events[size:]
        gone = [event._replace(time=None) for event in batch if event.withdraws]
        batch = [event for event in batch if not event.withdraws]
        given, method = columns(model, batch), random.choice(["add", "extend", "slide", "lazily"])
        if method == "add":
            for row, event in enumerate(batch):
                values = {name: given[name] and given[name][row] for name in ("basket", "id")}
                compare(window.add(event.items, given["times"][row], **values), [event])
        elif method == "extend":
            compare(window.extend(**given), batch)
        else:
            given["baskets"] = iter(given["baskets"]) if method == "lazily" else given["baskets"]
            for number, delta in enumerate(window.slide(step=2, **given)):
                compare(delta, batch[2 * number : 2 * number + 2])
                if number == 11:
                    assert table(window) == naive.closed(model.baskets, 2)
        if gone:
            compare(window.withdraw(*(event.id for event in gone)), gone)
        window = random.choice([window, copy.copy(window), pickle.loads(pickle.dumps(window))])
        assert table(window) == naive.closed(model.baskets, 2)


def test_values_and_ids_may_begin_at_any_time():
    window = Window(10, min_count=1, max_basket_size=3)
    window.add(basket=["tea", "milk"])
    window.add(["tea"], basket="o1")
    window.add(["jam"], basket="o1", id=7)
    assert table(window) == {("tea",): 2, ("milk", "tea"): 1, ("jam", "tea"): 1}
    assert window.add(["a", "b", "c", "d"], basket="o1", id="7").size == 1
    delta = window.withdraw(7.0, "unknown")
    assert (delta.seq, delta.size) == (6, 2)
    assert table(window) == {("tea",): 2, ("milk", "tea"): 1}


def test_dictionaries_are_events():
    window = Window(min_count=1, basket="order", id="line", items="sku", delete_when="gone")
    window.extend({"order": 1, "line": sku, "sku": sku, "key": sku} for sku in "abc")
    assert window.add({"line": "b", "gone": True}).seq == 4
    assert [delta.size for delta in window.slide([{"order": 2, "line": 9, "sku": "a"}])] == [2]
    assert table(window) == {("a",): 2, ("a", "c"): 1}


def test_a_frame_holds_whole_baskets_unless_a_span_is_given():
    frame = pd.DataFrame({"user": [1, 1, 1], "page": [*"abc"], "at": [at(0), at(5), at(99)]})
    options = {"min_count": 1, "basket": "user", "items": "page", "time": "at"}
    whole, sessions = Window("1h", **options), Window("1h", basket_gap="10s", **options)
    assert [whole.extend(frame).seq for _ in range(2)] == [1, 2]
    assert [sessions.extend(frame).seq for _ in range(2)] == [3, 6]
    assert table(whole) == {("a", "b", "c"): 2}
    assert table(sessions) == {("a", "b"): 1, ("c",): 1}


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda window: window.add(["a"]), "needs a time for every event"),
        (lambda window: window.add(["a"], at(1), id=1), "give an id with every event"),
        (lambda window: window.add(["a"], at(1), basket=" "), "event 1 has no basket value"),
        (lambda window: window.add(["a"], at(1), basket={}), "must be text"),
        (lambda window: window.extend([["a"]], [at(1)], basket="o"), "in a list"),
        (lambda window: window.extend([["a"]], [at(1)], basket=[1, 2]), "one basket value for"),
    ],
)
def test_bad_input_leaves_the_window_as_it_was(call, reason):
    window = Window(min_count=1, basket_gap="1m")
    window.add(["b"], at(0))
    with pytest.raises(InputError, match=reason):
        call(window)
    assert window.add(["c"], at(2)).seq == 2
    assert table(window) == {("b", "c"): 1}


def test_slide_stops_at_the_event_that_a_full_window_refuses():
    window, seqs = Window(min_count=1, max_window_size=30), []
    with pytest.raises(InputError, match="max-window-size"):
        seqs += (delta.seq for delta in window.slide([["a"]] * 50, basket=[1] * 50, id=range(50)))
    assert seqs == list(range(1, 31))
    assert window.withdraw(0).seq == 31
