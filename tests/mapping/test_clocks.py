"""An event from a fast clock must not empty a time window."""

import json
import time
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from stream_miner.columns.baskets import NO_TIME
from stream_miner.decoding.records import Event
from stream_miner.files.frames import to_baskets
from stream_miner.files.reading import read_all
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.times import counted_times
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import MappingSettings
from tests.reading import HOUR

SPAN = timedelta(minutes=15)
MINUTE, DAY = 60 * 10**6, 86_400 * 10**6
NOW = 1_800_000_000 * 10**6
OLD = NOW - 2 * DAY


@pytest.fixture
def _stopped_clock(monkeypatch):
    monkeypatch.setattr("stream_miner.mapping.times.time_ns", lambda: NOW * 1000)


@pytest.mark.usefixtures("_stopped_clock")
@pytest.mark.parametrize(
    ("own", "timestamp", "counts_at"),
    [
        (OLD - DAY, OLD, OLD - DAY),
        (OLD + 90 * 10**6, OLD, OLD + 90 * 10**6),
        (OLD + 90 * 10**6 + 1, OLD, OLD),
        (OLD + 60 * MINUTE, OLD, OLD),
        (OLD + 60 * MINUTE + 1, OLD, "its record's timestamp, 2027-01-13T08:00:00Z"),
        (OLD + DAY, OLD, "its record's timestamp"),
        (NOW + 59 * MINUTE, NOW + 59 * MINUTE, NOW),
        (NOW + 59 * MINUTE, NO_TIME, NOW),
        (NOW + DAY, NOW + DAY, "the clock"),
        (OLD, NOW + DAY, OLD),
        (OLD, 0, OLD),
        (OLD, OLD // 1000, OLD),  # a producer that stamps seconds
        (NO_TIME, OLD, NO_TIME),
    ],
)
def test_when_an_event_counts(own, timestamp, counts_at):
    counted = counted_times(np.array([OLD, own]), np.array([OLD, timestamp]), SPAN, HOUR)
    if isinstance(counts_at, str):
        assert list(counted.errors) == [1]
        assert f"over 1h ahead of {counts_at}" in counted.errors[1]
    else:
        assert (counted.times.tolist(), counted.errors) == ([OLD, counts_at], {})
        assert counted.retimed.tolist() == [1] * (own != counts_at)


def test_max_future_holds_in_a_long_window():
    counted = counted_times(np.array([OLD + DAY]), np.array([OLD]) - 9000 * DAY, 999 * HOUR, HOUR)
    assert list(counted.errors) == [0]


@pytest.mark.usefixtures("_stopped_clock")
def test_a_timestamp_that_stands_in_for_the_time_is_guarded_too():
    stamps = [NOW + DAY, NOW + 59 * MINUTE, OLD]
    records = [Event(b"%d" % n, b"[]", stamp // 1000) for n, stamp in enumerate(stamps)]
    mapped = Mapper(MappingSettings(), SPAN).map(records)
    assert [reject[:2] for reject in mapped.rejects] == [(0, "future_time")]
    assert (mapped.baskets.times.tolist(), mapped.retimed_key()) == ([NOW, OLD], "1")
    assert Mapper(MappingSettings()).map(records).baskets.times.tolist() == stamps


@pytest.mark.usefixtures("_stopped_clock")
@pytest.mark.parametrize("kind", ["jsonl", "csv", "frame"])
def test_files_and_frames_go_by_the_clock(kind, tmp_path, caplog):
    frame = pl.DataFrame({"k": ["a", "fast"], "i": ["x", "y"], "t": [OLD, NOW + 59 * MINUTE]})
    settings, path = FileSettings(key="k", fields="i", time="t"), tmp_path / f"a.{kind}"
    if kind == "frame":
        baskets = to_baskets(frame, settings, span=SPAN)
    else:
        (frame.write_csv if kind == "csv" else frame.write_ndjson)(path)
        baskets = read_all(str(path), settings, span=SPAN)
    assert baskets.times.tolist() == [OLD, NOW]
    assert "arrival: 1, such as one of the key 'fast'" in caplog.text


def test_a_split_record_with_a_bad_element_counts_as_no_retimed_event():
    ahead = {"items": [], "time": time.time() + 59 * 60}
    records = [Event(None, json.dumps(each).encode()) for each in ([ahead, {}], [ahead])]
    mapped = Mapper(MappingSettings(split="@"), SPAN).map(records)
    assert (mapped.sources.tolist(), mapped.retimed.tolist()) == ([1], [True])
