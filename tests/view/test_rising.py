"""What `rising` says of real windows: planted causes once each, and nothing of noise."""

import random
from functools import cache

import pytest

from stream_miner.view import Tables, Where
from tests import naive
from tests.benchmarks.suggestions import online_retail
from tests.naive_baskets import Event
from tests.view.streams import count_in, folded, message, mined, mined_batch
from tests.window.grouped import batch_of

FIELDS = {"service": 8, "version": 3, "region": 4, "host": 20, "client": 5}
ERROR = "level=error"
WINDOW = 10_000


@cache
def request_log(causes, rate=0.9, lines=16_000, start=12_500):
    """Most requests are GETs, and most of a service's go to one endpoint: neither is a cause."""
    rng, log = random.Random(len(causes)), []
    for number in range(lines):
        values = {name: rng.randrange(count) for name, count in FIELDS.items()}
        values["method"] = "GET" if rng.random() < 0.9 else "PUT"
        values["endpoint"] = f"{values['service']}/{int(rng.random() < 0.3)}"
        line = [f"{name}={value}" for name, value in values.items()]
        broken = number >= start and any(set(cause) <= set(line) for cause in causes)
        log.append([*line, ERROR if rng.random() < (rate if broken else 0.01) else "level=info"])
    return log


def table_of_log(log, **settings):
    return folded(*mined(log, window=WINDOW, slide=1000, **settings))[""]


def named(causes):
    return sorted(tuple(sorted((*cause, ERROR))) for cause in causes)


@pytest.mark.parametrize("settings", [{}, {"min_count": 15}], ids=["by default", "low count"])
@pytest.mark.parametrize(
    ("causes", "rate"),
    [
        ((), 0),
        (((),), 0.06),
        ((("region=1",),), 0.3),
        ((("service=3", "version=2"),), 0.9),
        ((("service=3", "version=2"), ("host=7",)), 0.9),
    ],
    ids=["noise", "everywhere", "one field", "two fields", "two at once"],
)
def test_each_cause_is_one_row_with_exact_numbers(causes, rate, settings):
    log = request_log(causes, rate)
    table = table_of_log(log, **settings)
    risers, then = table.rising(), table.baseline()
    assert sorted(each.items for each in risers) == named(causes)
    assert table.rising(limit=1) == risers[:1]
    assert table.rising(Where(items=(ERROR,))) == risers
    if all(causes):
        assert table.rising(Where(min_length=2)) == risers
    for each in risers:
        previous = count_in(log[then.seq - WINDOW : then.seq], each.items)
        assert each.count == count_in(log[-WINDOW:], each.items) == round(each.support * WINDOW)
        assert each.previous == (previous if previous >= then.min_count else None)
        assert each.growth == pytest.approx(each.count / max(previous, then.min_count - 1))


def test_a_window_that_is_still_filling_rises_only_where_it_should():
    causes = (("service=3", "version=2"),)
    log = request_log(causes, lines=7000, start=4000)
    assert table_of_log(log[:4000], min_count=15).rising() == []
    assert [each.items for each in table_of_log(log, min_count=15).rising()] == named(causes)


def table_of_lines(log, overlap):
    """Each item is an event, and the events of about `overlap` baskets are mixed."""
    rng = random.Random(0)
    lines = [Event([item], basket=number) for number, items in enumerate(log) for item in items]
    lines.sort(key=lambda line: line.basket + overlap * rng.random())
    del lines[len(lines) - overlap * len(log[0]) :]  # as in a live stream, some are still growing
    slide = 1000 * len(log[0])
    return folded(*mined_batch(batch_of(lines), window=WINDOW, slide=slide, basket="order"))["k"]


def test_the_past_is_measured_in_baskets_where_events_make_them_up():
    log = request_log((("region=1",),), 0.15)
    whole, of_lines = table_of_log(log), table_of_lines(log, overlap=0)
    assert of_lines.baseline().seq == 11_000 * len(log[0])
    assert of_lines.rising() == whole.rising() != []
    assert of_lines.turnover() == whole.turnover()
    assert [at.count for at in of_lines.trend([ERROR])] == [at.count for at in whole.trend([ERROR])]


@pytest.mark.parametrize("causes", [(), (("region=1",),)], ids=["noise", "a cause"])
def test_baskets_that_are_still_growing_are_no_rise(causes):
    table = table_of_lines(request_log(causes, 0.3), overlap=300)
    assert [each.items for each in table.rising()] == named(causes)


def test_a_worker_that_reports_only_errors_still_has_a_cause_named():
    causes = (("region=1",),)
    table = table_of_log(request_log(causes, 0.3), min_count=10, containing=[ERROR])
    assert [each.items for each in table.rising()] == named(causes)


def test_many_baskets_outrank_a_larger_multiple_of_a_few():
    before, after = naive.table_of("a:5 b:1000 c:6"), naive.table_of("a:40 b:2000 c:12")
    state = {"size": 10_000, "min_count": 5}
    steps = message(before, seq=10_000, **state), message(after, before, seq=15_000, **state)
    risers = folded(*steps)["k"].rising()
    assert [(each.items, each.growth) for each in risers] == [(("b",), 2), (("a",), 8)]


def test_online_retail_has_its_seasons_until_it_is_shuffled():
    def risers_at_each_step(baskets):
        tables = Tables()
        for text in mined(baskets, window=3600, slide=800):
            tables.fold(text)
            yield from tables[""].rising() if "" in tables else ()

    baskets = online_retail().to_lists()
    assert any("CHRISTMAS" in each.items[0] for each in risers_at_each_step(baskets))
    assert list(risers_at_each_step(random.Random(0).sample(baskets, len(baskets)))) == []
