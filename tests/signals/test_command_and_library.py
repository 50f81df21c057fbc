"""`stream-miner signals` and `Signals`, which say the same."""

import copy
import csv
import doctest
import json
import pickle

import msgspec
import polars as pl
import pytest

from stream_miner import InputError, Signal, Signals, signal_library
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from tests.signals.scenarios import shuffled, signals_of
from tests.signals.traffic import TARGET, Shape, Traffic
from tests.support import data_file, run

FIELDS = "level,service,region,host,user"
OPTIONS = {"target": TARGET, "fields": FIELDS, "time": "at", "key": "env"}
FLAGS = ["--window=15m", *(f"--{name}={value}" for name, value in OPTIONS.items())]


@pytest.fixture(scope="module")
def events():
    traffic = Traffic(Shape(events_a_second=10), 1800, seed=4)
    traffic.fail({"service": 1, "region": 0}, 900, 1300, 0.7)
    baskets = traffic.baskets()
    return [
        {"env": "prod", "at": time // 1000 - 10**11, **dict(item.split("=") for item in items)}
        for items, time in zip(baskets.to_lists(), baskets.times.tolist(), strict=True)
    ]


@pytest.fixture(scope="module")
def log(events, tmp_path_factory):
    path = tmp_path_factory.mktemp("signals") / "log.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


@pytest.fixture(scope="module")
def expected(events):
    return Signals("15m", **OPTIONS).extend(events)


def test_the_command_prints_what_the_library_returns(log, expected):
    result = run("signals", log, *FLAGS)
    assert result.returncode == 0, result.stderr
    assert [
        msgspec.json.decode(line, type=Signal) for line in result.stdout.splitlines()
    ] == expected
    assert [(each.key, each.state, each.items) for each in expected] == [
        ("prod", state, ("region=0", "service=1")) for state in ("firing", "resolved")
    ]


def test_a_table_and_csv_have_a_row_for_each_message(log, expected):
    header, firing, resolved = run("signals", log, *FLAGS, "--format=table").stdout.splitlines()
    assert header.split()[:4] == ["time", "seq", "key", "state"]
    assert " firing " in firing
    assert resolved.endswith("region=0, service=1")
    rows = csv.DictReader(run("signals", log, *FLAGS, "--format=csv").stdout.splitlines())
    assert [(row["id"], row["reason"]) for row in rows] == [
        (s.id, s.reason or "") for s in expected
    ]


def test_a_misspelt_target_is_named(log):
    result = run("signals", log, *FLAGS, "--target=level=ERROR")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no basket holds the target 'level=ERROR'" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "15m", "recent": 100}, "both must be numbers of baskets, or both spans"),
        ({"window": 1000, "recent": 600}, "from a thousandth to half"),
        ({"window": 100, "recent": 2}, "8 baskets or more"),
        ({"window": 10}, "32 baskets or more"),
        ({"min_growth": "50%"}, "not a factor from 1 to 1000"),
        ({"target": ["a", "b"]}, "not one item"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Signals(**options)


def test_a_frame_and_plain_lists_give_the_same(events, expected):
    assert Signals("15m", **OPTIONS).extend(pl.DataFrame(events)) == expected
    baskets = [[f"{name}={event[name]}" for name in FIELDS.split(",")] for event in events]
    plain = Signals("15m", target=TARGET).extend(baskets, [event["at"] for event in events])
    assert [msgspec.structs.replace(each, key="prod", id="") for each in plain] == [
        msgspec.structs.replace(each, id="") for each in expected
    ]


def test_a_copy_carries_on_and_bad_input_leaves_no_trace(events, expected):
    signals, at = Signals("15m", **OPTIONS), expected[0].seq
    assert (
        signals.extend(events[:at]) + signals.extend([]) + signals.add(events[at]) == expected[:1]
    )
    with pytest.raises(InputError, match="event 2"):
        signals.extend([events[at + 1], {**events[0], "at": "yesterday"}])
    for each in (pickle.loads(pickle.dumps(signals)), copy.copy(signals), signals):
        assert each.firing("prod") == expected[:1]
        assert each.extend(events[at + 1 :]) == expected[1:]


def test_signals_found_beside_a_refused_basket_are_not_lost():
    signals = Signals("800s", max_window_size=900)
    baskets = [["usual"]] * 800 + [["new"]] * 500
    with pytest.raises(InputError, match="window is full"):
        signals.extend(baskets, [1_600_000_000 + min(n, 900) for n in range(1300)])
    assert [each.items for each in signals.extend([])] == [("new",)]


def test_order_lines_are_counted_as_baskets():
    skus = [["tea", "milk"]] * 700 + [["tea", "milk"], ["tea", "lemon"]] * 100
    lines = [{"order": n, "sku": sku} for n, order in enumerate(skus) for sku in order]
    for given in (lines, pl.DataFrame(lines)):
        (signal,) = Signals(800, basket="order", items="sku").extend(given)
        assert signal.items == ("lemon",)
        assert signal.of <= 100


def test_the_librarys_example():
    assert doctest.testmod(signal_library)[:2] == (0, 3)


def test_online_retail_has_new_products_and_none_when_shuffled():
    layout = FileSettings(basket="InvoiceNo", items="Description", time="InvoiceDate")
    baskets = read_all(str(data_file("named/online_retail.csv.gz")), layout)
    assert ("SPOTTY BUNTING",) in [signal.items for signal in signals_of(baskets, 3600)]
    for window in (3600, 10_000, "56d"):
        assert signals_of(shuffled(baskets, 1), window) == []
