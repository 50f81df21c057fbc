"""Packing by compiled code agrees with the plain rule for items."""

import random
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_name, item_names
from stream_miner.columns.packing import pack
from stream_miner.settings.baskets import BasketSettings

VALUES = [
    *("a", "A", " a", "a\t", "\u00a0a", "é", "a b", "", " ", "a\x00", "\x00", "7", "true"),
    *("eight by", "eight byt", "eight byu", "x" * 100, np.str_("a")),
    *(7, 7.0, 7.5, 0, -0.0, -1, 1, True, False, 2**63 - 1, 2**70, 65543, np.int8(7)),
    *(None, float("nan"), pd.NA, Decimal("7.0")),
]


@pytest.mark.parametrize(
    ("value", "name"),
    [
        *((7.0, "7"), (np.float32(7), "7"), (Decimal("7.00"), "7"), (7.5, "7.5"), (-0.0, "0")),
        *((True, "true"), (np.False_, "false"), (2**60 + 1, "1152921504606846977")),
        *((" Tea ", "Tea"), ("007", "007"), (pd.NaT, ""), (np.float32("nan"), "")),
    ],
)
def test_the_name_of_an_item(value, name):
    assert item_name(value) == name


@pytest.mark.parametrize("seed", range(20))
def test_packed_baskets_are_the_sets_of_their_names(seed):
    rng = random.Random(seed)
    baskets = [rng.choices(VALUES, k=rng.randint(0, 9)) for _ in range(rng.choice([1, 300]))]
    ignored = rng.choice([(), ("a", 7)])
    packed = pack(baskets, BasketSettings(ignore_items=ignored, max_basket_size=5))
    sets = [[n for n in item_names(basket) if n not in item_names(ignored)] for basket in baskets]
    assert packed.baskets.to_lists() == [names for names in sets if len(names) <= 5]
    assert packed.rows.tolist() == [row for row, names in enumerate(sets) if len(names) <= 5]


def test_a_bad_basket_is_refused_alone():
    packed = pack([["a"], ["b", {}], ["c", "d", "e"], ["f", "f", "f"]], BasketSettings(max_items=2))
    assert packed.baskets.to_lists() == [["a"], ["f"]]
    assert list(packed.refused) == [1, 2]


def test_taking_and_joining_keep_each_transaction_and_key():
    first = pack([["a", "b"], [], ["c"]], BasketSettings()).or_raise().with_keys(["x", "y", "x"])
    second = pack([["c", "d"]], BasketSettings()).or_raise().with_keys(["y"])
    joined = Baskets.concat([first.take(np.array([2, 1])), second])
    assert joined.to_lists() == [["c"], [], ["c", "d"]]
    assert joined.names.to_list() == ["c", "d"]
    assert [joined.keys.at(number) for number in joined.key_numbers] == ["x", "y", "y"]
