"""Every answer, against counting in the baskets themselves."""

import random
import statistics
from fractions import Fraction
from itertools import combinations
from math import prod, sqrt

import pytest

from stream_miner.errors import InputError
from stream_miner.view import Tables, Where
from stream_miner.view.queries import related
from tests import naive
from tests.batch.suggestion_model import cart_scores
from tests.view.streams import count_in, encoded, folded, message, random_baskets, steps, table_of

MIN_COUNT = 3


@pytest.fixture(params=range(40))
def slid(request):
    """A table that has been through many steps, its window, and its windows by seq."""
    tables, windows = Tables(), {}
    for window, _, step in steps(random_baskets(request.param, 150), 48, 5, MIN_COUNT):
        tables.fold(encoded(step))
        windows[step["seq"]] = window
    return tables["k"], window, windows


def subsets(items):
    return [each for n in range(1, len(items) + 1) for each in combinations(sorted(items), n)]


def frequent_count(baskets, items):
    count = count_in(baskets, items)
    return count if count >= MIN_COUNT else None


def test_count_of_any_itemset(slid):
    table, window, _ = slid
    for items in subsets("abcdefgh"):
        answer = table.count(reversed(items))
        assert answer.count == frequent_count(window, items)
        if answer.count:
            holders = [set(basket) for basket in window if set(items) <= set(basket)]
            assert answer.closure == tuple(sorted(set.intersection(*holders)))


def test_counts_with_more_items_than_the_index_has_slices():
    rng = random.Random(1)
    baskets = [[str(item) for item in rng.sample(range(400), 8)] for _ in range(300)]
    table = table_of(baskets)
    for basket in baskets:
        for items in (basket[:2], [basket[0], str(rng.randrange(400))]):
            assert (table.count(items).count or 0) == count_in(baskets, items)
    for suggestion in table.goes_with(baskets[0], limit=1000):
        assert suggestion.count == count_in(baskets, [*suggestion.because, suggestion.item])
        assert suggestion.confidence == suggestion.count / count_in(baskets, suggestion.because)


def wilson(successes, trials, z=1.96):
    share = successes / trials
    margin = z * sqrt(share * (1 - share) / trials + z * z / (4 * trials**2))
    return (share + z * z / (2 * trials) - margin) / (1 + z * z / trials)


@pytest.mark.parametrize("cart", ["a", "bc", "adz", "abef"])
def test_goes_with_ranks_by_summed_scores_and_gives_the_surest_rule(slid, cart, monkeypatch):
    monkeypatch.setattr(related, "_CART_ITEMS_AT_ONCE", 3)
    table, window, _ = slid
    expected, sure = {}, {}
    for item in set("abcdefgh") - set(cart):
        rules = [
            (count_in(window, [*part, item]), count_in(window, part)) for part in subsets(cart)
        ]
        if rules := [rule for rule in rules if rule[0] >= MIN_COUNT]:
            rule = max(rules, key=lambda rule: wilson(*rule))
            support = Fraction(count_in(window, item), len(window))
            if Fraction(*rule) > support:
                expected[item] = Fraction(*rule), Fraction(*rule) / support
                sure[item] = wilson(*rule) > support
    suggestions = table.goes_with(list(cart))
    assert sorted(each.item for each in suggestions) == sorted(expected)
    for each in suggestions:
        assert (each.confidence, each.lift) == pytest.approx(expected[each.item])
        assert each.score == (
            cart_scores(window, cart, MIN_COUNT)[each.item] if sure[each.item] else 0
        )
        assert set(each.because) <= set(cart)
        assert each.count == count_in(window, [*each.because, each.item])
    scores = [each.score for each in suggestions]
    assert scores == sorted(scores, reverse=True)


def test_an_item_that_two_rules_lead_to_is_suggested_once():
    table = table_of(naive.baskets_of("5*pr 5*qr 5*s"))
    assert [each.item for each in table.goes_with(["p", "q"])] == ["r"]


def test_itemsets_that_only_became_closed_are_not_rising():
    names = [f"item{number:03}" for number in range(300)]
    before = {(name, "z"): 90 for name in names}
    after = {**{(name,): 90 for name in names}, ("new",): 40}
    steps = message(before, seq=100, min_count=5), message(after, before, seq=200, min_count=5)
    (riser,) = folded(*steps)["k"].rising(limit=3)
    assert (riser.items, riser.previous, riser.growth) == (("new",), None, 10)


def test_a_table_that_was_never_complete_has_no_baseline():
    table = folded(message(naive.table_of("p:3 q:9"), naive.table_of("p:3 q:2")))["k"]
    assert (table.baseline(), table.rising(), table.turnover().came) == (None, [], [])


def test_turnover_and_trend(slid):
    table, window, windows = slid
    past = windows[table.baseline(1).seq]
    now, then = naive.closed(window, MIN_COUNT), naive.closed(past, MIN_COUNT)
    turnover = table.turnover(baseline=1, limit=1000)
    assert {each.items for each in turnover.came} == now.keys() - then.keys()
    assert {each.items for each in turnover.went} == then.keys() - now.keys()
    for each in turnover.came + turnover.went:
        assert each.count == frequent_count(window, each.items)
        assert each.previous == frequent_count(past, each.items)
    points = table.trend(["a", "b"])
    assert [point.seq for point in points] == list(range(30, 151, 5))
    assert all(point.count == frequent_count(windows[point.seq], "ab") for point in points)


@pytest.mark.parametrize("sort", ["count", "length", "lift"])
@pytest.mark.parametrize("ascending", [False, True])
def test_pages_cover_the_table_once_and_in_order(slid, sort, ascending):
    table, window, _ = slid
    entries = [
        entry
        for offset in range(0, len(table) + 7, 7)
        for entry in table.search(sort=sort, ascending=ascending, offset=offset, limit=7).itemsets
    ]
    listed = sorted((entry.items, entry.count) for entry in entries)
    assert listed == sorted(naive.closed(window, MIN_COUNT).items())
    values = [len(each.items) if sort == "length" else getattr(each, sort) for each in entries]
    assert values == sorted(values, reverse=not ascending)
    supports = {item: count_in(window, item) / len(window) for item in "abcdefgh"}
    lifts = [entry.support / prod(map(supports.get, entry.items)) for entry in entries]
    assert [entry.lift for entry in entries] == pytest.approx(lifts)


@pytest.mark.parametrize(
    ("where", "counts"),
    [
        (Where("MILK"), [5, 4, 3]),
        (Where("milk straße"), [3]),
        (Where(".*"), []),
        (Where(items=("Milk",)), [5, 3]),
        (Where(items=("Milk", "absent")), []),
        (Where(min_length=2), [3]),
    ],
)
def test_search(where, counts):
    rows = {("Milk",): 5, ("oat milk",): 4, ("Milk", "STRASSE"): 3, ("tea",): 2}
    page = folded(message(rows))["k"].search(where)
    assert (page.matches, [entry.count for entry in page.itemsets]) == (len(counts), counts)


def test_graph(slid):
    table, window, _ = slid
    graph = table.graph(limit=5)
    counts = filter(None, (frequent_count(window, item) for item in "abcdefgh"))
    assert [node.count for node in graph.nodes] == sorted(counts, reverse=True)[:5]
    expected = {
        pair: statistics.correlation(*([int(item in each) for each in window] for item in pair))
        for pair in combinations(sorted(node.item for node in graph.nodes), 2)
        if (frequent_count(window, pair) or 0) * len(window)
        > prod(count_in(window, item) for item in pair)
    }
    assert {link.items: link.correlation for link in graph.links} == pytest.approx(expected)


def test_items_are_normalised_and_a_bare_string_is_refused():
    table = table_of([["7", "x"]])
    assert table.count([7.0, " x ", None]).count == 1
    for items in ("7x", [], [" "]):
        with pytest.raises(InputError):
            table.count(items)
