import json
import random
import subprocess
import sys

import pytest

from stream_miner.errors import InputError
from stream_miner.view import Tables
from stream_miner.view.client import budget
from tests import naive
from tests.support import ROOT
from tests.view.streams import encoded, folded, message, random_baskets, split, steps

PQ = naive.table_of("p:3 pq:2")


@pytest.mark.parametrize("seed", range(30))
def test_from_any_record_the_table_is_a_subset_and_knows_when_it_is_whole(seed):
    rng = random.Random(seed)
    records = [
        (table, part)
        for _, table, step in steps(random_baskets(seed, 120), 25, rng.randint(3, 12), 2)
        for part in split(step, rng.randint(1, 3))
    ]
    for start in range(len(records)):
        tables, shown = Tables(), {}
        for truth, part in records[start:]:
            tables.fold(encoded(part))
            held = dict(iter(tables.get("k", ())))
            if part["part"] < part["parts"]:
                assert held == shown
                continue
            assert held.items() <= truth.items()
            assert tables["k"].complete == (held == truth)
            assert start > 0 or held == truth
            shown = held


def test_a_restated_table_completes_a_late_reader():
    grown = {**PQ, ("r",): 2}
    tables = folded(message(grown, PQ))
    assert (len(tables["k"]), tables["k"].total, tables["k"].complete) == (1, 3, False)
    tables.fold(encoded(message(grown)))
    assert tables["k"].complete
    assert dict(iter(tables["k"])) == grown


def test_a_dropped_key_goes_but_an_empty_table_stays():
    tables = folded(message(PQ), message({}, key="young", size=1), message({}, size=0))
    assert list(tables) == ["young"]


def test_a_missed_removal_empties_the_table_and_leaves_it_incomplete():
    only_p = naive.table_of("p:3")
    table = folded(message(PQ), message({("p",): 4}, only_p, seq=3))["k"]
    assert (list(table), table.complete) == ([], False)


def test_a_missed_part_discards_what_was_held():
    after = naive.table_of("p:4 r:2 s:2 t:2")
    first, _, third = split(message(after, PQ, seq=2), 3)
    table = folded(message(PQ), first, third)["k"]
    assert (dict(iter(table)), table.complete) == ({("t",): 2}, False)


def test_any_spelling_of_the_json_gives_the_same_items():
    names = ['12" pizza', "a\\", "a/b", "café", "😀", "\x00\n", "]}", "count", "items", "\\u0041"]
    before = {(name,): 2 for name in names}
    after = {(name,): 3 for name in names}
    tables = folded(message(before))
    update = {"future": [{"items": ["x"], "count": 9}], **message(after, before, seq=2)}
    text = json.dumps(update, ensure_ascii=False, indent=2, sort_keys=True).replace("/", "\\/")
    tables.fold(text.encode())
    assert dict(iter(tables["k"])) == after


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"{",
        b"[]",
        b'{"items": ["a"]}',
        encoded(message(PQ, seq=-1)),
        encoded(message(PQ))[:-3],
        encoded(message(PQ)).replace(b'"q"', b'"\xff"'),
        encoded(message(PQ)).replace(b'"q"', b'"\\ud800"'),
        encoded(message(PQ)).replace(b'"q"', b"[" * 100_000 + b"]" * 100_000),
    ],
    ids=range(9),
)
def test_a_foreign_record_is_refused_and_changes_nothing(text):
    tables = folded(message(PQ))
    with pytest.raises(InputError, match="not a change message"):
        tables.fold(text)
    assert dict(iter(tables["k"])) == PQ


@pytest.mark.parametrize(
    "change",
    [
        {"items": [], "count": 2},
        {"items": "a", "count": 2},
        {"items": ["a", 1], "count": 2},
        {"items": ["a"]},
        *({"items": ["a"], "count": count} for count in (-1, 1.5, "2", 2**31, None)),
    ],
)
def test_a_malformed_change_is_refused_and_never_half_applied(change):
    tables = folded(message(PQ))
    with pytest.raises(InputError, match="lacks"):
        tables.fold(encoded(message(PQ, PQ, added=[{"items": ["z"], "count": 2}, change])))
    assert (list(tables["k"]), tables["k"].complete) == ([], False)


def test_the_tables_that_changed_longest_ago_make_room(monkeypatch, caplog):
    monkeypatch.setattr(budget, "MEASURE_SECONDS", 0)
    tables = folded(message(PQ, key="busy"))
    limit = budget.MemoryBudget(tables, 10 * tables["busy"].nbytes)
    for number in range(100):
        for key in (f"k{number}", "busy"):
            tables.fold(encoded(message(PQ, key=key)))
            limit.evict({key})
    assert set(tables) == {"busy", *(f"k{number}" for number in range(91, 100))}
    assert 1 <= caplog.text.count("--table-memory") <= 7


def test_tables_load_no_kafka_client_and_touch_no_logger():
    program = f"""
import logging, sys
from stream_miner.view import Tables, Where
tables = Tables()
tables.fold({encoded(message(PQ))!r})
assert tables["k"].count(["q"]).count == 2
assert not {{"aiokafka", "faust"}} & set(sys.modules)
for logger in (logging.getLogger(), logging.getLogger("asyncio"), logging.getLogger("aiokafka")):
    assert not (logger.filters or logger.handlers)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


def test_items_that_churn_do_not_pile_up_and_history_survives_the_tidying():
    tables, before = Tables(), None
    for step in range(1, 400):
        table = {("always",): step + 2, **{("always", f"id{step}-{n}"): 2 for n in range(50)}}
        tables.fold(encoded(message(table, before, seq=100 * step, size=1200)))
        before = table
        points = tables["k"].trend(["always"])
        assert [point.count for point in points] == [point.seq // 100 + 2 for point in points]
    assert dict(iter(tables["k"])) == table
    assert len(points) == 25
    assert len(tables["k"]._rows.names) < 4000  # of 20,000 seen
