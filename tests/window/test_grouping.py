"""Windows of events against the plain model, and their tables against brute force."""

import json
from collections import defaultdict
from random import Random

import pytest

from stream_miner.events.messages import encode
from stream_miner.window.grouping import final_baskets
from stream_miner.window.grouping.rules import GroupingRules
from stream_miner.window.store.parameters import Parameters
from stream_miner.window.windows import Windows
from tests import naive
from tests.naive_baskets import TAKEN, Model
from tests.window.grouped import (
    COMBINATIONS,
    SECOND,
    batch_of,
    dated,
    random_events,
    random_rules,
    settings_for,
)

SEEDS = 12
every_combination = pytest.mark.parametrize("options", COMBINATIONS, ids="+".join)


def tune(monkeypatch, random):
    """Make small windows compact, close and run out of time as large ones do."""
    rules, parameters = GroupingRules.of, Parameters.of
    spare = {"spare_rows": random.choice([0, 256]), "small_rows": random.choice([0, 32])}
    checks = {"unpacked_slots": random.choice([0, 16]), "work_between_checks": 600}
    monkeypatch.setattr(GroupingRules, "of", lambda *given: rules(*given)._replace(**spare))
    monkeypatch.setattr(Parameters, "of", lambda *given: parameters(*given)._replace(**checks))


class Run:
    """Feeds windows and models alike, and compares them at every step."""

    def __init__(self, rules, **thresholds):
        self.windows = Windows(settings_for(rules, min_count=2, min_support="0.1", **thresholds))
        self.models, self.tables = defaultdict(lambda: Model(**rules)), defaultdict(dict)
        self.history = defaultdict(lambda: {0: ([], None)})  # each key's baskets and time, by seq
        self.begun = defaultdict(int)  # by key and seq

    def append(self, events, keys):
        verdicts = []
        for event, key in zip(events, keys, strict=True):
            model = self.models[key]
            verdicts.append(model.add(event))
            if verdicts[-1] == TAKEN:
                self.history[key][model.seq] = model.dated_baskets, model.time
                joins_events = model.by_value or model.gap or model.every
                self.begun[key, model.seq] = model.begun if joins_events else model.seq
        assert self.windows.append(batch_of(events, keys)).verdicts.tolist() == verdicts

    def table_at(self, key, seq):
        baskets = [items for items, _ in self.history[key][seq][0]]
        return naive.window_table(baskets, 2, "0.1", self.windows.settings.max_itemsets)[0]

    def follow(self, changes):
        for key, report in zip(changes.keys, changes.reports, strict=True):
            baskets, time = self.history[key][report["seq"]]
            assert report["size"] == len(baskets)
            assert time is None or report["time"] == time * SECOND
        for _, value in encode(changes):
            message = json.loads(value)
            naive.fold(self.tables[message["key"]], message)
            assert self.tables[message["key"]] == self.table_at(message["key"], message["seq"])
            begun = self.begun[message["key"], message["seq"]]
            assert message.get("begun") == (None if begun == message["seq"] else begun)
        assert not changes.mismatches

    def check(self, key):
        state = self.windows.export(key)
        assert dated(state.window) == self.history[key][state.seq][0]
        assert state.seq - state.surplus == self.begun[key, state.seq]
        assert state.seq + len(state.waiting) == self.models[key].seq
        assert self.tables[key] == self.table_at(key, state.seq)
        return state

    def move(self):
        moved = Windows(self.windows.settings)
        for key in self.models:
            moved.load(self.check(key))
        self.windows = moved

    def skip(self, key, seq):
        self.windows.skip_to(key, seq)
        changes = self.windows.restate([key])
        changes.mismatches.clear()
        self.follow(changes)


@pytest.mark.parametrize("timed", [False, True], ids=["count", "time"])
@every_combination
def test_every_step_is_that_of_the_model(options, timed):
    for seed in range(SEEDS):
        random = Random(f"{options} {timed} {seed}")
        with pytest.MonkeyPatch.context() as monkeypatch:
            tune(monkeypatch, random)
            follow_a_stream(random, random_rules(random, options, timed))


def follow_a_stream(random, rules):
    slide, most = random.choice([None, None, 1, 4]), random.choice([100_000, 6])
    run, events = Run(rules, slide=slide, max_itemsets=most), random_events(random, rules, 250)
    names = random.choice(["k", "kkkl"])
    while events:
        size = random.choice([1, 2, 7, 40])
        batch, events = events[:size], events[size:]
        keys = random.choices(names, k=len(batch))
        run.append(batch, keys)
        limit = random.choice([{}, {}, {}, {"max_changes": 1}, {"seconds": 0}])
        if random.random() < 0.8:
            run.follow(run.windows.step(**limit))
        choice = random.randrange(12)
        if choice == 0:
            run.move()
        elif choice == 1:
            run.follow(run.windows.restate(keys))
        elif choice == 2:
            run.skip(keys[0], run.check(keys[0]).seq + random.randrange(9))
        elif choice < 6:
            run.check(keys[0])
    run.follow(run.windows.step(flush=True))
    for key, model in run.models.items():
        assert run.check(key).seq == model.seq


@every_combination
def test_final_baskets_are_those_of_the_model(options):
    for seed in range(SEEDS // 2):
        random = Random(f"{options} {seed}")
        rules = random_rules(random, options, timed=False)
        events = random_events(random, rules, random.choice([0, 30, 400]))
        if seed % 2:
            random.shuffle(events)
        keys, largest = random.choices("kkl", k=len(events)), rules["max_basket_size"]
        baskets = final_baskets(batch_of(events, keys), settings_for(rules), largest)
        found = [baskets.keys.at(number) for number in baskets.key_numbers]
        for key in "kl":
            model = Model(**{name: rules[name] for name in (*options, "max_basket_size")})
            for event, own in zip(events, keys, strict=True):
                if own == key:
                    model.add(event)
            mine = [each for each, own in zip(dated(baskets), found, strict=True) if own == key]
            assert sorted(mine) == sorted(model.dated_baskets)
