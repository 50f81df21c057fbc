"""What the detector promises of any stream: true counts, and no dependence on how it is fed."""

import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from stream_miner.errors import MinerError
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.window.windows import Windows
from tests.naive_baskets import Event, Model
from tests.window.grouped import batch_of, settings_for

GROUPINGS = {
    "plain": {},
    "by id": {"by_id": True},
    "by value": {"by_value": True},
    "sessions with ids": {"by_value": True, "gap": 20, "by_id": True},
}
KEYS = ("a", "b", "small")
every_kind = pytest.mark.parametrize(
    ("grouping", "timed", "target"),
    [
        (grouping, timed, target)
        for grouping in GROUPINGS
        for timed in (False, True)
        for target in (None, "error")
    ],
)


def stream(rng, length, grouping):
    """Out of order, with gaps and late events. A few items at a time are common and failing."""
    events, keys, now, hot = [], [], 1000.0, []
    for number in range(length):
        if number % 700 == 0:
            hot = [[f"hot{rng.randrange(3)}", *rng.sample("pq", rng.randrange(3))]] * rng.randrange(
                2
            )
            hot += [[f"new{number}", "twin"]] * (number % 2100 == 1400)
        now += rng.expovariate(4) + 150 * (rng.random() < 0.0005)
        items = {*rng.sample("pqrstuv", rng.randrange(3)), f"rare{rng.randrange(400)}"}
        if rng.random() < 0.1:
            items.add(f"hot{rng.randrange(3)}")
        failing = 0.02
        if hot and rng.random() < 0.4:
            items, failing = items.union(rng.choice(hot)), 0.8
        if rng.random() < failing:
            items.add("error")
        withdraws = grouping.get("by_id", False) and rng.random() < 0.03
        late = rng.choice([0] * 50 + [3, 10, 400])
        basket = None if withdraws else number // 3 + rng.randrange(2)
        line = number - rng.choice([0] * 9 + [rng.randrange(40)])
        events.append(
            Event(() if withdraws else sorted(items), int(now) - late, basket, line, withdraws)
        )
        keys.append(rng.choices(KEYS, (50, 40, 1))[0])
    return events, keys


def case(grouping, timed, target):
    rng = random.Random(f"{grouping} {timed} {target}")
    rules = GROUPINGS[grouping] | ({"span": 320} if timed else {"length": rng.randrange(400, 600)})
    events, keys = stream(rng, 8000, GROUPINGS[grouping])
    return rng, rules, events, keys, SignalSettings(target=target, accept_after=1)


def baskets_of(events, keys, window):
    batch = batch_of(events, keys)
    return batch if window.grouped else replace(batch, labels=None)


def by_key(signals):
    return sorted(signals, key=lambda signal: signal.key)


def at_once(events, keys, window, settings):
    windows, batch = Windows(window), baskets_of(events, keys, window)
    detector = Detector(windows, settings)
    return detector, by_key(detector.look(batch, windows.append(batch)))


def restarted(windows, detector, rng):
    """In another order, so that the items get other numbers."""
    new_windows = Windows(windows.settings)
    new_detector = Detector(new_windows, detector.settings)
    for key in rng.sample(KEYS, len(KEYS)):
        if key in windows:
            new_windows.load(windows.export(key))
            new_detector.load(key, detector.export(key))
    return new_windows, new_detector


@every_kind
def test_signals_do_not_depend_on_batches_steps_restarts_or_thresholds(grouping, timed, target):
    rng, rules, events, keys, settings = case(grouping, timed, target)
    whole, expected = at_once(events, keys, settings_for(rules), settings)
    assert {signal.state for signal in expected} == {"firing", "resolved"}

    for slide, min_count in ((None, 40), (rng.randrange(20, 300), 15)):
        window = settings_for(rules, slide=slide, min_count=min_count)
        windows, signals, start = Windows(window), [], 0
        detector = Detector(windows, settings)
        while start < len(events):
            end = start + rng.choice([1, 1, 2, 7, 60, 400])
            batch = baskets_of(events[start:end], keys[start:end], window)
            signals += detector.look(batch, windows.append(batch))
            start, chance = end, rng.random()
            if chance < 0.4:
                windows.step()
            elif chance < 0.6:
                windows, detector = restarted(windows, detector, rng)
        assert by_key(signals) == expected
        assert [detector.export(key) for key in KEYS] == [whole.export(key) for key in KEYS]


@every_kind
def test_each_signal_fires_and_resolves_once_with_true_counts(grouping, timed, target):
    _, rules, events, keys, settings = case(grouping, timed, target)
    detector, signals = at_once(events, keys, settings_for(rules), settings)

    fired = {signal.id: signal for signal in signals if signal.state == "firing"}
    assert len(fired) == sum(signal.state == "firing" for signal in signals)
    for signal in signals:
        assert 0 < len(signal.evidence) <= 32
        assert [point.seq for point in signal.evidence] == sorted(p.seq for p in signal.evidence)
        if signal.state == "resolved":
            first = fired.pop(signal.id)
            assert (first.items, first.time) == (signal.items, signal.since)
            assert first.seq < signal.seq == signal.evidence[-1].seq
    assert by_key(detector.firing()) == by_key(fired.values())
    assert detector.firing_count == len(fired)

    # The model is slow, so it follows one key to its third message.
    own, model = [signal for signal in signals if signal.key == "a"][:3], Model(**rules)
    assert own
    for event in (event for event, key in zip(events, keys, strict=True) if key == "a"):
        if own:
            model.add(event)
        while own and own[0].seq == model.seq:
            assert_true_counts(own.pop(0), model)
    assert not own


def assert_true_counts(signal, model):
    dated = model.dated_baskets
    if model.span:
        recent = [items for items, time in dated if time > model.time - model.span // 8]
    else:
        size = max(len(dated) * (model.length // 8) // model.length, 8)
        recent = [items for items, _ in dated[-size:]]

    def counted(baskets):
        group = [items for items in baskets if set(signal.items) <= set(items)]
        if signal.target:
            return sum(signal.target in items for items in group), len(group)
        return len(group), len(baskets)

    assert (signal.count, signal.of) == counted(recent)
    if signal.state == "firing":
        drawn = [(point.count, point.of) for point in signal.evidence]
        assert tuple(np.sum(drawn, axis=0)) == counted([items for items, _ in dated])


def small_key(usual, unusual):
    rows = [[f"item{n % 5}"] for n in range(usual)] + [["new"]] * unusual
    return [Event(items, n, None, None, False) for n, items in enumerate(rows)]


def test_a_key_of_a_few_dozen_baskets_is_covered():
    _, signals = at_once(small_key(56, 8), None, WindowSettings(), SignalSettings())
    assert [(signal.items, signal.count, signal.of) for signal in signals] == [(("new",), 8, 8)]


def test_signals_can_be_switched_on_for_a_full_window():
    window, events = WindowSettings(window=timedelta(seconds=800)), small_key(2000, 100)
    windows = Windows(window)
    windows.append(baskets_of(events[:1990], None, window))
    windows.step()
    batch = baskets_of(events[1990:], None, window)
    signals = Detector(windows, SignalSettings()).look(batch, windows.append(batch))
    assert [signal.items for signal in signals] == [("new",)]
    assert signals == at_once(events, None, window, SignalSettings())[1]


def test_a_dropped_key_resolves_its_signals_and_leaves_nothing():
    detector, (fired,) = at_once(small_key(56, 8), None, WindowSettings(), SignalSettings())
    assert (detector.firing("k"), detector.firing("other")) == ([fired], [])
    (resolved,) = detector.drop(["other", "k"])
    assert (resolved.id, resolved.state, resolved.reason) == (fired.id, "resolved", "dropped")
    assert (detector.firing(), detector.firing_count, detector.export("k")) == ([], 0, b"")


def test_a_quiet_key_has_no_state():
    detector, signals = at_once(small_key(5000, 0), None, WindowSettings(), SignalSettings())
    assert (signals, detector.export("k")) == ([], b"")


def test_damaged_state_is_refused():
    detector, _ = at_once(small_key(56, 8), None, WindowSettings(), SignalSettings())
    state = detector.export("k")
    with pytest.raises(MinerError, match="damaged"):
        detector.load("k", state[:-9])
    with pytest.raises(MinerError, match="format 2"):
        detector.load("k", b"\x02" + state[1:])
