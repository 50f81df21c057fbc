"""Searches small enough to run as Python too: tests/jit/test_modes.py turns the JIT off."""

import random

import pytest

import batch
from stream_miner import Window
from tests import naive
from tests.window.test_library import fold


def small_baskets(seed, count=40):
    rng = random.Random(seed)
    return [rng.sample([*"abcde", "é", "a long name"], rng.randint(0, 5)) for _ in range(count)]


@pytest.mark.parametrize("extent", [15, "15s"])
@pytest.mark.parametrize("step", [1, 4, 20])
def test_a_window_gives_what_brute_force_gives(extent, step):
    baskets, window, table = small_baskets(step), Window(extent, min_count=2), {}
    for delta in window.slide(baskets, step, range(10**9, 10**9 + len(baskets))):
        assert fold(table, delta) == naive.closed(baskets[: delta.seq][-15:], 2)
    assert dict(window.itemsets()) == table != {}


def test_adding_one_basket_at_a_time_gives_what_brute_force_gives():
    baskets, window, table = small_baskets(0), Window(15, min_count=2), {}
    for delta in map(window.add, baskets):
        assert fold(table, delta) == naive.closed(baskets[: delta.seq][-15:], 2)


@pytest.mark.parametrize(("kind", "oracle"), [("closed", naive.closed), ("all", naive.frequent)])
@pytest.mark.parametrize("seed", range(3))
def test_negfin_gives_what_brute_force_gives(seed, kind, oracle):
    baskets = small_baskets(seed)
    assert dict(batch.mine(baskets, min_count=3, kind=kind)) == oracle(baskets, 3)
