"""Items are stored in 16 bits until one has a higher number. No result may show the change."""

import json
import random
from dataclasses import replace

import pytest

from stream_miner import Signals, Window
from stream_miner.columns.labels import labels_of
from stream_miner.columns.packing import pack
from stream_miner.events.messages import encode
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from tests import naive


def rare_names(prefix):
    """Seven baskets that use up all the numbers of 16 bits."""
    return [[f"{prefix}{row}-{column}" for column in range(10_000)] for row in range(7)]


def random_baskets(rng, names, count):
    return [rng.sample(names, rng.randint(1, 3)) for _ in range(count)]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("size", [4, 150])  # of a key that is packed, and of one that is not
def test_tables_stay_exact_as_numbers_outgrow_16_bits_and_are_swept(grouped, size):
    settings = WindowSettings(window=size, min_count=2, basket="order" if grouped else None)
    rng, windows, sent, table = random.Random(size), Windows(settings), [], {}
    windows.open(map(str, range(16)))  # the first keys are never packed

    def append(key, baskets):
        batch = pack(baskets, BasketSettings()).or_raise().with_keys([key] * len(baskets))
        orders = labels_of(len(baskets), [rng.getrandbits(62) for _ in baskets])
        windows.append(replace(batch, labels=orders if grouped else None))

    def send_and_check(names):
        for count in (1, 30, 2, 70):
            sent.extend(baskets := random_baskets(rng, list(names), count))
            append("shop", baskets)
            for _, message in encode(windows.step(["shop"]), settings=settings):
                naive.fold(table, json.loads(message))
            assert table == naive.window_table(sent[-size:], min_count=2)[0]
            assert list(map(set, windows.export("shop").window.to_lists())) == list(
                map(set, sent[-size:])
            )

    send_and_check("abcd")
    append("crowd", rare_names("first"))
    send_and_check("abwxyz")
    windows.drop(["crowd"])
    for prefix in ("second", "third"):  # enough new names for the first ones to be swept
        append("crowd", rare_names(prefix))
    send_and_check("axyzpq")


def test_a_window_widens_between_two_calls_of_add():
    rng, window = random.Random(0), Window(200, min_count=2)
    baskets = random_baskets(rng, list("abcd"), 80) + rare_names("rare")
    baskets += random_baskets(rng, list("abxyz"), 80)
    table = {}
    for basket in baskets:
        delta = window.add(basket)
        table |= {change.items: change.count for change in (*delta.added, *delta.updated)}
        table = {items: table[items] for items in table.keys() - {c.items for c in delta.removed}}
    assert table == naive.closed([basket for basket in baskets if len(basket) < 10], 2)


def test_a_signal_names_an_item_with_a_high_number():
    signals = Signals(800)
    signals.extend(rare_names("rare") + [["bread"], ["milk"]] * 390)
    (signal,) = signals.extend([["bread"], ["umbrella"]] * 50)
    assert signal.items == ("umbrella",)
