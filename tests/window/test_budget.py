"""A step that is out of time, cancelled or interrupted leaves its key as it was."""

import random
import signal
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from stream_miner import Window
from stream_miner.errors import MinerError
from stream_miner.settings.window import WindowSettings
from stream_miner.window.key_state import SCALARS
from stream_miner.window.windows import Cancelled, Windows
from tests.window.test_windows import (
    Model,
    batch_of,
    check,
    give_few_items_bits,
    offer_all,
    random_events,
    random_settings,
    random_tuning,
    tune,
)

# Under these settings, these baskets have 2**40 closed itemsets, of which none is reported.
ENDLESS = {"max_itemsets": 10**8, "max_table_size": 100_000, "min_length": 100, "min_count": 1}
HARD = [[str(item) for item in range(40) if item != lacking] for lacking in range(40)]


def contents(windows, key):
    state = windows.export(key)
    baskets = [(each.to_lists(), each.times.tolist()) for each in (state.window, state.waiting)]
    return [getattr(state, name) for name in SCALARS], baskets


def quick_and_slow():
    windows = Windows(WindowSettings(**ENDLESS))
    windows.append(batch_of([("quick", 0, ["a"]), *(("slow", 0, items) for items in HARD)]))
    windows.append(batch_of([("last", 0, ["a"])]))
    return windows


@contextmanager
def signalled(handler):
    """Have the handler called once, in the middle of the next long computation."""
    list(Window(**ENDLESS).slide([["compiled"]] * 20))
    quick_and_slow().status()
    earlier = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


@pytest.mark.parametrize("timed", [False, True], ids=["count", "time"])
@pytest.mark.parametrize("seed", range(40))
def test_a_step_may_be_stopped_at_any_point(seed, timed, monkeypatch):
    rng = random.Random(2000 + seed)
    if seed % 3 == 0:
        give_few_items_bits(monkeypatch, rng.choice([1, 2, 5]))
    # With no time at all, a key stops at its first look at the clock.
    tune(monkeypatch, work_between_checks=rng.choice([260, 520, 560, 700, 1100, 2000]))
    settings, max_table_bytes = random_settings(rng, timed), random_tuning(rng, monkeypatch)
    windows, models = Windows(settings), {key: Model(settings, max_table_bytes) for key in "ab"}
    events = random_events(rng, 400, "ab")
    while events:
        size = rng.choice([1, 7, 30, 100])
        offer_all(windows, models, events[:size])
        events = events[size:]
        before = {key: contents(windows, key) for key in models if key in windows}
        changes = windows.step(seconds=rng.choice([0, 0, None]))
        check(changes, models)
        assert set(changes.unfinished) == set(windows.behind())
        for key in set(before) - set(changes.keys):
            assert contents(windows, key) == before[key]
        restated = windows.restate(models, seconds=0)
        assert restated.mismatches == []
        assert sorted(restated.keys + restated.unfinished) == sorted(before)
        check(restated, models)
    check(windows.step(flush=True), models)


def test_one_slow_key_does_not_hold_up_the_others():
    windows = quick_and_slow()
    before = contents(windows, "slow")
    changes = windows.step(seconds=0.05)
    assert (changes.keys, changes.unfinished) == (["quick", "last"], ["slow"])
    assert contents(windows, "slow") == before
    assert windows.step(mute=True, seconds=0.05).unfinished == ["slow"]
    assert windows.step(["quick"], seconds=0.05).unfinished == []


def test_a_load_that_is_out_of_time_changes_nothing():
    windows = quick_and_slow()
    state = windows.export("slow")
    state = replace(state, seq=40, window=state.waiting, waiting=state.window)
    before = contents(windows, "quick")
    assert not windows.load(replace(state, key="quick"), remine=True, seconds=0.02)
    assert not windows.load(replace(state, key="new"), remine=True, seconds=0.02)
    assert (contents(windows, "quick"), "new" in windows) == (before, False)
    assert windows.load(state, seconds=0.02)
    assert windows.restate(["slow"], seconds=0.02).unfinished == ["slow"]


def test_another_thread_cancels_a_step():
    windows = quick_and_slow()
    before = contents(windows, "slow")
    windows.step([])
    threading.Timer(0.1, windows.cancel).start()
    with pytest.raises(Cancelled) as raised:
        windows.step()
    assert contents(windows, "slow") == before
    assert sorted(raised.value.changes.keys + windows.step(["quick", "last"]).keys) == [
        "last",
        "quick",
    ]


def test_a_cancellation_that_comes_too_soon_is_not_lost():
    windows = quick_and_slow()
    windows.cancel()
    with pytest.raises(Cancelled):
        windows.step()
    assert windows.step(["quick"]).keys == ["quick"]


@pytest.mark.parametrize("sliding", [False, True], ids=["extend", "slide"])
def test_ctrl_c_leaves_a_window_as_it_was(sliding):
    window = Window(**ENDLESS | {"min_length": 1, "containing": ["a"]})
    window.extend([["a", "b"], ["a"]])
    with signalled(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        next(window.slide(HARD * 8, step=40)) if sliding else window.extend(HARD)
    assert dict(window.itemsets()) == {("a",): 2, ("a", "b"): 1}
    delta = window.add(["a"])
    assert (delta.seq, list(delta.updated)) == (3, [(("a",), 3, 2)])


def test_a_signal_handler_cannot_change_a_window_under_its_step():
    windows = quick_and_slow()
    with signalled(lambda *_: windows.drop(["slow"])), pytest.raises(MinerError, match="a step"):
        windows.step()
    assert windows.export("slow").waiting.to_lists() == HARD
