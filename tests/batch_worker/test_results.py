"""Results and audits of single snapshots, without Kafka."""

import json
import random
from dataclasses import replace

import pytest

from batch.worker import fitting, results
from stream_miner.errors import MinerError
from stream_miner.events.snapshots import FailedAudit
from stream_miner.settings.batch_worker import ResultSettings
from tests import naive
from tests.batch_worker.apps import naive_rules, random_baskets, rules_in, snapshot_of, table_in
from tests.support import read_dat


def result_of(snapshot, **settings):
    return json.loads(results.of_key(snapshot, ResultSettings(**settings), "s").value)


@pytest.mark.parametrize("seed", range(60))
def test_a_right_table_passes_whatever_the_window_settings(seed):
    chance = random.Random(seed)
    window = {
        "window": chance.choice([1, 9, 40, 100]),
        "min_count": chance.randint(1, 4),
        "min_support": chance.choice(["0", "0.07", "0.2"]),
        "max_itemsets": chance.choice([1, 12, 100_000]),
        "min_length": chance.choice([1, 1, 2]),
        "containing": chance.choice([(), (), ("a",), ("b", "absent")]),
        "slide": chance.choice([None, None, 7, 1000]),
        "no_updates": chance.random() < 0.3,
    }
    baskets = random_baskets(seed)
    snapshot = snapshot_of("k", baskets, **window)
    result = result_of(snapshot)
    assert result["audit"]["passed"], result["audit"]

    held = baskets[: result["seq"]][-window["window"] :]
    table, count, _ = naive.window_table(held, window["min_count"], window["min_support"])
    assert (table_in(result), result["min_count"], result["size"]) == (table, count, len(held))
    assert rules_in(result) == naive_rules(held, count)


@pytest.mark.parametrize(("name", "limited"), [("chess", True), ("retail", False)])
def test_real_windows_pass_after_sliding(name, limited):
    baskets = read_dat(name)[:3000]
    audit = result_of(snapshot_of("k", baskets, 500, window=1000, max_itemsets=5000))["audit"]
    assert (
        audit["passed"] and audit["mined"]["limited"] == limited and audit["mined"]["total"] > 100
    )


def test_each_kind_of_wrong_table_fails():
    baskets = random_baskets(1)
    right = snapshot_of("k", baskets, min_count=3)
    one_more = snapshot_of("k", [*baskets, ["a"]], min_count=3).state
    higher = snapshot_of("k", baskets, min_count=4).state
    wrong = {
        "one count is off": replace(right.state, digest=one_more.digest),
        "the total is off": replace(right.state, total=right.state.total + 1),
        "the window lost a basket": replace(one_more, window=right.state.window),
        "the threshold is not the settings'": higher,
        "it is limited without need": replace(higher, limited=True),
    }
    assert one_more.total == right.state.total
    for fault, state in wrong.items():
        result = result_of(replace(right, state=state))
        assert not result["audit"]["passed"], fault
        assert table_in(result) == naive.closed(baskets, 3), fault


def test_a_window_that_the_worker_has_not_mined_gives_a_result_and_no_audit():
    baskets = random_baskets(1)
    right = snapshot_of("k", baskets)
    unmined = replace(right, state=replace(right.state, total=0, digest=0), unmined=True)
    result = result_of(unmined)
    assert result["audit"] is None and table_in(result) == naive.closed(baskets, 5)
    with_evidence = replace(unmined, failed_audit=FailedAudit(9, 1, 2, 3, 4))
    assert result_of(with_evidence)["audit"]["mismatch"]["seq"] == 9


def test_its_own_thresholds_shape_the_result_and_not_the_audit():
    baskets = random_baskets(2)
    result = result_of(snapshot_of("k", baskets), min_count=2, min_length=2, max_rules=3)
    assert result["audit"]["passed"] and result["audit"]["mined"]["min_count"] == 5
    assert table_in(result) == {k: v for k, v in naive.closed(baskets, 2).items() if len(k) > 1}
    assert result["rules_total"] == len(naive_rules(baskets, 2))
    every = result_of(snapshot_of("k", baskets), min_count=2)["rules"]
    assert [rule["lift"] for rule in result["rules"]] == sorted(r["lift"] for r in every)[:-4:-1]
    assert result_of(snapshot_of("k", baskets), max_rules=0)["rules"] == []


def test_rules_that_would_explode_are_exact_at_a_higher_count():
    wholesale = [[f"item {number}" for number in range(200)]] * 6
    ordinary = random_baskets(3, 300)
    result = result_of(snapshot_of("k", wholesale + ordinary))
    assert table_in(result) == naive.closed(wholesale + ordinary, 5) and not result["limited"]
    assert (result["rules_limited"], result["rules_min_count"]) == (True, 7)
    assert rules_in(result) == naive_rules([[]] * 6 + ordinary, 7)


def test_rules_too_many_for_memory_raise_the_count_too():
    baskets = [list("abcdefghijklm")] * 6 + [["x", "y"]] * 9
    result = result_of(snapshot_of("k", baskets), max_consequent=13, max_result_size=1)
    assert result["rules_limited"] and rules_in(result) == {("x", "y"): 9, ("y", "x"): 9}


def test_a_result_too_large_to_send_is_exact_at_a_higher_count(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_JSON_BYTES", 1000)
    baskets = random_baskets(4)
    result = result_of(snapshot_of("k", baskets, min_count=1))
    assert result["limited"] and result["audit"]["passed"]
    assert table_in(result) == naive.closed(baskets, result["min_count"]) != {}
    assert len(json.dumps(result["itemsets"], separators=(",", ":"))) <= 1000


def test_version_1_is_written_and_read_as_stored():
    stored = (
        '{"version":1,"source":"s","audit":{"passed":true,'
        '"published":{"min_count":2,"limited":false,"total":1,"digest":"7cb3e6da7c9683d1"},'
        '"mined":{"min_count":2,"limited":false,"total":1,"digest":"7cb3e6da7c9683d1"}},'
        r'"key":"é\"","seq":4,"time":null,"size":4,"min_count":2,"limited":false,'
        r'"itemsets":[{"items":["a","b\nc"],"count":2,"support":0.5}],'
        '"rules_min_count":2,"rules_limited":false,"rules_total":0,"rules":[]}'
    ).encode()
    snapshot = snapshot_of('é"', [["a", "b\nc"], ["a", "b\nc"], [], []], min_count=2)
    assert result_of(snapshot, max_rules=0) == json.loads(stored)
    assert results.summary(stored) == ("s", False, None)
    failed = stored.replace(b'"passed":true', b'"passed":false')
    assert results.summary(failed) == ("s", True, None) and results.mismatch_in(failed) is None
    with pytest.raises(MinerError, match=r"format 2.*upgrade"):
        results.summary(b'{"version": 2}')
