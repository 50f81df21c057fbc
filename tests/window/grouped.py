"""Seeded streams of events, and the settings and models that go with them."""

from dataclasses import replace
from datetime import timedelta
from itertools import product

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.columns.labels import labels_of
from stream_miner.columns.packing import pack
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.window import WindowSettings
from tests.naive_baskets import Event, Model

SECOND = 10**6
OPTIONS = ("by_value", "gap", "every", "by_id")
COMBINATIONS = [
    tuple(name for name, given in zip(OPTIONS, flags, strict=True) if given)
    for flags in product((False, True), repeat=len(OPTIONS))
    if any(flags)
]


def random_rules(random, options, timed):
    """The keywords of a `Model`, with times in seconds."""
    values = {"by_value": True, "gap": random.randint(1, 4), "every": random.randint(3, 20)}
    return {
        **{name: values.get(name, True) for name in options},
        "span" if timed else "length": random.choice([1, 3, 8, 25, 70]),
        "max_basket_size": random.choice([None, None, 2, 4]),
        "max_items": random.choice([10_000, 10_000, 5]),
        "max_window_size": random.choice([10_000_000, 10_000_000, 3, 12]),
    }


def settings_for(rules, **others):
    model = Model(**rules)
    return WindowSettings(
        window=model.length or _span(model.span),
        basket="order" if model.by_value else None,
        basket_gap=_span(model.gap),
        basket_every=_span(model.every),
        id="line" if model.by_id else None,
        max_basket_size=model.max_basket_size,
        max_items=model.max_items,
        max_window_size=model.max_window_size,
        **others,
    )


def _span(seconds):
    return timedelta(seconds=seconds) if seconds else None


def random_events(random, rules, length):
    """Values and ids drift, so that they recur both before and after their baskets have left."""
    now, disorder, values = (
        random.choice([-40, 1000]),
        random.choice([0, 4, 30]),
        random.randint(1, 5),
    )
    events = []
    for number in range(length):
        now += random.choice([0, 0, 1, 1, 2, 5])
        withdraws = rules.get("by_id", False) and random.random() < 0.2
        events.append(
            Event(
                items=() if withdraws else random.sample("abcdefg", random.choice([0, 1, 1, 2, 3])),
                time=now - random.randint(0, disorder),
                basket=None if withdraws else number // 15 + random.randrange(values),
                id=number // 2 + random.randrange(12),
                withdraws=withdraws,
            )
        )
    return events


def batch_of(events, keys=None):
    """Events as the mapping gives them. Labels that the settings do not ask for are passed over."""
    baskets = pack([list(event.items) for event in events], BasketSettings()).or_raise()
    times = [NO_TIME if event.time is None else event.time * SECOND for event in events]
    columns = ([getattr(event, name) for event in events] for name in ("basket", "id", "withdraws"))
    labelled = replace(
        baskets, times=np.array(times, np.int64), labels=labels_of(len(events), *columns)
    )
    return labelled.with_keys(keys or ["k"] * len(events))


def dated(baskets):
    """As `Model.dated_baskets`."""
    times = (baskets.times // SECOND).tolist()
    return list(zip(map(sorted, baskets.to_lists()), times, strict=True))
