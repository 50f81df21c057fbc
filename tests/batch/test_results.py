"""What can be done with itemsets and rules, and what happens when there are too many."""

import doctest
import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import association_rules

import batch.library
from batch import ResultTooLargeError, mine, rules
from batch.association.measures import MEASURES
from stream_miner.columns.itemsets import ROWS_AT_ONCE
from stream_miner.columns.texts import Texts
from tests.batch import oracle
from tests.naive import baskets_of

AWKWARD = ['a"b', "back\\slash", "line\nbreak", "%s", "Z", "é", "\U0001f600", "\uffee", "a,b"]


def decoded(chunks):
    return [json.loads(line) for line in b"".join(chunks).splitlines()]


def all_but_one(size):
    """Baskets with 2**size - 2 closed itemsets."""
    return [[item for item in range(size) if item != absent] for absent in range(size)]


def test_every_form_of_the_itemsets_agrees():
    found = mine([[*AWKWARD, *"0123456"], AWKWARD[:3], []], kind="all")
    assert len(found) > ROWS_AT_ONCE
    rows = [
        {"items": sorted(items), "count": count, "support": count / 3} for items, count in found
    ]
    assert [list(each.items) for each in found] == [row["items"] for row in rows]
    assert decoded(found.json_lines()) == rows
    assert found.to_arrow().to_pylist() == rows
    assert found.to_pandas()["itemsets"].tolist() == [frozenset(row["items"]) for row in rows]


def test_every_form_of_the_rules_agrees():
    found = rules([AWKWARD[:5], AWKWARD[2:], AWKWARD[:3], []], max_consequent=2)
    rows = [
        rule._asdict() | {"antecedent": [*rule.antecedent], "consequent": [*rule.consequent]}
        for rule in found
    ]
    assert found.to_arrow().to_pylist() == rows
    assert found.to_pandas()["lift"].tolist() == [row["lift"] for row in rows]
    finite = [row | {"conviction": None} if row["confidence"] == 1 else row for row in rows]
    assert decoded(found.json_lines()) == finite


@pytest.mark.parametrize("function", [mine, rules])
def test_empty_results_have_their_columns(function):
    found = function([])
    assert (list(found), decoded(found.json_lines())) == ([], [])
    assert "support" in found.to_pandas().columns
    assert "support" in found.to_arrow().column_names


def test_names_that_no_itemset_uses_are_not_decoded():
    found = mine([["a"]])
    spoilt = Texts(np.frombuffer(b"a\xff", np.uint8).copy(), np.arange(3))
    assert list(replace(found, names=spoilt)) == [(("a",), 1)]


def test_mlxtend_takes_the_frame_and_measures_the_same():
    rng = random.Random(3)
    baskets = [[*rng.sample("abcdef", rng.randint(1, 4)), "u"] for _ in range(50)]
    frame = mine(baskets, kind="all", min_count=2).to_pandas()
    with np.errstate(all="ignore"):
        theirs = association_rules(frame, len(baskets), min_threshold=0)
    theirs = theirs.rename(columns=lambda name: name.replace(" ", "_"))
    theirs = {(row.antecedents, row.consequents): row for row in theirs.itertuples()}
    ours = rules(baskets, min_count=2, min_confidence=0, min_lift=0, max_consequent=9)
    assert len(ours) == len(theirs) > 100
    for rule in ours:
        other = theirs[frozenset(rule.antecedent), frozenset(rule.consequent)]
        for name in MEASURES[1:]:
            assert getattr(rule, name) == pytest.approx(getattr(other, name), abs=1e-9), name


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(frame):
    orders = frame({"order": [1, 2, 1, 2, 3], "sku": ["p", "p", "q", "q", "r"]})
    assert list(mine(orders, basket="order", items="sku", min_count=2)) == [(("p", "q"), 2)]
    assert len(rules(orders, basket="order", items="sku", ignore_items="q")) == 0


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="min_suport"):
        mine([], min_suport=0.5)


def test_the_examples_in_docstrings():
    assert doctest.testmod(batch.library) == (0, 2)


def test_a_result_that_could_never_be_counted_is_refused():
    with pytest.raises(ResultTooLargeError, match=r"at least \d+ itemsets") as refusal:
        mine(all_but_one(70), max_result_size=1)
    assert not refusal.value.exact


def test_top_of_such_a_result():
    assert oracle.table(mine(all_but_one(70), top=5)) == {(str(n),): 69 for n in range(70)}


def test_too_many_rules_are_refused():
    with pytest.raises(ResultTooLargeError, match="rules qualify"):
        rules([list(range(13))], max_consequent=12, max_result_size=20)


def test_one_itemset_with_more_rules_than_the_buffer_holds():
    assert len(rules([list(range(19))], min_length=19, max_consequent=18)) == 2**19 - 2


def test_a_rule_leads_those_that_add_nothing_to_it():
    baskets = baskets_of("2*abex 2*acex 2*abcex 10*ab 10*c")
    assert next(iter(rules(baskets, consequent="e"))).antecedent == ("x",)


def test_leverage_finds_a_cause_among_noise():
    rng = random.Random(4)
    logs = []
    for _ in range(20_000):
        line = [f"{name}={rng.randrange(5)}" for name in "abcdef"]
        failing = rng.random() < (0.6 if line[:2] == ["a=0", "b=0"] else 0.005)
        logs.append([*line, "level=error" if failing else "level=info"])
    found = rules(logs, consequent="level=error", min_count=10, rank_by="leverage")
    assert len(found) > 50
    assert next(iter(found)).antecedent == ("a=0", "b=0")


def test_a_consequent_spares_the_itemsets_that_lack_it():
    baskets = [[*range(50)], [*range(50)], [0, "error"], [0, "error"]]
    (rule,) = rules(baskets, consequent="error")
    assert (rule.antecedent, rule.confidence) == (("0",), 0.5)
