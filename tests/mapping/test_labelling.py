"""The mapping of events that make up baskets."""

import json
import time

import pytest

from stream_miner.columns.labels import labels_of
from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.events.input_events import event_values
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.mapping import MappingSettings
from tests.reading import HOUR, rows

LINES = {"basket": "order", "id": "line", "items": "sku"}
NOON = "2024-03-01T12:00:00Z"


def event(value, key=None, timestamp=-1, **headers):
    encoded = None if value is None else json.dumps(value).encode()
    return Event(key, encoded, timestamp, [(name, text.encode()) for name, text in headers.items()])


def mapped(events, span=None, **options):
    events = [each if isinstance(each, Event) else event(each) for each in events]
    return Mapper(MappingSettings(**options), span).map(events)


def reasons(result):
    return {reject.record: reject.reason for reject in result.rejects}


def assert_labels(result, baskets=None, ids=None, withdraws=None):
    expected = labels_of(len(result.baskets), baskets, ids, withdraws)
    assert result.baskets.labels.tolist() == expected.tolist()


def test_without_these_options_there_are_no_labels():
    assert mapped([["a"]]).baskets.labels is None
    assert_labels(mapped([{"items": ["a"], "time": NOON}], basket_every="1m"))


def test_an_event_needs_its_basket_and_its_id():
    good = {"order": 7, "line": "a", "sku": 1}
    faults = [{"order": None}, {"order": {}}, {"line": " "}, {"line": [[1]]}, {"sku": None}]
    result = mapped([good, *(good | each for each in faults), good | {"order": 7.0}], **LINES)
    assert list(reasons(result).values()) == [
        "no_basket",
        "bad_basket",
        "no_id",
        "bad_id",
        "no_items",
    ]
    assert result.rejects[0].detail == "the event has nothing at order (--basket)"
    assert (result.sources.tolist(), result.baskets.to_lists()) == ([0, 6], [["1"], ["1"]])
    assert_labels(result, ["7", "7"], ["a", "a"])


@pytest.mark.parametrize("spelt", ["[a, b]", "a,b", ["a", "b"], "@.[a, b]"])
def test_a_list_is_one_value(spelt):
    result = mapped([{"a": 1, "b": "x"}, {"a": 1}], items="a", id=spelt)
    assert reasons(result) == {1: "no_id"}
    assert_labels(result, ids=[(1, "x")])


def test_a_withdrawal_needs_only_its_key_and_id():
    values = [
        {"paid": True, "order": 1, "line": 1, "sku": "a", "t": NOON, "shop": "s"},
        {"paid": True, "gone": True, "line": 2, "shop": "s", "t": NOON, "sku": {}},
        {"paid": True, "gone": True, "line": 3, "shop": "s", "t": "soon"},
        {"paid": False, "line": 4, "shop": "s", "t": "2999-01-01"},
        {"paid": False, "shop": "s"},
        {"paid": False, "line": 5, "shop": []},
        {"paid": True, "gone": True, "shop": "s"},
        {"paid": True, "gone": True, "line": 6, "shop": []},
    ]
    events = [event(value, timestamp=1_800_000_000_000) for value in values]
    for span in (None, HOUR):
        result = mapped(
            events, span, **LINES, where="paid", delete_when="gone", key="shop", time="t"
        )
        assert rows(result.baskets)[:3] == [("s", NOON, ["a"]), ("s", NOON, []), ("s", None, [])]
        assert_labels(result, [1, None, None, None], [1, 2, 3, 4], [False, True, True, True])
        assert (result.filtered, reasons(result)) == (2, {6: "no_id", 7: "bad_key"})
    assert rows(result.baskets)[3] == ("s", None, [])


def test_without_an_id_nothing_is_withdrawn():
    events = [{"o": 1, "items": ["a"]}, {"items": ["b"]}, event(None, b"1")]
    result = mapped(events, basket="o", where="o")
    assert (result.baskets.to_lists(), result.filtered, result.tombstones) == ([["a"]], 1, 1)


@pytest.mark.parametrize(
    ("options", "withdrawn"),
    [
        ({"id": "record_key()", "key": "none"}, ("", '{"id": 7}')),
        ({"id": "from_json(record_key()).id", "key": "header('shop')"}, ("s", 7)),
        ({"id": "header('shop')", "where": "length(a)", "split": "keys(a)"}, ('{"id": 7}', "s")),
        ({"id": "line || from_json(record_key()).id", "delete_when": "abs(a)"}, ('{"id": 7}', 7)),
        ({"id": "line"}, None),
        ({"id": "join('', [a, b])"}, None),
        ({"id": "record_key()", "key": "shop"}, None),
    ],
)
def test_a_tombstone_withdraws_if_its_key_and_id_need_no_value(options, withdrawn):
    result = mapped([event(None, b'{"id": 7}', shop="s")], HOUR, **options)
    assert (result.rejects, result.filtered, result.tombstones) == ([], 0, int(not withdrawn))
    assert rows(result.baskets) == ([(withdrawn[0], None, [])] if withdrawn else [])
    if withdrawn:
        assert_labels(result, ids=[withdrawn[1]], withdraws=[True])


def test_split_elements_take_part_of_their_id_from_the_message():
    lines = [{"n": 1, "sku": "a"}, {"n": 2}, {}]
    events = [{"order": 5, "lines": lines}, {"order": 6, "lines": [*lines, {"sku": "b"}]}]
    result = mapped(events, split="lines", basket="order", id="order,n", items="sku", where="sku")
    assert (reasons(result), result.filtered) == ({1: "no_id"}, 1)
    assert_labels(result, [5, None], [(5, 1), (5, 2)], [False, True])


def test_the_size_of_a_basket_is_left_to_the_window():
    events = [{"o": 1, "items": [1, 2]}, {"o": 1, "items": [1, 2, 3, 4]}]
    result = mapped(events, basket="o", max_basket_size=1, max_items=3)
    assert (len(result.baskets), result.skipped, reasons(result)) == (1, 0, {1: "bad_items"})


@pytest.mark.parametrize("option", ["basket_gap", "basket_every"])
def test_sessions_and_periods_need_sound_times_in_a_count_window(option):
    arrival = int(time.time()) - 10_000
    times = [arrival + 30, arrival + 600, arrival + 7200, None]
    events = [event({"items": [], "t": each}, timestamp=arrival * 1000) for each in times]
    result = mapped(events, time="t", **{option: "10m"})
    assert (result.baskets.times // 10**6).tolist() == [arrival + 30, arrival]
    assert reasons(result) == {2: "future_time", 3: "no_time"}


def test_a_dead_letter_keeps_its_labels():
    options = LINES | {"delete_when": "gone"}
    first = mapped([{"order": 1, "line": 2, "sku": "a"}, {"line": 3, "gone": True}], **options)
    headers = [("stream-miner-reason", b"window_full")]
    letters = [Event(None, value, -1, headers) for value in event_values(first.baskets)]
    again = mapped(letters, **options)
    assert rows(again.baskets) == rows(first.baskets)
    assert_labels(again, [1, None], [2, 3], [False, True])
    assert mapped(letters).baskets.to_lists() == [["a"]]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"delete_when": "gone"}, "--delete-when needs --id"),
        ({"id": "a", "basket": "a"}, "would replace the rest"),
        ({"id": "a.."}, "--id: 'a..' is not JMESPath"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, error):
    with pytest.raises(InputError, match=error):
        mapped([], **options)
