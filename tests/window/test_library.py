"""`Window` as a program uses it."""

import doctest
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from math import ceil

import numpy as np
import pandas as pd
import pytest

import stream_miner.library
from stream_miner import InputError, Window
from stream_miner.settings.window import WindowSettings
from stream_miner.window.store.state import Parameters
from tests import naive
from tests.benchmarks.window import ROWS
from tests.naive import baskets_of, table_of
from tests.support import read_dat
from tests.window.test_windows import random_events

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def fold(table, delta):
    for change in delta.removed:
        assert table.pop(change.items) == change.previous
    for change in (*delta.added, *delta.updated):
        assert table.get(change.items) == change.previous
        table[change.items] = change.count
    assert len(table) == delta.total
    return table


def test_the_docstring_runs():
    assert doctest.testmod(stream_miner.library) == (0, 3)


@pytest.mark.parametrize(
    ("baskets", "options", "table"),
    [
        (baskets_of("7*pq 93*r"), {"min_support": 0.07}, table_of("pq:7 r:93")),
        (baskets_of("p p q q"), {"min_support": 0.5, "min_count": 1}, table_of("p:2 q:2")),
        (baskets_of("ppq pq r"), {"min_count": 2}, table_of("pq:2")),
        (
            [["p", np.nan], ["p", None], ["p", ""], ["p", "q"]],
            {"min_count": 1},
            table_of("p:4 pq:1"),
        ),
        ([[1, "x"], ["1", "x"], (1.0, " x ")], {"min_count": 2}, {("1", "x"): 3}),
        ([[True, 1], {"true", "1"}], {"min_count": 2}, {("1", "true"): 2}),
        (baskets_of("up uq upq"), {"min_count": 2}, table_of("u:3 pu:2 qu:2")),
        ([range(40)], {"min_count": 1}, {tuple(sorted(map(str, range(40)))): 1}),
        (baskets_of("p q r"), {"min_count": 2}, {}),
        ([], {"min_count": 2}, {}),
        (baskets_of("pq pq - -"), {"min_support": 0.5, "min_count": 1}, table_of("pq:2")),
        (baskets_of("pq pq - - -"), {"min_support": 0.5, "min_count": 1}, {}),
        (
            baskets_of("pq pqz pqrs"),
            {"min_count": 1, "ignore_items": ["z"], "max_basket_size": 2},
            table_of("pq:2"),
        ),
        (baskets_of("5*p 4*q"), {}, table_of("p:5")),
    ],
)
def test_known_answers(baskets, options, table):
    window = Window(100, **options)
    assert fold({}, window.extend(baskets)) == table == dict(window.itemsets())


def test_the_papers_example_with_the_itemset_that_it_omits():
    window = Window(4, min_count=2)
    table = fold({}, window.extend(baskets_of("bc ab acd acd")))
    assert table == table_of("a:3 b:2 c:3 acd:2")
    assert fold(table, window.add(list("abd"))) == table_of("a:4 ab:2 ad:3 acd:2")


@pytest.mark.parametrize("options", [{"min_support": 2}, {"min_support": 0}])
def test_a_support_out_of_range_points_to_the_count(options):
    with pytest.raises(InputError, match="--min-count"):
        Window(**options)


@pytest.mark.parametrize("support", [0.07, 1 / 3, 2 / 3, 1e-12, 0.1 + 0.2, Fraction(1, 7), 1])
def test_thresholds_are_exact_in_64_bits(support):
    settings = WindowSettings(min_support=support)
    rules = Parameters.of(settings, 0)
    assert rules.support_denominator * 10**8 < 2**63
    for size in (*range(1, 400), 99_999_999, 10**8):
        rounded = Fraction(rules.support_numerator, rules.support_denominator)
        assert ceil(rounded * size) == ceil(settings.support * size)


@pytest.mark.parametrize(
    ("baskets", "times", "cause"),
    [
        ([["a"], "ab"], [NOON] * 2, "basket 2 is a str"),
        ([["a"], [["b"]]], [NOON] * 2, "basket 2: .* not a list"),
        ([["a"], ["\ud800"]], [NOON] * 2, "not valid Unicode"),
        ([["a"], range(10_001)], [NOON] * 2, "--max-items"),
        ([["a"], ["b" * 1001]], [NOON] * 2, "--max-item-length"),
        ([["a"], ["b"]], None, "needs a time"),
        ([["a"], ["b"]], [NOON], "one time for each"),
        ([["a"], ["b"]], [NOON, datetime.now(UTC) + timedelta(days=1)], "--max-future"),
        ([["a"]] * 3, [NOON] * 3, "--max-window-size"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(baskets, times, cause):
    window = Window("1h", min_count=1, max_window_size=3)
    window.add(["a"], time=NOON)
    with pytest.raises(InputError, match=cause):
        window.extend(baskets, times)
    delta = window.add(["a"], time=NOON)
    assert (delta.seq, dict(window.itemsets())) == (2, table_of("a:2"))


def test_a_time_window_is_open_at_its_old_end_and_ignores_late_arrivals():
    window = Window(timedelta(minutes=15), min_count=1)
    window.add(["a"], NOON)
    assert window.add(["b"], "2024-03-01T12:14:59.999999").size == 2
    assert window.add(["c"], NOON + timedelta(minutes=15)).size == 2
    late = window.add(["d"], NOON)
    assert (late.seq, late.time, len(late.added)) == (3, NOON + timedelta(minutes=15), 0)
    assert dict(window.itemsets()) == table_of("b:1 c:1")


@pytest.mark.parametrize("seed", range(24))
def test_slide_gives_what_single_steps_give_however_it_is_interrupted(seed):
    rng = random.Random(seed)
    _, ticks, baskets = zip(*random_events(rng, 700), strict=True)
    times = [NOON + timedelta(seconds=tick) for tick in ticks]
    extent, step = rng.choice([50, 200, "90s"]), rng.choice([1, 1, 3, 20])
    window, plain = (Window(extent, min_count=3, max_basket_size=5) for _ in range(2))
    table, expected, stop = {}, {}, rng.choice([123, 700])
    source = iter(baskets) if seed % 6 == 0 else baskets
    for at, delta in zip(range(0, stop, step), window.slide(source, step, times), strict=False):
        fold(expected, plain.extend(baskets[at : at + step], times[at : at + step]))
        assert fold(table, delta) == expected
        if rng.random() < 0.01:
            assert dict(window.itemsets()) == expected
        if rng.random() < 0.01:
            fold(expected, plain.add(["i1"], times[at]))
            assert fold(table, window.add(["i1"], times[at])) == expected
    assert dict(window.itemsets()) == expected


def test_slide_yields_every_step_before_a_bad_basket():
    window, seqs = Window(10, min_count=1), []
    with pytest.raises(InputError, match="basket 71"):
        for delta in window.slide([["a"]] * 70 + [[{}]] + [["a"]] * 70):
            seqs.append(delta.seq)
    assert seqs == list(range(1, 71))


def test_a_frame_slides_in_time_order():
    rows = [(2, "a", "2024-01-02"), (1, "a", "2024-01-01"), (2, "b", "2024-01-02")]
    frame = pd.DataFrame(rows, columns=["order", "sku", "day"])
    window = Window("1d", min_count=1, basket="order", items="sku", time="day")
    assert [[change.items for change in delta.added] for delta in window.slide(frame)] == [
        [("a",)],
        [("a", "b")],
    ]


def test_deltas_outlive_the_names_that_the_window_forgets():
    window = Window(100, min_count=2, containing=["kept"])
    first = window.extend([["early", "kept"]] * 2)
    memory = []
    for start in range(0, 400_000, 1000):
        window.extend([[f"id{number}", "kept"] for number in range(start, start + 1000)])
        memory.append(window._windows.status().memory)
    assert [change.items for change in first.added] == [("early", "kept")]
    assert dict(window.itemsets()) == {("kept",): 100}
    assert max(memory[200:]) <= 1.1 * max(memory[:200])


def test_the_limit_holds_where_every_subset_is_closed():
    baskets = [[item for item in range(60) if item != lacking] for lacking in range(60)]
    window = Window(60, min_count=1, max_itemsets=2000)
    delta = window.extend(baskets)
    assert (delta.limited, delta.min_count, delta.total) == (True, 58, 60 + 60 * 59 // 2)


def test_a_step_whose_union_explodes_is_mined_afresh():
    chess = read_dat("chess")
    window = Window(2000, min_support=0.9)
    table = fold({}, window.extend(chess[:200]))
    assert fold(table, window.extend(chess[200:2000])) == naive.closed(chess[:2000], 1800)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_published_counts_after_2000_slides(row):
    baskets = row.baskets()
    window = Window(row.window, min_support=row.support)
    window.extend(baskets[: row.window])
    *_, last = window.slide(baskets[row.window : row.window + 2000], step=50)
    assert last.total == row.closed == len(window.itemsets())
