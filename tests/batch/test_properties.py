"""Itemsets and rules equal brute force, whichever way the search goes."""

import os
import random
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

import pytest

import batch.association.rules
import batch.negfin.search
from batch import mine, rules
from batch.negfin.totals import Totals, closed_totals
from stream_miner.files.frames import to_baskets
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import SearchSettings
from tests import naive
from tests.batch import oracle
from tests.support import ROOT

KINDS = ("all", "closed", "maximal")

# Limits that send small inputs down the paths that large ones take.
ROUTES = {
    "as tuned": {},
    "one shared tree": {"SPARSEST_SHARED_TREE": 10**9},
    "a tree for each base": {"SPARSEST_SHARED_TREE": 0},
    "every base deferred": {"SPARSEST_SHARED_TREE": 0, "LARGEST_SPARSE_TREE": 0},
    "paused at every step": {"FIRST_SLICE": 1, "LONGEST_SLICE": 1},
}


@pytest.fixture(params=ROUTES)
def rng(request, monkeypatch):
    for name, value in ROUTES[request.param].items():
        monkeypatch.setattr(batch.negfin.search, name, value)
    return random.Random(request.param)


def check(baskets, **settings):
    expected = oracle.itemsets(baskets, **settings)
    assert oracle.table(mine(baskets, threads=3, **settings)) == expected, (baskets, settings)
    assert mine(baskets, count_only=True, **settings) == len(expected), (baskets, settings)


@pytest.mark.parametrize("kind", KINDS)
def test_itemsets_equal_brute_force(rng, kind):
    for _ in range(40):
        baskets, min_count = oracle.random_baskets(rng), rng.choice([1, 1, 2, 3, 8])
        check(baskets, kind=kind, min_count=min_count)
        top = rng.choice([None, None, 1, 4, 30])
        check(baskets, kind=kind, min_count=min_count, top=top, **oracle.random_filters(rng))


def test_totals_equal_those_of_the_listed_itemsets(rng):
    for _ in range(60):
        baskets, min_count = oracle.random_baskets(rng), rng.choice([1, 2, 3])
        filters = oracle.random_filters(rng)
        closed = oracle.itemsets(baskets, min_count, "closed", max_length=filters["max_length"])
        reported = oracle.itemsets(baskets, min_count, "closed", **filters)
        packed, settings = to_baskets(baskets, FileSettings()), SearchSettings(threads=3, **filters)
        totals = closed_totals(packed, min_count, settings, lambda _: True)
        assert totals._replace(hash_sum=totals.digest) == Totals(
            closed=len(closed),
            closed_bytes=sum(len("".join(items)) for items in closed),
            reported=len(reported),
            reported_items=sum(map(len, reported)),
            reported_bytes=sum(len("".join(items)) for items in reported),
            hash_sum=mine(baskets, min_count=min_count, **filters).digest(),
        ), (baskets, min_count, filters)


@pytest.mark.parametrize("size", [511, 512, 513, 1100, 9000])
def test_nodesets_of_several_blocks(rng, size):
    """Enough rows for merged nodes, and enough items for codes of two words."""
    common = [f"c{number}" for number in range(15)]
    baskets = [
        [item for item in common if rng.random() < 0.6] + [f"r{rng.randrange(70)}"]
        for _ in range(size)
    ]
    for kind in ("closed", "maximal"):
        check(baskets, kind=kind, min_count=size // 4)
    check([basket[-4:] for basket in baskets], kind="all", min_count=size // 200)


def dense_baskets(rng, size, names):
    """Items that nearly all baskets hold, some of which imply others, and a few rarer ones."""
    chances = [rng.choice([0.5, 0.9, 0.93, 0.97, 0.99]) for _ in range(names)]
    implied = [rng.sample(range(names), 2) for _ in range(rng.choice([0, 2, 5]))]
    baskets = []
    while len(baskets) < size:
        held = {item for item, chance in enumerate(chances) if rng.random() < chance}
        held |= {then for first, then in implied if first in held}
        baskets += [[f"i{item}" for item in held]] * rng.choice([1, 1, 1, 2, 7])
    return baskets


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rng", ["as tuned", "a tree for each base"], indirect=True)
def test_dense_baskets_whose_nodes_are_dropped_and_merged(rng, kind):
    """Enough candidates for code tables, and in the larger cases enough nodes for extents."""
    for size in (40, 70, 150, 400, 3000):
        baskets = dense_baskets(rng, size, names=13)
        settings = {"kind": kind, "min_count": int(size * rng.uniform(0.3, 0.8))}
        check(baskets, **settings)
        check(baskets, **settings, min_length=rng.randint(1, 9), max_length=rng.randint(9, 12))


@pytest.mark.parametrize("earlier", [10, 22, 23])
def test_earlier_items_that_only_merged_nodes_lack(earlier):
    """Each must be watched in a code table, or the table given up where they are too many."""
    rng, common = random.Random(earlier), [f"c{number}" for number in range(9)]
    rare = [f"e{number}" for number in range(earlier)]
    lacked = {item: set(rng.sample(common, 4)) for item in rare}
    baskets = [[*common, "base", *rare]] * 5 + [common] * 9
    for absent in common:
        held = [item for item in rare if absent not in lacked[item]]
        baskets += [[*(item for item in common if item != absent), "base", *held]]
    check(baskets, kind="closed", min_count=5)


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_baskets_whose_pairs_are_counted(kind):
    rng = random.Random(5)
    baskets = [[f"i{n}" for n in rng.sample(range(150), rng.randint(1, 6))] for _ in range(4000)]
    expected = naive.frequent(baskets, 2)
    if kind != "all":
        for items, count in list(expected.items()):
            for subset in combinations(items, len(items) - 1):
                if kind == "maximal" or expected.get(subset) == count:
                    expected.pop(subset, None)
    assert oracle.table(mine(baskets, kind=kind, min_count=2)) == expected


def test_wide_baskets_with_thousands_of_frequent_items():
    rng = random.Random(1)
    baskets = [[f"i{n}" for n in rng.sample(range(4000), 1500)] for _ in range(7)]
    baskets += [[f"i{rng.randrange(4000)}"] for _ in range(300)]
    for kind in ("closed", "maximal"):
        check(baskets, kind=kind, min_count=2)


def test_the_order_does_not_depend_on_the_threads(rng):
    baskets = [rng.sample(range(25), 10) for _ in range(60)]
    assert list(mine(baskets, min_count=5, threads=1)) == list(
        mine(baskets, min_count=5, threads=4)
    )


def test_rules_equal_brute_force(monkeypatch):
    monkeypatch.setattr(batch.association.rules, "_ITEMSETS_AT_ONCE", 50)
    rng = random.Random(2)
    for _ in range(400):
        baskets = oracle.random_baskets(rng, sizes=(0, 2, 5, 12, 30, 70))
        settings = {
            "min_count": rng.choice([1, 2, 3]),
            "min_confidence": Fraction(rng.randint(0, 6), 6) - rng.choice([0, Fraction(1, 10**30)]),
            "min_lift": Fraction(rng.choice([0, 3, 4, 6]), 3)
            + rng.choice([0, Fraction(1, 10**30)]),
            "antecedent": oracle.random_items(rng),
            "drop_redundant": rng.random() < 0.4,
            "consequent": oracle.random_items(rng),
            "max_consequent": rng.choice([1, 1, 2, 9]),
            **oracle.random_filters(rng),
        }
        settings["min_confidence"] = abs(settings["min_confidence"])
        expected = oracle.rules(baskets, **settings)
        found = list(rules(baskets, **settings))
        assert len(found) == len(expected), (baskets, settings)
        assert {rule[:2]: (rule.count, rule.lift) for rule in found} == {
            sides: (count, float(lift)) for sides, (count, lift) in expected.items()
        }
        order = [(-r.lift, len(r.antecedent + r.consequent), -r.count) for r in found]
        assert order == sorted(order)


def test_no_kernel_leaves_its_arrays(tmp_path):
    """numba checks bounds only when told to, and then compiles afresh."""
    others = [__file__, "-q", "-x", "-p", "no:cacheprovider", "-k", "not leaves_its_arrays"]
    checked = subprocess.run(
        [sys.executable, "-m", "pytest", *others],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout[-4000:]
