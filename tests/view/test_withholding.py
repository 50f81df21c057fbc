"""Whatever thins a table, each number is the one in the baskets, or is withheld with a cause.

The messages come from real windows, with thresholds that move and limits that bite.
"""

import json
import random
import statistics
from itertools import combinations, product
from math import prod
from types import SimpleNamespace

import pytest

from stream_miner.view import Tables
from tests import naive
from tests.batch.suggestion_model import cart_scores
from tests.view.streams import count_in, encoded, folded, message, mined, random_baskets

ITEMS = "abcdefgh"
ITEMSETS = [each for length in (1, 2, 3) for each in combinations(ITEMS, length)]
FILTERS = {
    "none": {},
    "min_length": {"min_length": 2},
    "longer": {"min_length": 3},
    "containing": {"containing": ("a", "c")},
    "both": {"containing": ("b",), "min_length": 2},
    "no_updates": {"no_updates": True},
    "all": {"containing": ("a", "b"), "min_length": 2, "no_updates": True},
}


class Truth:
    """The window at each seq, by brute force."""

    def __init__(self, baskets, window):
        self._baskets, self._window = baskets, window

    def window(self, when):
        return self._baskets[max(0, when.seq - self._window) : when.seq]

    def count(self, when, items):
        return count_in(self.window(when), items)

    def frequent(self, when, items):
        count = self.count(when, items)
        return count if count >= when.min_count else None

    def support(self, when, items):
        return self.count(when, items) / len(self.window(when))

    def closure(self, when, items):
        holders = [set(basket) for basket in self.window(when) if set(items) <= set(basket)]
        return tuple(sorted(set.intersection(*holders))) if self.frequent(when, items) else None


def right_or_withheld(answer, **truths):
    for field, truth in truths.items():
        given = getattr(answer, field)
        if given is not None or not answer.withheld:
            assert given == (pytest.approx(truth) if isinstance(truth, float) else truth), answer


def check_counts(table, truth, rng):
    for items in rng.sample(ITEMSETS, 25):
        count = truth.frequent(table, items)
        support, closure = count and truth.support(table, items), truth.closure(table, items)
        right_or_withheld(table.count(items), count=count, support=support, closure=closure)
    for items in rng.sample(ITEMSETS[:36], 2):
        for point in table.trend(items):
            count = truth.frequent(point, items)
            right_or_withheld(point, count=count, support=count and truth.support(point, items))
    entries = table.search(sort="lift", limit=1000).itemsets
    for entry in entries:
        support = truth.support(table, entry.items)
        lift = support / prod(truth.support(table, item) for item in entry.items)
        right_or_withheld(entry, count=truth.count(table, entry.items), support=support, lift=lift)
    unknown = [entry.lift is None for entry in entries]
    assert unknown == sorted(unknown)


def check_relations(table, truth, rng):
    cart = rng.sample(ITEMS, rng.randint(1, 4))
    whole = table.size and cart_scores(truth.window(table), cart, table.min_count)
    for each in table.goes_with(cart):
        count = truth.count(table, [*each.because, each.item])
        confidence = count / truth.count(table, each.because)
        lift = confidence / truth.support(table, each.item)
        right_or_withheld(each, count=count, confidence=confidence, lift=lift)
        assert (each.score is None) == bool(each.withheld)
        assert not each.score or each.score == whole[each.item]
    graph = table.graph()
    assert all(node.count == truth.count(table, node.item) for node in graph.nodes)
    for link in graph.links:
        columns = ([int(item in each) for each in truth.window(table)] for item in link.items)
        assert link.count == truth.count(table, link.items)
        assert link.correlation == pytest.approx(statistics.correlation(*columns))


def check_changes(table, truth):
    then = table.baseline()
    for riser in table.rising(limit=1000):
        assert riser.count == truth.count(table, riser.items)
        assert riser.previous == truth.frequent(then, riser.items)
        before = (riser.previous or max(then.min_count - 1, 1)) / len(truth.window(then))
        assert riser.growth == pytest.approx(truth.support(table, riser.items) / before)
    turnover = table.turnover(limit=1000)
    for movers, present, absent in ((turnover.came, table, then), (turnover.went, then, table)):
        for each in movers:
            assert truth.closure(present, each.items) == each.items
            assert truth.closure(absent, each.items) != each.items
            counts = truth.frequent(table, each.items), truth.frequent(then, each.items)
            right_or_withheld(each, count=counts[0], previous=counts[1])


def check_nothing_known_is_withheld(table, filters):
    for items in ITEMSETS[::3]:
        passes = len(items) >= filters.get("min_length", 1)
        passes &= not set(items).isdisjoint(filters.get("containing", ITEMS))
        answer = table.count(items)
        if passes and filters.get("no_updates"):
            assert answer.closure or not answer.withheld
        elif passes:
            assert not answer.withheld
    assert bool(table.withheld) == bool(filters)


def steps_of(baskets, filters, max_itemsets):
    limits = {"min_count": 2, "min_support": "0.1", "max_itemsets": max_itemsets}
    return [json.loads(text) for text in mined(baskets, window=40, slide=5, **limits, **filters)]


def revised(old_steps, new_steps, seq, truth):
    """The steps of a worker whose settings change at about `seq`, where it restates the table."""
    earlier = [step for step in new_steps if step["seq"] <= seq]
    if not earlier:
        return new_steps
    itemsets, last = set(), SimpleNamespace(**earlier[-1])
    for step in earlier:
        itemsets ^= {tuple(change["items"]) for change in step["added"] + step["removed"]}
    added = [{"items": items, "count": truth.count(last, items)} for items in sorted(itemsets)]
    reset = {"reset": True, "filters": earlier[0]["filters"], "updated": [], "removed": []}
    before = [step for step in old_steps if step["seq"] < last.seq]
    return [*before, {**earlier[-1], **reset, "added": added}, *new_steps[len(earlier) :]]


@pytest.mark.parametrize(
    ("filters", "stated", "start"),
    list(product(FILTERS, (True, False), ("reset", "late", "revised"))),
)
def test_every_number_is_right_or_withheld(filters, stated, start):
    filters = FILTERS[filters]
    for seed in range(5):
        rng, baskets, tables = random.Random(seed), random_baskets(seed, 100), Tables()
        truth, limit = Truth(baskets, window=40), rng.choice([8, 1000])
        steps = steps_of(baskets, filters, limit)
        if start == "late":
            steps = steps[rng.randint(1, 12) :]
        elif start == "revised":
            steps = revised(
                steps_of(baskets, FILTERS[rng.choice(list(FILTERS))], limit), steps, 60, truth
            )
        for step in steps:
            if not stated:
                step.pop("filters", None)
            tables.fold(encoded(step))
            if rng.random() < 0.4:
                check_counts(tables[""], truth, rng)
                check_relations(tables[""], truth, rng)
                check_changes(tables[""], truth)
                if stated and start == "reset":
                    check_nothing_known_is_withheld(tables[""], filters)


def test_an_incomplete_table_links_no_pair_by_a_longer_row():
    whole = naive.table_of("p:30 q:30 pq:25 pqr:20")
    table = folded(message(whole, naive.table_of("p:29 pq:25")))["k"]
    assert ({node.item for node in table.graph().nodes}, table.graph().links) == ({"p", "q"}, [])


def test_a_pair_alone_does_not_give_its_items_confidence():
    baskets = naive.baskets_of("87*pq 368*p")
    thinned = folded(*mined(baskets, min_length=2))[""]
    assert (thinned.goes_with(["p"]), thinned.count(["p"]).count) == ([], None)
    assert thinned.count(["p"]).withheld == "the worker has --min-length 2"
    assert thinned.count(["p", "q"]).count == 87
    assert folded(*mined(baskets))[""].count(["p"]).count == 455


def test_nothing_comes_or_goes_because_the_filters_changed():
    whole, pairs = naive.table_of("p:9 q:7 pq:5"), naive.table_of("pq:5")
    thinned = message(pairs, seq=200, filters={"min_length": 2})
    table = folded(message(whole, seq=100), thinned)["k"]
    assert table.turnover().went == []
    assert [(each.count, bool(each.withheld)) for each in table.trend(["p"])] == [
        (9, False),
        (None, True),
    ]
    table = folded(thinned, message(whole, seq=300))["k"]
    assert (table.turnover().came, table.rising()) == ([], [])


def test_messages_that_state_no_filters_give_what_their_rows_prove():
    before, after = naive.table_of("p:9 q:7 pqr:5"), naive.table_of("p:10 q:7 pqr:5")
    tables = folded(message(before, filters=None), message(after, before, seq=2))
    table = tables["k"]
    assert (table.count(["p", "r"]).count, table.goes_with(["q"])[0].confidence) == (5, 5 / 7)
    assert "stated" in table.count(["r"]).withheld  # --containing p --containing q would hide it
    tables.fold(encoded(message(after, seq=3)))
    assert (table.count(["r"]).count, table.withheld) == (5, None)
