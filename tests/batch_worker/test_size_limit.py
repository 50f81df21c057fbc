"""The audit and the results of tables that --max-table-size limits."""

import json
import random
import tracemalloc
from dataclasses import replace
from math import comb

import pytest

from batch.worker import results
from batch.worker.audit import audit
from stream_miner.settings.batch_worker import ResultSettings
from tests import naive
from tests.batch import wide
from tests.batch_worker.apps import snapshot_claiming, snapshot_of, table_in


def size_of(table):
    return sum(len(item.encode()) for items in table for item in items)


@pytest.mark.parametrize("seed", range(12))
def test_only_the_least_count_that_fits_both_limits_passes(seed):
    chance = random.Random(seed)
    items = [letter + "é" * chance.randint(200, 499) for letter in "abcdefghij"]
    baskets = [chance.sample(items, chance.randint(5, 9)) for _ in range(60)]
    window = {
        "min_count": 1,
        "max_table_size": 1,
        "max_itemsets": chance.choice([200, 100_000, 100_000]),
        "min_length": chance.choice([1, 4]),
        "containing": chance.choice([(), items[:1]]),
    }
    table, count = naive.closed(baskets, 1), 1
    while len(table) > window["max_itemsets"] or size_of(table) > 10**6:
        count += 1
        table = {items: held for items, held in table.items() if held >= count}
    assert count > 1
    for claimed in (1, count - 1, count, count + 1):
        snapshot = snapshot_claiming(baskets, claimed, **window)
        verdict, _ = audit(snapshot, threads=2)
        assert (verdict.passed, verdict.mined.min_count) == (claimed == count, count)
    streamed, _ = audit(snapshot_of("k", baskets, **window), threads=1)
    assert (streamed.passed, streamed.published.min_count) == (True, count)
    settings = ResultSettings(max_itemsets=window["max_itemsets"], max_rules=0)
    assert table_in(json.loads(results.of_key(snapshot, settings, "").value)) == table


@pytest.mark.parametrize(("extra", "min_count"), [([], 1), (["x"], 2)])
def test_a_table_of_exactly_the_limit_fits(extra, min_count):
    baskets = [[f"{number:01000}" for number in range(1000)] + extra]
    snapshot = snapshot_claiming(baskets, min_count, min_count=1, max_table_size=1)
    assert audit(snapshot, 1)[0].passed


def test_format_1_is_audited_without_the_limit_and_its_result_has_it():
    baskets = wide.each_lacking_one(10, 500)
    unlimited = snapshot_claiming(baskets, 1, min_count=1, max_table_size=1)
    assert not audit(unlimited, 1)[0].passed
    made = results.of_key(replace(unlimited, version=1), ResultSettings(), "")
    result = json.loads(made.value)
    assert result["audit"]["passed"] and result["audit"]["mined"]["total"] == 2**10 - 1
    assert result["limited"] and 0 < size_of(table_in(result)) <= 10**6


def test_a_format_1_table_of_900_mb_is_audited_without_being_held():
    snapshot = replace(snapshot_claiming(wide.each_lacking_one(), 17), version=1)
    audit(snapshot_of("k", [["a"]] * 5), 1)  # so that the compiler's memory is not counted
    tracemalloc.start()
    verdict, table = audit(snapshot, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdict.mined.min_count == 8  # by --max-itemsets alone
    assert verdict.mined.total == sum(comb(17, count) for count in range(8, 18))
    assert table.totals.closed_bytes > 900 * 10**6 and peak < 20 * 10**6


@pytest.mark.parametrize(
    ("make", "min_count"),
    [(wide.constants_and_flags, 29), (wide.each_lacking_one, 13), (wide.most_of_many, 16)],
)
def test_wide_baskets_pass_at_a_raised_count_and_give_a_bounded_result(make, min_count):
    snapshot = snapshot_of("k", make(), step=40)
    assert snapshot.state.min_count == min_count
    value = results.of_key(snapshot, ResultSettings(), "").value
    assert results.summary(value) == ("", False, None) and len(value) <= 50 * 10**6
    assert b'"limited":true,"itemsets":[{' in value and b'"rules_limited":true' in value
