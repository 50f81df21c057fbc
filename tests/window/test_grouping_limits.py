"""Grouped windows on endless streams, under other settings, and when a step is stopped."""

from dataclasses import replace

import numpy as np
import pytest

from stream_miner.errors import MinerError
from stream_miner.settings.window import WindowSettings
from stream_miner.window.grouping import final_baskets
from stream_miner.window.windows import Cancelled, Windows
from tests.naive_baskets import Event
from tests.window.grouped import batch_of


def windows_with(events, **settings):
    windows = Windows(WindowSettings(min_count=1, **settings))
    windows.append(batch_of(events))
    windows.step()
    return windows


def baskets_in(windows):
    return [sorted(basket) for basket in windows.export("k").window.to_lists()]


ENDLESS = {
    "new ids and items": (
        {"window": 100, "basket": "b", "id": "i"},
        lambda n: Event([f"item {n}", "a"], n, n // 5, n),
    ),
    "new ids in time": ({"window": "500s", "id": "i"}, lambda n: Event("a", n, None, n)),
    "replacements": ({"id": "i"}, lambda n: Event("abc"[n % 3], n, None, n % 50)),
    "unknown withdrawals": ({"id": "i"}, lambda n: Event((), n, None, n, withdraws=True)),
    "one session": ({"basket_gap": "5s"}, lambda n: Event("abc"[n % 3], n)),
    "one session of new items": (
        {"basket_gap": "5s", "max_items": 100},
        lambda n: Event([f"item {n}"], n),
    ),
    "one session of new ids": (
        {"basket_gap": "1d", "id": "i", "max_window_size": 300},
        lambda n: Event("a", n // 2, None, n),
    ),
}


@pytest.mark.parametrize(("settings", "event"), ENDLESS.values(), ids=ENDLESS)
def test_memory_stays_flat(settings, event):
    windows, memory = Windows(WindowSettings(**settings)), []
    for start in range(0, 120_000, 2000):
        windows.append(batch_of([event(n) for n in range(start, start + 2000)]))
        windows.step()
        memory.append(windows.status().memory)
    assert max(memory[40:]) <= 1.1 * max(memory[:40])
    assert not windows.restate(["k"]).mismatches


def test_items_keep_their_names_when_others_are_forgotten():
    windows = windows_with([Event(["kept"], 0, "old", 0)], basket="b", id="i", max_basket_size=2)
    windows.append(batch_of([Event(["x", "y"], 0, "old", 1)]))  # so that it has no column
    for start in range(0, 80_000, 4000):
        windows.append(batch_of([Event([f"item {start + n}"], 0, "new", 2) for n in range(4000)]))
        windows.step()
    windows.append(batch_of([Event(id=1, withdraws=True)]))
    windows.step()
    assert baskets_in(windows) == [["kept"], ["item 79999"]]


def test_small_keys_stay_small():
    windows = Windows(WindowSettings(basket="b", id="i"))
    keys = [str(n // 3) for n in range(6000)]
    windows.append(batch_of([Event("a", n, n // 2, n) for n in range(6000)], keys))
    windows.step()
    assert windows.status().size.tolist() == [2] * 2000
    assert windows.status().memory < 500 * 2000


def test_sessions_are_found_in_any_order():
    times = np.random.default_rng(0).permutation(60_000).tolist()
    events = batch_of([Event("a", time // 3 * 10 + time % 3) for time in times])
    sessions = final_baskets(events, WindowSettings(basket_gap="1s"))
    assert sorted(sessions.times.tolist()) == list(range(0, 200_000 * 10**6, 10**7))


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({"window": 1}, [["c", "d"]]),
        ({"window": "25s"}, [["c", "d"]]),
        ({"max_basket_size": 1}, [["a"]]),
        ({"delete_when": "gone"}, [["a"], ["c", "d"]]),
        ({"basket": "other"}, [["a", "b"], ["c"], ["d"]]),
        ({"basket_gap": "1h"}, [["a", "b"], ["c"], ["d"]]),
        ({"basket": None, "id": None}, [["a", "b"], ["c"], ["d"]]),
    ],
)
def test_labels_are_kept_only_while_they_mean_the_same(changed, expected):
    events = [Event("a", 0, 1, 1), Event("b", 20, 1, 2), Event("c", 30, 2, 3)]
    old = windows_with(events, basket="b", id="i")
    old.append(batch_of([Event("d", 31, 2, 4), Event(id=2, withdraws=True)]))
    new = Windows(replace(old.settings, **changed))
    assert new.load(old.export("k"), remine=True)
    new.step()
    assert baskets_in(new) == expected
    assert not new.restate(["k"]).mismatches


def test_whole_baskets_join_no_session_even_after_a_load():
    plain = windows_with([Event("a", 0), Event("b", 1)])
    windows = Windows(WindowSettings(min_count=1, basket_gap="1m"))
    windows.load(plain.export("k"), remine=True)
    windows.append(replace(batch_of([Event("c", 2)]), labels=None))
    windows.load(windows.export("k"))
    windows.append(batch_of([Event("d", 3), Event("e", 4)]))
    windows.step()
    assert baskets_in(windows) == [["a"], ["b"], ["c"], ["d", "e"]]


def test_a_basket_that_lost_items_to_the_limit_never_counts():
    events = [Event(item, 0, "wide") for item in "abcde"] + [Event("x", 0, "narrow")]
    old = windows_with(events, basket="b", max_items=2)
    new = Windows(replace(old.settings, max_items=9))
    new.load(old.export("k"), remine=True)
    assert baskets_in(new) == [["x"]]


def test_damaged_places_are_refused():
    windows = windows_with([Event("a", 0, 1), Event("b", 1, 2)], basket="b")
    state = windows.export("k")
    for places in ([0], [0, 1], [0, -1]):
        standing = replace(state.standing, places=np.array(places))
        with pytest.raises(MinerError, match="out of order"):
            windows.load(replace(state, standing=standing))
    assert baskets_in(windows) == [["a"], ["b"]]


def test_a_stopped_step_leaves_the_key_as_it_was():
    windows = windows_with([Event("a", 0, 0, 0)], basket="b", id="i", window=3)
    windows.append(batch_of([Event("b", 0, n // 9, n) for n in range(90_000)]))
    assert windows.step(seconds=0).unfinished == ["k"]
    windows.cancel()
    with pytest.raises(Cancelled):
        windows.step()
    assert baskets_in(windows) == [["a"]]
    windows.step(until={"k": 11})
    assert baskets_in(windows) == [["b"], ["b"]]
    assert windows.step().reports[["seq", "size"]].tolist() == [(90_001, 3)]
