"""Wrong clocks, tombstones, resent letters and a useless mapping, through a real worker."""

import json
import time
from contextlib import closing

import pytest

from tests import naive
from tests.support import run
from tests.worker.support import App, folded

DAY = 86_400


@pytest.fixture
def app(kafka, tmp_path):
    with closing(App(kafka, tmp_path)) as app:
        yield app


def send(app, records):
    """(key, value, timestamp in seconds), with headers or without, to one partition."""
    producer = app.kafka.producer()
    for key, value, seconds, *headers in records:
        value = json.dumps(value) if isinstance(value, dict) else value
        stamp = int(seconds * 1000)
        producer.produce(app.input, value, key, 0, timestamp=stamp, headers=headers)
    assert producer.flush(120) == 0


def letters(app):
    return app.kafka.read(app.settings.dead_letters)


def reasons(letter):
    return [value for name, value in letter.headers() if name == "stream-miner-reason"]


def tables_become(app, baskets):
    expected = {key: naive.closed(own, 2) for key, own in baskets.items()}
    app.until(lambda: folded(app.messages()) == expected, "the tables of brute force")


def test_wrong_clocks_and_tombstones_cost_no_good_event(app, tmp_path):
    now, basket = time.time(), ["a", "b"]

    def event(key, arrival, ahead=0):
        return key, {"items": basket, "time": arrival + ahead}, arrival

    old = [event("old", now - 2 * DAY + n, ahead=DAY * (n == 5)) for n in range(10)]
    fast = [event("fast", now - 10 + n, ahead=59 * 60 * (n == 5)) for n in range(10)]
    send(app, [*old, *[("gone", None, now)] * 1500, *fast])
    file = tmp_path / "old.jsonl"
    file.write_text(3 * (json.dumps({"key": "file", "items": basket, "time": "2011-12-09"}) + "\n"))
    produced = run("produce", file, "--brokers", app.kafka.address, "--topic", app.input)
    assert produced.returncode == 0

    worker = app.start("--window", "15m", "--min-count", 2)
    tables_become(app, {"old": [basket] * 9, "fast": [basket] * 10, "file": [basket] * 3})
    (letter,) = letters(app)
    assert (json.loads(letter.value()), reasons(letter)) == (old[5][1], [b"future_time"])
    app.until(lambda: worker.metrics()["events_total"] == 1523, "the metrics")
    metrics = worker.metrics()
    assert metrics['events_dropped_total{reason="tombstone"}'] == 1500
    assert metrics['events_dropped_total{reason="late"}'] == 0
    assert metrics["events_retimed_total"] == 1
    assert "such as one of the key 'fast'" in worker.log()


def test_letters_are_taken_again_under_a_custom_mapping(app):
    mapping = ["--where", "paid", "--key", "shop", "--items", "lines", "--time", "at"]
    options = [*mapping, "--min-count", 2, "--partitions", 1]
    orders = [
        {"paid": True, "shop": shop, "lines": [shop, "x"], "at": "2024-03-01"} for shop in "sstt"
    ]
    send(app, [(None, b"{", time.time()), *((None, each, time.time()) for each in orders)])
    worker = app.start(*options, "--max-keys", 1)
    tables_become(app, {"s": [["s", "x"]] * 2})
    app.until(lambda: len(letters(app)) == 3, "the letters")
    worker.stop()

    send(app, [(each.key(), each.value(), time.time(), *each.headers()) for each in letters(app)])
    app.start(*options)
    tables_become(app, {"s": [["s", "x"]] * 2, "t": [["t", "x"]] * 2})
    (again,) = letters(app)[3:]
    assert reasons(again) == [b"bad_json"]


def test_a_short_file_of_order_lines_keyed_by_their_ids_is_named_in_the_log(app):
    app.send([(f"line-{n}", [f"sku-{n % 9}"]) for n in range(300)])
    worker = app.start()
    app.until(lambda: "unique per event (300 in 300)" in worker.log(), "the warning")
    assert "Baskets hold one item" in worker.log()
    gauges = [f'mapping_mistakes{{mistake="{name}"}}' for name in ("unique_keys", "single_items")]
    assert [worker.metrics()[gauge] for gauge in gauges] == [1, 1]
    app.send([("shop", ["a", "b"])] * 300)
    app.until(lambda: not any(map(worker.metrics().get, gauges)), "the warnings to be withdrawn")
