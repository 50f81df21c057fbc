"""Packing by compiled code agrees with the plain rule for items."""

import random
import sys
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_name, item_names
from stream_miner.columns.packing import new_numbering, pack
from stream_miner.columns.texts import Texts
from stream_miner.settings.baskets import BasketSettings

VALUES = [
    *("a", "A", " a", "a\t", "\u00a0a", "é", "a b", "", " ", "a\x00", "\x00", "7", "true"),
    *("eight by", "eight byt", "eight byu", "x" * 100, np.str_("a")),
    *(7, 7.0, 7.5, 0, -0.0, -1, 1, True, False, 2**63 - 1, 2**70, 65543, np.int8(7)),
    *(None, float("nan"), pd.NA, Decimal("7.0"), Decimal("sNaN")),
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


def test_taking_and_joining_keep_each_basket_and_key():
    first = pack([["a", "b"], [], ["c"]], BasketSettings()).or_raise().with_keys(["x", "y", "x"])
    second = pack([["c", "d"]], BasketSettings()).or_raise().with_keys(["y"])
    joined = Baskets.concat([first.take(np.array([2, 1])), second])
    assert joined.to_lists() == [["c"], [], ["c", "d"]]
    assert joined.names.to_list() == ["c", "d"]
    assert [joined.keys.at(number) for number in joined.key_numbers] == ["x", "y", "y"]


class Meddling(float):
    """An item that runs some code when it is named, as another thread might at that moment."""

    def __new__(cls, action):
        item = super().__new__(cls, 0.5)
        item.actions = [action]
        return item

    def __str__(self):
        while self.actions:
            self.actions.pop()()
        return "half"


@pytest.mark.parametrize(
    "change",
    [
        lambda baskets: baskets.clear(),
        lambda baskets: baskets.pop(),
        lambda baskets: baskets.pop(1),
        lambda baskets: baskets.reverse(),
        lambda baskets: baskets[1].clear(),
        lambda baskets: baskets[2].clear(),
        lambda baskets: baskets[2].append("more"),
        lambda baskets: baskets.__setitem__(1, ["other"] * 41),
        lambda baskets: baskets.__setitem__(2, ("a", "tuple")),
    ],
)
def test_lists_that_change_while_they_are_packed_are_read_again(change):
    baskets = [[f"item {row} {number}" for number in range(40)] for row in range(4)]
    baskets[1].insert(3, Meddling(lambda: change(baskets)))
    packed = pack(baskets, BasketSettings())
    assert packed.baskets.to_lists() == list(map(item_names, baskets))


def test_a_thread_may_clear_the_lists_at_any_moment():
    previous = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for _ in range(30):
            baskets = [[row + 0.5, f"é{row}", "\ud800" * (row % 9 == 0)] for row in range(2000)]
            clearing = threading.Timer(0.0005, baskets.clear)
            clearing.start()
            packed = pack(baskets, BasketSettings())
            clearing.join()
            expected = [[f"{row}.5", f"é{row}"] for row in packed.rows.tolist()]
            assert packed.baskets.to_lists() == expected
    finally:
        sys.setswitchinterval(previous)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError, SystemExit, TimeoutError])
def test_an_error_that_is_not_the_items_fault_stays_what_it_is(error):
    def fail():
        raise error

    numbering = new_numbering()
    with pytest.raises(error):
        pack([["a"], ["b", Meddling(fail), "c"]], BasketSettings(), numbering)
    assert pack([["c", "b"]], BasketSettings(), numbering).baskets.to_lists() == [["c", "b"]]


def test_the_hash_of_a_name_never_changes_since_snapshots_store_sums_of_them():
    def mix(word):
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    def stored_hash(text):
        state, whole = 0, len(text) // 8 * 8
        for start in range(0, whole, 8):
            word = int.from_bytes(text[start : start + 8], "little")
            state = (mix(state ^ word) + len(text)) % 2**64
        return mix(state ^ int.from_bytes(b"\1" + text[whole:], "big"))

    names = ["crème brûlée, served with a spoon"[:length] for length in range(34)]
    assert Texts.of(names).hashes().tolist() == [stored_hash(name.encode()) for name in names]
