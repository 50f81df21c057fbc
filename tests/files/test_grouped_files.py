"""Files, frames and lists whose rows make up baskets."""

import json

import pandas as pd
import polars as pl
import pytest

from batch import mine, rules
from stream_miner.errors import InputError
from stream_miner.files.reading import read_all, read_file
from stream_miner.settings.files import FileSettings
from tests.reading import rows
from tests.support import run

CLICKS = [
    {"user": user, "page": page, "at": f"2024-03-01T{time}:00Z"}
    for user, page, time in [
        (1, "c", "09:40"),
        (1, "a", "09:00"),
        (2, "a", "09:05"),
        (1, "b", "09:20"),
        (1, "a", "11:00"),
    ]
]
LINES = "\n".join(map(json.dumps, CLICKS))
CSV = pl.DataFrame(CLICKS).write_csv()


@pytest.mark.parametrize(
    ("options", "baskets"),
    [
        ({"basket": "user"}, ["a", "abc"]),
        ({"basket": ["user", "page"]}, ["a", "a", "b", "c"]),
        ({"basket": "user", "basket_gap": "20m"}, ["a", "a", "abc"]),
        ({"basket": "user", "basket_gap": "20m", "max_basket_size": 2}, ["a", "a"]),
        ({"basket": "user", "basket_gap": "20m", "max_items": 2}, ["a", "a"]),
        ({"basket": "user", "basket_every": "30m"}, ["a", "a", "ab", "c"]),
        ({"basket_gap": "15m"}, ["a", "ab", "c"]),
    ],
)
def test_events_tables_and_frames_give_the_same_baskets(tmp_path, options, baskets):
    options = options | {"items": "page", "time": "at"}
    for name, text in {"a.jsonl": LINES, "a.log": LINES, "a.csv": CSV}.items():
        (tmp_path / name).write_text(text)
        found = read_all(str(tmp_path / name), FileSettings(**options)).to_lists()
        assert sorted("".join(sorted(basket)) for basket in found) == baskets
    frame = pd.DataFrame(CLICKS).assign(at=lambda frame: pd.to_datetime(frame["at"]))
    for given in (iter(CLICKS), frame, frame.to_dict("records")):
        assert sorted(mine(given, **options)) == sorted(mine(map(list, baskets)))
    assert sorted(rules(CLICKS, **options)) == sorted(rules(map(list, baskets)))


def test_a_table_with_only_basket_is_read_as_whole_baskets(tmp_path):
    (tmp_path / "a.csv").write_text(CSV.replace("user", '"user, first"'))
    settings = FileSettings(basket=["user, first", "page"], items="page", time="at")
    (chunk,) = read_file(str(tmp_path / "a.csv"), settings)
    assert (chunk.labels, rows(chunk)[0]) == (None, ("", "2024-03-01T09:00:00Z", ["a"]))


@pytest.mark.parametrize(
    ("given", "options", "error"),
    [
        (pl.DataFrame(CLICKS), {"id": "user", "items": "page"}, "--id does not apply to a table"),
        (pl.DataFrame(CLICKS), {"basket_gap": "1m", "items": "page"}, "a period needs --time"),
        ([["a"]], {"basket_every": "1m"}, "--basket-every does not apply to a list of baskets"),
        (CLICKS, {"basket": "visit", "items": "page"}, "event 1: the event has nothing at visit"),
        (CLICKS, {"basket_gap": "1m", "items": "page"}, "event 1: a session or a period needs a"),
    ],
)
def test_no_option_is_ignored(given, options, error):
    with pytest.raises(InputError, match=error):
        mine(given, **options)


@pytest.mark.parametrize("text", [LINES, CSV], ids=["events", "table"])
def test_produce_sends_the_whole_baskets_of_standard_input(kafka, text):
    topic = kafka.topic(1)
    options = ["--basket", "user", "--basket-gap", "20m", "--items", "page", "--time", "at"]
    result = run("produce", "-", "--brokers", kafka.address, "--topic", topic, *options, stdin=text)
    assert result.returncode == 0, result.stderr
    sent = [(each.pop("time"), sorted(each.pop("items")), each) for each in kafka.read_json(topic)]
    assert sorted(sent) == [
        ("2024-03-01T09:00:00Z", ["a", "b", "c"], {}),
        ("2024-03-01T09:05:00Z", ["a"], {}),
        ("2024-03-01T11:00:00Z", ["a"], {}),
    ]
