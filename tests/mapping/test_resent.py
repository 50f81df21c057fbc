"""Dead letters that hold a mapped event, sent to the input again."""

import json

import pytest

from stream_miner.decoding.records import Event
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.mapping import MappingSettings
from tests.reading import HOUR, rows

WHEN = "2024-03-01T10:15:00Z"
ORDER = {"kind": "order", "shop": "s", "lines": [{"sku": "x"}], "at": WHEN, "items": ["x"]}
MAPPINGS = [
    {},
    {"where": "kind == 'order'", "key": "shop", "items": "lines[].sku", "time": "at"},
    {"split": "lines", "fields": "sku", "key": "none", "time": "none"},
    {"items": "shop", "item_separator": " ", "time_format": "%Y"},
]


def letter(time, reason=b"too_many_keys"):
    value = json.dumps({"items": ["a b", "c"], "time": time}).encode()
    return Event(b"key", value, 1_750_000_000_000, [("x", None), ("stream-miner-reason", reason)])


@pytest.mark.parametrize("span", [None, HOUR])
@pytest.mark.parametrize("options", MAPPINGS)
def test_a_letter_keeps_its_key_items_time_and_place(options, span):
    mapper = Mapper(MappingSettings(**options), span)
    order = Event(b"k", json.dumps(ORDER).encode(), 1_750_000_000_000, [("trace", b"1")])
    (ordinary,) = rows(mapper.map([order]).baskets)
    letters = [letter(1_709_288_100_000_000), letter(WHEN, b"window_full"), letter(5_000_000)]
    mapped = mapper.map([letters[0], order, Event(None, b"{"), letters[1], order, letters[2]])
    resent, early = ("key", WHEN, ["a b", "c"]), ("key", "1970-01-01T00:00:05Z", ["a b", "c"])
    assert rows(mapped.baskets) == [resent, ordinary, resent, ordinary, early]
    assert (mapped.sources.tolist(), mapped.filtered) == ([0, 1, 3, 4, 5], 0)
    assert [reject[:2] for reject in mapped.rejects] == [(2, "bad_json")]
    assert rows(mapper.map(letters[:1]).baskets) == [resent]


def test_a_letter_that_holds_its_own_record_takes_the_mapping():
    mapped = Mapper(MappingSettings(**MAPPINGS[1])).map([letter(WHEN, b"bad_time")])
    assert (len(mapped.baskets), mapped.filtered) == (0, 1)


def test_a_letter_is_held_to_the_limits():
    mapped = Mapper(MappingSettings(items="x", max_items=1)).map([letter(WHEN), letter(10**30)])
    assert [reject.reason for reject in mapped.rejects] == ["bad_items"] * 2
