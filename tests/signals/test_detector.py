"""What the detector promises of any stream: true counts, and no dependence on how it is fed."""

import base64
import random
import zlib
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts
from stream_miner.errors import MinerError
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.window.windows import Windows
from tests.naive_baskets import Event
from tests.window.grouped import SECOND, batch_of, dated, settings_for

GROUPINGS = {
    "plain": {},
    "by id": {"by_id": True},
    "by value": {"by_value": True},
    "sessions with ids": {"by_value": True, "gap": 20, "by_id": True},
}
STORED = (  # format 1, compressed
    "c-rNaJ!lhQ7{~Kv38lnRN-U+6SW1bd4R4Z5o5a!{A~;wlI|){=$$RCjNoek@IyeXg(a9=KcCq=WgBCZ7pqzsRDdMUi1w"
    "lIKQgCo_FuCVxO~dn8XMG9$_+Nh9^ZwsEIQP9bzV+3GC*_x~rf<2J<!;Jq6YVpvy><FA`<wiWLl3%_w-j~%)k(}d6Z`3"
    "Mg^(Vk582Xm|5juhGJtGHb|5>EL1Y)Q8`*>GZJOVQ>_-kD!^lD85Hf-k$QV*Vjv$lBG;$0%-gK^e=Y8TZob$#o<kORo-"
    "(P|}bsO@BRmkTzAb<V>S@$}R(EfVVp;}NOf1ieY?FQtZ4<X-t0r}8J$aj7~4g{S?qTW{=+DFbpUY>^>x(m6o2Km@K$ZO"
    "vq$6B5DM13B1XdgcX*_Mz`E<%30;%$7d{+H!BfPd@#>)c&STdwvMBl~Pd6Cx{;y3iCQnb6~<IeGojT*b6BOICHGXyj)r"
    "h9z_6QYkO5RxPbKD=oWZ%6YYH89BKgO^u3S5v~2Egh-2MTErtlh;tRw$Y=iWccyS9Z~0dWy1!hk&DxyUfsH+#(M);S$j"
    "b}P<=y>O%uJyuH&ta@udixRYGxsCKb8wdR@Mf6a)lP_yYi5`s!whh>#B|QIJ%G1<D}lg=?PNzbNVQ$w{m)l)Y}+6N>>e"
    "VI$gD$)9I=moK9Em<aD}fkkMmw)h<q_t9ElbUA2eP>8ib)PFD>vdYrD>$LVy{eom*W4sbeMHO%RB)j>vA=&D1UPFIa^I"
    "$c$8I$br!>2y_v(Gzsl5l*M8COMt1n&$Mzs-8W4jMG!3KF)m?qNIM%XXLkD)eFU(X1RX><qB-z"
)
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

    windows = Windows(settings_for(rules))
    windows.append(baskets_of(events, keys, windows.settings))
    for signal in signals:
        windows.skip_to(signal.key, signal.seq)
        assert_true_counts(signal, windows.export(signal.key), rules)


def assert_true_counts(signal, state, rules):
    window = dated(state.window)
    if "span" in rules:
        recent = [items for items, time in window if time > state.time / SECOND - rules["span"] / 8]
    else:
        size = max(len(window) * (rules["length"] // 8) // rules["length"], 8)
        recent = [items for items, _ in window[-size:]]

    def counted(baskets):
        group = [items for items in baskets if set(signal.items) <= set(items)]
        if signal.target:
            return sum(signal.target in items for items in group), len(group)
        return len(group), len(baskets)

    assert (signal.count, signal.of) == counted(recent)
    if signal.state == "firing":
        drawn = [(point.count, point.of) for point in signal.evidence]
        assert tuple(np.sum(drawn, axis=0)) == counted([items for items, _ in window])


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


def test_a_long_silence_does_not_make_a_rise_the_new_normal():
    later = [event._replace(time=event.time + 10**5) for event in small_key(900, 0)]
    window = WindowSettings(window=timedelta(seconds=800))
    _, signals = at_once(small_key(900, 100) + later, None, window, SignalSettings())
    assert [signal.reason for signal in signals] == [None, "recovered"]


def test_a_signal_resolves_in_a_batch_whose_looks_all_lack_a_baseline():
    """No rows are chosen in such a batch, but the signal's items still need theirs."""
    window = WindowSettings(window=timedelta(seconds=800))
    later = [event._replace(time=event.time + 10**5) for event in small_key(150, 0)]
    events, windows = small_key(900, 100) + later, Windows(window)
    detector, signals = Detector(windows, SignalSettings()), []
    for some in (events[:1001], events[1001:]):
        batch = baskets_of(some, None, window)
        signals.append(detector.look(batch, windows.append(batch)))
    assert [[signal.reason for signal in each] for each in signals] == [[None], ["recovered"]]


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


def test_stored_state_carries_on():
    window, events = WindowSettings(window=64), small_key(56, 8) + small_key(60, 0)
    windows = Windows(window)
    windows.append(baskets_of(events[:64], None, window))
    detector = Detector(windows, SignalSettings())
    detector.load("k", zlib.decompress(base64.b85decode(STORED)))
    batch = baskets_of(events[64:], None, window)
    fired, resolved = at_once(events, None, window, SignalSettings())[1]
    assert detector.firing() == [fired]
    assert detector.look(batch, windows.append(batch)) == [resolved]


@pytest.mark.parametrize("target", [None, "0"])
@pytest.mark.parametrize(("items", "density"), [(60, 0.9), (6000, 0.5)])
def test_wide_and_dense_baskets_are_searched_within_bounds(items, density, target):
    """Their itemsets are beyond counting, so any search without a bound would never end."""
    held = np.random.default_rng(0).random((900, items)) < density
    held[:, :2] = False
    held[::50, 0] = held[::3, 1] = True
    held[800:, 1] |= target is None
    held[800:, 0] = held[800:, 1] & (target is not None)
    offsets = np.append(0, held.sum(axis=1).cumsum())
    names = Texts.of(map(str, range(items)))
    batch = Baskets.unkeyed(names, held.nonzero()[1].astype(np.int32), offsets)
    windows = Windows(WindowSettings(window=800))
    signals = Detector(windows, SignalSettings(target=target)).look(batch, windows.append(batch))
    assert [signal.items for signal in signals] == [("1",)]
