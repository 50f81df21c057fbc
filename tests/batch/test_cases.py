"""Inputs that other miners get wrong, through the library and through the command line."""

import json
from math import comb, inf, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner

import batch
from stream_miner.cli.main import program
from stream_miner.errors import InputError
from stream_miner.settings.declare import flag_of
from tests.naive import baskets_of, table_of
from tests.support import data_file


def through_library(command, baskets, **settings):
    found = getattr(batch, command)(baskets, **settings)
    return found if isinstance(found, int) else [each._asdict() for each in found]


def through_command(command, baskets, **settings):
    flags = [
        flag_of(name) if value is True else f"{flag_of(name)}={value}"
        for name, value in settings.items()
    ]
    events = "".join(json.dumps({"items": basket}) + "\n" for basket in baskets)
    # JSON has no NaN, and an exporter writes null for it.
    done = invoke_on(events.replace("NaN", "null"), command, *flags)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return lines[0] if "count_only" in settings else lines


def invoke_on(events, *arguments):
    with TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        path.write_text(events)
        return invoke(*arguments, path)


def invoke(*arguments):
    done = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


@pytest.fixture(params=[through_library, through_command])
def call(request):
    return request.param


ITEMSETS = {
    "support rounds up in floats": ("7*pq 93*r", {"min_support": 0.07}, "pq:7 r:93"),
    "a count at the threshold": ("p p q q", {"min_support": 0.5}, "p:2 q:2"),
    "a repeated item": ("ppq pq r", {"min_count": 2, "kind": "all"}, "p:2 q:2 pq:2"),
    "padding": ([["p", nan], ["p", None], ["p", ""], ["p", "q"]], {"min_count": 1}, "p:4 pq:1"),
    "numbers beside text": ([[1, "x"], ["1", "x"]], {"min_count": 2}, "1x:2"),
    "an item in every basket": ("up uq upq", {"min_count": 2}, "u:3 pu:2 qu:2"),
    "counts of maximal sets": ("pq qr r r", {"min_count": 1, "kind": "maximal"}, "pq:1 qr:1"),
    "nothing frequent": ("p q r", {"min_count": 2}, ""),
    "no input": ("", {"min_count": 2}, ""),
    "empty baskets": ("pq pq - -", {"min_support": 0.5}, "pq:2"),
    "empty baskets raise the count": ("pq pq - - -", {"min_support": 0.5}, ""),
    "EMAFCI's first window": ("bc ab acd acd", {"min_count": 2}, "a:3 b:2 c:3 acd:2"),
    "EMAFCI's second window": ("ab acd acd abd", {"min_count": 2}, "a:4 ab:2 ad:3 acd:2"),
    "negFIN's example": (
        "ebgd ceba cbai adh adcbf",
        {"min_support": 0.4, "kind": "all"},
        "a:4 b:4 c:3 d:3 e:2 ab:3 ac:3 ad:2 bc:3 bd:2 be:2 abc:3",
    ),
    "ties at the top": ("3*p 2*q 2*r s", {"min_count": 1, "top": 2}, "p:3 q:2 r:2"),
}


@pytest.mark.parametrize(("baskets", "settings", "expected"), ITEMSETS.values(), ids=ITEMSETS)
def test_itemsets(call, baskets, settings, expected):
    found = call("mine", baskets_of(baskets) if isinstance(baskets, str) else baskets, **settings)
    pairs = [(tuple(each["items"]), each["count"]) for each in found]
    assert sorted(pairs) == sorted(table_of(expected).items())


def test_empty_baskets_count_towards_support():
    baskets = baskets_of("pq pq - -")
    assert batch.mine(baskets, min_support=0.5).supports.tolist() == [0.5]
    assert through_command("mine", baskets) == [{"items": ["p", "q"], "count": 2, "support": 0.5}]


@pytest.mark.parametrize("width", [31, 40, 64, 200])
def test_one_wide_basket(call, width):
    basket = [[f"i{number}" for number in range(width)]]
    assert [len(each["items"]) for each in call("mine", basket, min_count=1)] == [width]
    assert call("mine", basket, kind="all", count_only=True) == 2**width - 1
    with pytest.raises(batch.ResultTooLargeError, match="--max-length") as refusal:
        call("mine", basket, kind="all")
    assert (refusal.value.count, refusal.value.exact) == (2**width - 1, True)

    assert len(call("mine", basket, kind="all", max_length=2)) == width + comb(width, 2)
    assert len(call("mine", basket, kind="all", min_length=width - 1)) == width + 1
    for lengths, limits in (
        (range(15, width + 1), {"min_length": 15}),
        (range(15, 19), {"min_length": 15, "max_length": 18}),
    ):
        counted = call("mine", basket, kind="all", count_only=True, **limits)
        assert counted == sum(comb(width, length) for length in lengths)


@pytest.mark.parametrize("command", ["mine", "rules"])
@pytest.mark.parametrize("support", [2, 0])
def test_support_out_of_range(call, command, support):
    with pytest.raises(InputError, match="--min-count"):
        call(command, baskets_of("p q"), min_support=support)


def sides(rules):
    return sorted("".join(r["antecedent"]) + ">" + "".join(r["consequent"]) for r in rules)


def test_confidence_exactly_at_the_threshold(call):
    found = call("rules", baskets_of("4*pq p r"), min_count=1, min_confidence=0.8)
    assert sides(found) == ["p>q", "q>p"]


def test_lift_exactly_at_the_threshold(call):
    baskets = baskets_of("11*pq 9*p 39*q 51*r")  # lift 11 * 110 / (20 * 50)
    assert "p>q" in sides(call("rules", baskets, min_lift=1.21))
    assert call("rules", baskets, min_lift="1.21000000000000000001") == []


def test_infinite_conviction(call):
    (rule,) = call("rules", baskets_of("pq pq q r"), min_count=1, consequent="q")
    assert sides([rule]) == ["p>q"]
    assert (rule["confidence"], rule["lift"], rule["leverage"]) == (1, 4 / 3, 1 / 8)
    assert rule["conviction"] == (inf if call is through_library else None)


def test_an_antecedent_holds_the_named_item(call):
    found = call("rules", baskets_of("pqr pqr s"), antecedent="p")
    assert sides(found) == ["p>q", "p>r", "pq>r", "pr>q"]


def test_a_rule_is_redundant_beside_a_much_shorter_one(call):
    # Of abc>y (1/2), each part of two items does worse (1/4), and `a` alone does better (7/12).
    baskets = baskets_of("abcy abc 2*ab 2*ac 2*bc 6*ay")
    settings = {"consequent": "y", "min_confidence": 0, "min_lift": 0}
    assert "abc>y" in sides(call("rules", baskets, **settings))
    kept = sides(call("rules", baskets, drop_redundant=True, **settings))
    assert kept == ["a>y", "b>y", "bc>y", "c>y"]


def test_several_consequents(call):
    assert len(call("rules", baskets_of("pqr pqr"), min_confidence=1, max_consequent=2)) == 12


@pytest.mark.parametrize(
    ("arguments", "events", "hint"),
    [
        (["mine", "--min-count=2"], '["p"]\n["q"]\n', "count of 2 in 2 baskets"),
        (["mine"], "", "no baskets"),
        (["rules"], '["p"]\n["q"]\n', "--min-confidence"),
        (["rules", "--consequent=P"], '["p", "q"]\n', "no basket holds the item 'P'"),
    ],
)
def test_an_empty_result_comes_with_a_hint(arguments, events, hint):
    done = invoke_on(events, *arguments)
    assert done.stdout == ""
    assert hint in done.stderr


def mine_file(name, *flags):
    lines = invoke("mine", data_file(name), *flags).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_groceries_ragged_and_one_hot():
    ragged, one_hot = (mine_file(f"named/groceries{end}.csv") for end in ("", "_onehot"))
    assert len(ragged) == 333
    assert [each["count"] for each in ragged] == [each["count"] for each in one_hot]


def test_mushrooms_as_a_table():
    table = mine_file("named/mushrooms.csv", "--layout=table", "--min-support=0.1")
    numbered = mine_file("fimi/mushroom.dat", "--min-support=0.1")
    assert len(table) == 4885
    assert [each["count"] for each in table] == [each["count"] for each in numbered]
