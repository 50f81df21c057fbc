"""Folded messages equal brute force after every step, whatever the settings and the batching."""

import json
import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction

import numpy as np
import pytest

from stream_miner.columns.packing import pack
from stream_miner.events.messages import encode
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.windows import Windows
from tests import naive


def batch_of(events):
    baskets = pack([items for _, _, items in events], BasketSettings()).or_raise()
    times = np.array([time for _, time, _ in events], np.int64)
    return replace(baskets.with_keys([key for key, _, _ in events]), times=times)


def random_events(rng, length, keys="k"):
    """Dense or sparse baskets whose habits drift, with tied, out-of-order and far-ahead times."""
    dense = rng.random() < 0.5
    names = [
        f"i{number}" for number in range(rng.randint(1, 8) if dense else rng.choice([30, 300]))
    ]
    disorder, events, clock = rng.choice([0, 3, 80]), [], 0
    for number in range(length):
        if number % 97 == 0:
            odds = [rng.choice([0, 0.2, 0.5, 0.9, 1]) for _ in names]
            habits = [rng.sample(names, min(len(names), rng.randint(1, 4))) for _ in range(4)]
        if dense:
            items = [name for name, odd in zip(names, odds, strict=True) if rng.random() < odd]
        else:
            items = rng.sample(names, rng.randint(0, 3)) + rng.choice([*habits, []])
        clock += rng.choice([0, 1, 1, 2]) + 100 * (rng.random() < 0.004)
        events.append((rng.choice(keys), clock - rng.randint(0, disorder), items))
    return events


def random_settings(rng, timed):
    size = rng.choice([1, 2, 5, 20, 63, 64, 65, 127, 128, 129, 300])
    return WindowSettings(
        window=timedelta(microseconds=size) if timed else size,
        min_count=rng.choice([1, 2, 3, 5]),
        min_support=rng.choice([0, 0, 0.03, 0.07, 0.3, 1]),
        max_itemsets=rng.choice([100_000, 100_000, 1, 4, 15, 60]),
        slide=rng.choice([None, None, 1, 1, 3, 64, size + 7]),
        min_length=rng.choice([1, 1, 1, 2]),
        containing=rng.choice([(), (), (), ("i1", "i3")]),
        max_window_size=rng.choice([10_000, 10_000, 40]),
    )


class Model:
    """One key's window, kept in the plainest way."""

    def __init__(self, settings, max_table_bytes=50 * 10**6):
        self.settings, self.taken, self.table = settings, [], {}
        self.megabytes = Fraction(max_table_bytes, 10**6)

    def window(self, seq):
        if not self.settings.timed:
            return self.taken[max(seq - self.settings.window, 0) : seq]
        newest = max((time for time, _ in self.taken[:seq]), default=0)
        horizon = newest - self.settings.window.microseconds
        return [(time, items) for time, items in self.taken[:seq] if time > horizon]

    def offer(self, time, items):
        self.taken.append((time, items))
        if self.settings.timed:
            window = self.window(len(self.taken))
            if not window or window[-1][1] is not items:
                return self.taken.pop() and "late"
            if len(window) > self.settings.max_window_size:
                return self.taken.pop() and "full"
        return "taken"

    def expected(self, seq):
        settings, baskets = self.settings, [items for _, items in self.window(seq)]
        table, count, limited = naive.window_table(
            baskets, settings.least_count, settings.support, settings.max_itemsets, self.megabytes
        )
        table = {
            items: held
            for items, held in table.items()
            if len(items) >= settings.min_length
            and (not settings.containing or set(items) & set(settings.containing))
        }
        return table, {"size": len(baskets), "min_count": count, "limited": limited}


def offer_all(windows, models, events):
    verdicts = [models[key].offer(time, items) for key, time, items in events]
    intake = windows.append(batch_of(events))
    late = [key for (key, _, _), each in zip(events, verdicts, strict=True) if each == "late"]
    assert (intake.late, intake.late_by_key) == (len(late), Counter(late))
    assert list(intake.refused) == [row for row, each in enumerate(verdicts) if each == "full"]


def check(changes, models, max_bytes=None):
    """Fold the messages, and compare after every step, also those that send nothing."""
    messages = iter(encode(changes, max_bytes))
    for key, report in zip(changes.keys, changes.reports, strict=True):
        model = models[key]
        table, facts = model.expected(report["seq"])
        assert {name: report[name] for name in facts} == facts
        last = not report["sends"]
        while not last:
            sent_key, text = next(messages)
            message = json.loads(text)
            assert (sent_key, message["key"], message["seq"]) == (key, key, report["seq"])
            assert {name: message[name] for name in facts} == facts
            naive.fold(model.table, message)
            last = message["part"] == message["parts"]
        assert model.table == table
    assert next(messages, None) is None


def tune(monkeypatch, **values):
    """Set parameters that no setting reaches."""
    parameters_of = Parameters.of
    monkeypatch.setattr(Parameters, "of", lambda *given: parameters_of(*given)._replace(**values))


def give_few_items_bits(monkeypatch, sparsity):
    """Make a small window treat its rarer items as only a very large one would."""
    tune(monkeypatch, free_words=0, sparsity=sparsity)


def random_tuning(rng, monkeypatch):
    """Let small tests meet the limit on bytes, which is returned, packed keys and pruning."""
    max_table_bytes = rng.choice([50 * 10**6, 50 * 10**6, 3, 20, 80, 400])
    tune(monkeypatch, max_table_bytes=max_table_bytes, unpacked_slots=rng.choice([0, 0, 16]))
    tune(monkeypatch, few_candidates=rng.choice([32, -(10**6)]))
    return max_table_bytes


@pytest.mark.parametrize("timed", [False, True], ids=["count", "time"])
@pytest.mark.parametrize("seed", range(150))
def test_folded_messages_equal_brute_force(seed, timed, monkeypatch):
    rng = random.Random(seed)
    if seed % 3 == 0:
        give_few_items_bits(monkeypatch, rng.choice([1, 2, 5]))
    settings = random_settings(rng, timed)
    keys = rng.choice(["k", "k", "abc"])
    events = random_events(rng, 450, keys)
    max_table_bytes = random_tuning(rng, monkeypatch)
    windows, models = Windows(settings), {key: Model(settings, max_table_bytes) for key in keys}
    while events:
        size = rng.choice([1, 1, 2, 7, 30, 64, 200, 400])
        offer_all(windows, models, events[:size])
        events = events[size:]
        check(windows.step(max_changes=rng.choice([None, 20])), models, rng.choice([None, 600]))
    check(windows.step(flush=True), models)
    for key, model in models.items():
        state = windows.export(key)
        assert (state.seq, state.total) == (len(model.taken), len(model.table))
        assert windows.restate([key]).mismatches == []
        assert windows.export(key).table_bytes == state.table_bytes
        assert dict(windows.itemsets(key)) == model.table
        assert windows.itemsets(key).digest() == state.digest


@pytest.mark.parametrize("timed", [False, True], ids=["count", "time"])
@pytest.mark.parametrize("seed", range(40))
def test_a_restored_key_carries_on_exactly(seed, timed, monkeypatch):
    rng = random.Random(1000 + seed)
    settings = random_settings(rng, timed)
    events = random_events(rng, 400)
    models = {"k": Model(settings, random_tuning(rng, monkeypatch))}
    windows = Windows(settings)
    for start in range(0, 400, 100):
        offer_all(windows, models, events[start : start + 37])
        check(windows.step(), models)
        snapshot, log = windows.export("k"), events[start + 37 : start + 100]
        offer_all(windows, models, log)
        check(windows.step(max_changes=30), models)
        behind, published = windows.behind(), windows.export("k")

        windows = Windows(settings)
        windows.load(snapshot)
        windows.append(batch_of(log))
        assert len(windows.step(mute=True, until=behind)) == 0
        restored = windows.export("k")
        for name in ("seq", "time", "min_count", "limited", "total", "digest"):
            assert getattr(restored, name) == getattr(published, name)


@pytest.mark.parametrize("seed", range(12))
def test_large_windows_whose_branches_are_packed(seed, monkeypatch):
    rng = random.Random(seed)
    if seed % 3 == 0:
        give_few_items_bits(monkeypatch, 40)
    if seed % 2 == 0:
        tune(monkeypatch, few_candidates=-(10**6))
    names = [f"i{number}" for number in range(400)]
    weights = [1 / (rank + 3) for rank in range(400)]
    habits = [rng.sample(names, 5) for _ in range(60)]
    events = [
        ("k", time, rng.choices(names, weights, k=3) + rng.sample(rng.choice(habits), 4))
        for time in range(9000)
    ]
    settings = WindowSettings(window=6000, min_count=12, slide=rng.choice([None, 300]))
    settings = replace(settings, max_itemsets=rng.choice([100_000, 900]))
    windows, models = Windows(settings), {"k": Model(settings)}
    offer_all(windows, models, events[:6000])
    windows.step(mute=True)
    check(windows.restate(["k"]), models)
    offer_all(windows, models, events[6000 : 6000 + rng.choice([300, 600, 900])])
    check(windows.step(), models)
