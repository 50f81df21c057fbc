"""`Window.add` takes a short way where it can. Nothing but its speed may show that."""

import pickle
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from unittest.mock import patch

import pytest

from stream_miner import InputError, Window
from stream_miner.window.windows import Windows
from tests.window.test_library import fold
from tests.window.test_windows import Model, random_events, random_settings

START = datetime(2024, 3, 1, tzinfo=UTC)
OPTIONS = [
    "min_count",
    "min_support",
    "max_itemsets",
    "min_length",
    "containing",
    "max_window_size",
]


def everything_in(delta):
    changes = [sorted(each) for each in (delta.added, delta.updated, delta.removed)]
    return changes, delta.seq, delta.time, delta.size, delta.min_count, delta.limited, delta.total


def outcome(step, *arguments, **keywords):
    try:
        return everything_in(step(*arguments, **keywords))
    except InputError as error:
        return str(error)


def counting(method):
    return patch.object(Windows, method, autospec=True, side_effect=getattr(Windows, method))


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_every_step_equals_brute_force(seed, timed):
    rng = random.Random(seed)
    settings = replace(random_settings(rng, timed), slide=None)
    window = Window(settings.window, **{name: getattr(settings, name) for name in OPTIONS})
    model, table = Model(settings), {}
    for _, time, items in random_events(rng, 200):
        moment = START + timedelta(microseconds=time)
        if model.offer(time, items) == "full":
            with pytest.raises(InputError, match="--max-window-size"):
                window.add(items, moment)
            continue
        delta = window.add(items, moment)
        scalars = {name: getattr(delta, name) for name in ("size", "min_count", "limited")}
        assert (fold(table, delta), scalars) == model.expected(len(model.taken))


def wide_baskets(rng, length):
    """Over 64 items each, in bundles, so that the table stays small."""
    bundles = [[f"{bundle}-{number}" for number in range(25)] for bundle in "abcdef"]
    return [[*chain(*rng.sample(bundles, rng.randint(2, 4)))] for _ in range(length)]


def drifting_baskets(rng, length):
    return [items for _, _, items in random_events(rng, length)]


@pytest.mark.parametrize(
    ("make", "size", "min_count"),
    [(wide_baskets, 700, 90), (drifting_baskets, 1500, 4), (drifting_baskets, 513, 30)],
)
@pytest.mark.parametrize("seed", range(3))
def test_large_windows_take_the_short_way_to_the_deltas_of_the_long_one(
    seed, make, size, min_count
):
    baskets = make(random.Random(seed), size + 700)
    window, twin = Window(size, min_count=min_count), Window(size, min_count=min_count)
    for each in (window, twin):
        each.extend(baskets[:size])
    with counting("step_at") as general_steps:
        deltas = list(map(window.add, baskets[size:]))  # read only later, so they must stay valid
    assert general_steps.call_count < 10
    assert list(map(everything_in, deltas)) == list(map(everything_in, twin.slide(baskets[size:])))
    assert dict(window.itemsets()) == dict(twin.itemsets())


ODD_VALUES = [" a", "a\u3000", "é", "\xa0é", "", None, 7, 7.0, "7", True, "long" * 3, "\ud800", []]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ignore_items": ["b", 7]},
        {"max_basket_size": 3},
        {"max_items": 3, "max_item_length": 9},
    ],
)
@pytest.mark.parametrize("grouping", [None, {}, {"basket_gap": "5s"}])
def test_odd_input_is_taken_or_refused_as_a_batch_of_one_is(options, grouping):
    rng = random.Random(0)
    window, twin = (Window("30s", min_count=2, **options, **grouping or {}) for _ in range(2))
    for number in range(400):
        items = rng.choices("abcd", k=rng.randint(0, 4)) + rng.sample(ODD_VALUES, rng.randint(0, 1))
        second = number - rng.choice([0, 0, 0, 2, 40])
        given = {"time": START + timedelta(seconds=second) if rng.random() < 0.97 else None}
        if grouping is not None:
            given["basket"] = rng.choice([number // 3] * 20 + [None, " ", {}, ("x", 1)])
            given["id"] = rng.choice([None, None, number, number - 4, ""]) if number > 200 else None
        listed = {name: None if value is None else [value] for name, value in given.items()}
        expected = outcome(twin.extend, [items], listed.pop("time"), **listed)
        assert outcome(window.add, rng.choice([list, tuple])(items), **given) == expected


def test_a_basket_from_a_fast_clock_counts_at_its_arrival_or_is_refused():
    window, now = Window("15m", min_count=2), datetime.now(UTC)
    assert now <= window.add(["a"], now + timedelta(minutes=59)).time <= datetime.now(UTC)
    with pytest.raises(InputError, match="--max-future"):
        window.add(["a"], now + timedelta(days=1))


def test_events_take_the_short_way():
    window = Window(10, min_count=1)
    window.add(["a"], basket=0, id=0)
    with counting("append") as batches:
        window.add(["b"], basket=0, id=1)
        window.add(["c"], basket=0, id=0)
    assert (batches.call_count, dict(window.itemsets())) == (0, {("b", "c"): 1})


def test_names_that_have_left_are_forgotten_and_earlier_deltas_keep_theirs():
    window = Window(50, min_count=2)
    baskets = ([f"pair {n // 2}", *(f"once {n} {k}" for k in range(40))] for n in range(4000))
    deltas = list(map(window.add, baskets))
    assert window._windows.status().memory < 4_000_000  # all the names would take twice this
    added = [change.items for delta in deltas for change in delta.added]
    assert added == [(f"pair {n}",) for n in range(2000)]


def test_a_pickled_delta_holds_only_its_own_step():
    window = Window(10, min_count=2)
    *_, delta, _ = map(window.add, [["secret"]] * 3 + [["tea"]] * 2 + [["later"]])
    stored = pickle.dumps(delta)
    assert b"secret" not in stored and b"later" not in stored
    assert everything_in(pickle.loads(stored)) == everything_in(delta)
    assert list(pickle.loads(pickle.dumps(delta.added))) == [(("tea",), 2, None)]
