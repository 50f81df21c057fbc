import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from stream_miner.view.web import copies
from stream_miner.view.web.questions import QUESTIONS
from tests import naive
from tests.support import ROOT
from tests.view.streams import message

BEFORE = naive.table_of("p:40 q:20 pq:10 r:30")
AFTER = naive.table_of("p:40 pq:30 s:8")
GIVEN = {"withheld": None}


@pytest.fixture
def ask(served):
    served.fold(message(BEFORE, seq=100, min_count=5))
    served.fold(message(AFTER, BEFORE, seq=200, min_count=5), published=1709288100.25)

    def ask(route, **query):
        status, answer = served.get(f"/api/{route}", key="k", **query)
        assert status == 200, answer
        assert answer.pop("table") == {
            **{"key": "k", "seq": 200, "time": None, "size": 100, "min_count": 5},
            **{"limited": False, "total": 3, "held": 3, "complete": True},
            **{"filters": {}, "withheld": None, "published": "2024-03-01T10:15:00.250Z"},
        }
        return answer

    return ask


def test_itemsets(ask):
    row = {"items": ["p", "q"], "count": 30, "support": 0.3, "lift": pytest.approx(2.5)} | GIVEN
    assert ask("itemsets", offset=1, limit=1) == {"matches": 3, "itemsets": [row]}
    assert ask("itemsets", q="P", item="q", min_length=2) == {"matches": 1, "itemsets": [row]}
    assert [each["count"] for each in ask("itemsets", order="asc")["itemsets"]] == [8, 30, 40]
    assert ask("itemsets", offset=2**31 - 1) == {"matches": 3, "itemsets": []}


def test_count(ask):
    known = {"items": ["q"], "count": 30, "support": 0.3, "closure": ["p", "q"]} | GIVEN
    assert ask("count", item="q") == known
    assert ask("count", item=["s", "p"])["count"] is None


def test_goes_with(ask):
    (suggestion,) = ask("goes-with", item=["p", "unknown"])["suggestions"]
    assert suggestion.pop("score") == 0.0569  # (30 / 50 / 40^¼)²
    assert suggestion == {
        "item": "q",
        "because": ["p"],
        "count": 30,
        "confidence": 0.75,
        "lift": 2.5,
        **GIVEN,
    }


def test_rising_turnover_and_trend(ask):
    assert ask("rising") == {
        "baseline": {"seq": 100, "time": None, "size": 100, "min_count": 5, **GIVEN},
        "itemsets": [
            {"items": ["p", "q"], "count": 30, "support": 0.3, "previous": 10, "growth": 3},
        ],
    }
    turnover = ask("turnover")
    assert turnover["came"] == [{"items": ["s"], "count": 8, "previous": None, **GIVEN}]
    assert turnover["went"] == [
        {"items": ["r"], "count": None, "previous": 30, **GIVEN},
        {"items": ["q"], "count": 30, "previous": 20, **GIVEN},
    ]
    assert [point["support"] for point in ask("trend", item="r")["points"]] == [0.3, None]


def test_graph(ask):
    graph = ask("graph")
    assert [node["item"] for node in graph["nodes"]] == ["p", "q", "s"]
    assert [link["items"] for link in graph["links"]] == [["p", "q"]]


@pytest.mark.parametrize(
    ("typed", "near"),
    [
        ("pasta", ["pasta", "PASTA", "pasta sauce"]),
        ("Pasta", ["PASTA", "pasta", "pasta sauce"]),
        ("psata", ["pasta"]),
        ("cafe\u0301", ["café"]),
        ("gone", []),
        ("", ["pasta sauce", "PASTA", "pasta", "café"]),
    ],
)
def test_items_are_found_by_a_near_name(served, typed, near):
    now = {("pasta sauce",): 9, ("PASTA",): 8, ("pasta",): 7, ("café",): 6}
    served.fold(message({**now, ("gone",): 5}), message(now, {**now, ("gone",): 5}))
    assert served.get("/api/items", key="k", q=typed)[1]["items"] == near


@pytest.mark.parametrize("route", QUESTIONS)
def test_a_copy_answers_as_its_table_did(served, route):
    query = {"key": "k"} if route in ("graph", "items") else {"key": "k", "item": "p"}
    served.fold(message(BEFORE, seq=100), message(AFTER, BEFORE, seq=200))
    then, copy = served.get(f"/api/{route}", **query), served.get("/api/copy", key="k")[1]["copy"]
    for seq in range(300, 3300, 100):  # until the table has given up its old rows and history
        served.fold(message({("p", f"{seq} {n}"): 5 for n in range(200)}, seq=seq))
    assert served.get(f"/api/{route}", copy=copy, **query) == then
    assert served.get(f"/api/{route}", **query) != then


def test_copies_are_bounded_and_go_with_their_key(served, monkeypatch):
    def copied():
        return served.get("/api/copy", key="k")[1]["copy"]

    def statuses(*names, key="k"):
        return [served.get("/api/itemsets", key=key, copy=name)[0] for name in names]

    served.fold(message(AFTER), message(AFTER, key="other"))
    names = [copied() for _ in range(copies.MOST_COPIES + 1)]
    assert statuses(*names[:2]) == [410, 200]
    assert statuses(names[-1], key="other") == [410]
    monkeypatch.setattr(copies, "MOST_BYTES", 1)
    newest = copied()
    assert statuses(names[-1], newest) == [410, 200]
    served.fold(message({}, size=0))
    assert statuses(newest) == [404]
    served.fold(message(AFTER))
    assert statuses(newest) == [410]
    monkeypatch.setattr(copies, "KEEP_SECONDS", -1)
    assert statuses(copied()) == [410]


def test_keys_are_searched_and_paged_and_may_be_any_text(served):
    keys = ["", "a/b?c=d&e", "Ünï", "ünder"]
    served.fold(*(message(AFTER, key=key) for key in keys))
    _, found = served.get("/api/keys", q="ÜN", offset=1)
    assert (found["matches"], [table["key"] for table in found["tables"]]) == (2, ["ünder"])
    for key in keys:
        assert served.get("/api/itemsets", key=key)[1]["table"]["key"] == key


@pytest.mark.parametrize("route", QUESTIONS)
def test_every_route_is_documented_and_answers_for_an_empty_table(served, route):
    assert f"## GET /api/{route}\n" in (ROOT / "docs" / "api.md").read_text()
    served.fold(message({}))
    cart = {} if route in ("graph", "items") else {"item": "p"}
    assert served.get(f"/api/{route}", key="k", **cart)[0] == 200
    assert served.get(f"/api/{route}", key="other", **cart)[0] == 404


@pytest.mark.parametrize(
    ("route", "query", "cause"),
    [
        ("itemsets", {"limit": 1001}, "limit"),
        ("itemsets", {"offset": "x"}, "offset"),
        ("itemsets", {"sort": "colour"}, "sort"),
        ("itemsets", {"limti": 5}, "limti"),
        ("rising", {"baseline": "nan"}, "baseline"),
        ("goes-with", {}, "item"),
        ("count", {"item": " "}, "item"),
    ],
)
def test_a_bad_query_names_its_cause(served, route, query, cause):
    served.fold(message(AFTER))
    status, answer = served.get(f"/api/{route}", key="k", **query)
    assert status == 400
    assert cause in answer["error"]


def test_a_thinned_table_says_what_it_withholds_and_why(served):
    served.fold(message(naive.table_of("pq:30 pqr:10"), filters={"min_length": 2}))
    cause = "the worker has --min-length 2"
    _, answer = served.get("/api/count", key="k", item="p")
    assert (answer["count"], answer["closure"], answer["withheld"]) == (None, None, cause)
    assert (answer["table"]["filters"], answer["table"]["withheld"]) == ({"min_length": 2}, cause)
    assert served.get("/api/count", key="k", item=["p", "r"])[1]["count"] == 10
    assert served.get("/api/goes-with", key="k", item="p")[1]["suggestions"] == []
    (rule,) = served.get("/api/goes-with", key="k", item=["p", "q"])[1]["suggestions"]
    assert (rule["confidence"], rule["lift"], rule["withheld"]) == (1 / 3, None, cause)


def test_stale_counts_reach_no_gauge(served):
    for seq in (100, 200):
        served.fold(message({("p", "q"): seq // 10}, seq=seq, filters={"no_updates": True}))
    assert "p + q" not in served.get("/metrics")[1]
    served.fold(message({("p", "q"): 30}, seq=300))
    assert "p + q" in served.get("/metrics")[1]


def test_gauges_are_bounded_and_follow_the_tables(served):
    def gauge(name):
        families = text_string_to_metric_families(served.get("/metrics")[1])
        (family,) = (each for each in families if each.name == f"stream_miner_{name}")
        return {tuple(sample.labels.values()): sample.value for sample in family.samples}

    odd = 'say "a"\n\\'
    for seq in (100, 200):
        table = {(odd, f"x{n}"): seq // 100 * n * 100 for n in range(1, 31)}
        served.fold(
            *(message(table, key=f"k{key:02}", seq=100 * seq, size=10_000) for key in range(50))
        )
    served.fold(message(AFTER, BEFORE, key="a partial one"))
    top, rising = gauge("top_itemset_support"), gauge("rising_itemset_growth")
    assert len(top) == len(rising) == 200
    assert top[f"{odd} + x30", "k00"] == 0.6
    assert set(rising.values()) == {2}
    assert gauge("view_tables") == {("complete",): 50, ("partial",): 1}
    served.fold(message({}, key="k00", size=0))
    assert not any("k00" in labels for labels in gauge("top_itemset_support"))


def test_only_the_page_is_served_and_it_names_no_other_site(served):
    assert served.get("/server.py")[0] == 404
    for file in (ROOT / "stream_miner" / "view" / "web" / "page").iterdir():
        status, text = served.get("/" if file.name == "index.html" else f"/{file.name}")
        assert status == 200
        assert set(re.findall(r"https?://[\w.]+", text)) <= {"http://www.w3.org"}
