"""--per-key gives each key what brute force gives for its baskets alone."""

import csv
import io
import json
import random

import polars as pl
import pytest

from batch import ResultTooLargeError, mine, rules
from stream_miner.errors import InputError
from tests.batch import oracle
from tests.batch.test_cases import invoke_on

KEYS = ["", "north", 'a "b"\n{c}', "=é", "100%"]
EVENTS = "".join(
    json.dumps({"key": key, "items": list(items)}) + "\n"
    for key, items in [("y", "pq"), ('=\n{"', "p"), ("y", "pq"), ("y", "r"), ("z", "")]
)


def frame_of(stores):
    rows = [(key, basket) for key, baskets in stores.items() for basket in baskets]
    random.Random(0).shuffle(rows)
    return pl.DataFrame(rows, {"store": pl.String, "items": pl.List(pl.String)}, orient="row")


@pytest.mark.parametrize("seed", range(8))
def test_each_key_equals_brute_force(seed):
    rng = random.Random(seed)
    stores = {key: oracle.random_baskets(rng, sizes=(1, 5, 30)) for key in KEYS}
    keywords = {"items": "items", "key": "store", "per_key": True, "min_support": "1/5"}
    kind, frame = rng.choice(["all", "closed", "maximal"]), frame_of(stores)
    itemsets, found_rules = mine(frame, kind=kind, **keywords), rules(frame, **keywords)
    counts = mine(frame, kind=kind, count_only=True, **keywords)
    assert list(itemsets) == list(found_rules) == list(counts) == sorted(KEYS)
    for key, baskets in stores.items():
        min_count = -(-len(baskets) // 5)
        assert oracle.table(itemsets[key]) == oracle.itemsets(baskets, min_count, kind)
        assert (counts[key], itemsets[key].baskets) == (len(itemsets[key]), len(baskets))
        expected = oracle.rules(baskets, min_count, 0.25, 1, (), 1)
        assert {rule[:2]: (rule.count, rule.lift) for rule in found_rules[key]} == {
            sides: (count, float(lift)) for sides, (count, lift) in expected.items()
        }


def printed(*arguments):
    return invoke_on(EVENTS, *arguments, "--per-key").stdout


def test_json_lines_start_with_the_key():
    assert [list(json.loads(line).values()) for line in printed("mine").splitlines()] == [
        ['=\n{"', ["p"], 1, 1],
        ["y", ["p", "q"], 2, 2 / 3],
        ["y", ["r"], 1, 1 / 3],
    ]
    lines = map(json.loads, printed("rules").splitlines())
    assert [(rule["key"], rule["lift"]) for rule in lines] == [("y", 1.5)] * 2
    assert printed("mine", "--count-only").splitlines()[1:] == [
        '{"key":"y","itemsets":2}',
        '{"key":"z","itemsets":0}',
    ]


def test_csv_has_one_header_and_a_column_of_keys():
    def rows(*arguments):
        return list(csv.DictReader(io.StringIO(printed(*arguments, "--format=csv"))))

    assert [row["key"] for row in rows("mine")] == ["'=\n{\"", "y", "y"]
    assert [(row["key"], row["lift"]) for row in rows("rules")] == [("y", "1.5")] * 2
    assert [row["itemsets"] for row in rows("mine", "--count-only")] == ["1", "2", "0"]


def test_a_table_has_a_column_of_keys():
    assert printed("mine", "--format=table").splitlines() == [
        "key    items  count  support",
        '=\\n{"  p          1   1.0000',
        "y      p, q       2   0.6667",
        "y      r          1   0.3333",
    ]
    assert printed("rules", "--format=table").split()[:2] == ["key", "antecedent"]


def test_an_empty_result_comes_with_a_hint():
    done = invoke_on(EVENTS, "mine", "--per-key", "--min-count=3")
    assert (done.stdout, "no itemset qualifies in any key" in done.stderr) == ("", True)
    assert mine([], per_key=True) == {}


def test_baskets_without_keys_are_refused():
    with pytest.raises(InputError, match="with --key"):
        mine([["p"]], per_key=True)


def test_the_size_limit_covers_all_keys_together():
    def found(*widths):
        frame = frame_of({f"k{n}": [list(map(str, range(size)))] for n, size in enumerate(widths)})
        return mine(frame, items="items", key="store", per_key=True, kind="all", max_result_size=1)

    assert len(found(14)["k0"]) == 2**14 - 1
    with pytest.raises(ResultTooLargeError, match=r"^32766 itemsets qualify"):
        found(14, 14)
    with pytest.raises(ResultTooLargeError, match="1048575 itemsets of the key 'k1'"):
        found(2, 20)
