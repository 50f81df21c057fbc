"""The change messages' format, and when one is sent."""

import json

import msgspec
import pytest

from stream_miner.events.message_schema import decode_changes, decode_message
from stream_miner.events.messages import encode
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from tests.naive import baskets_of
from tests.window.test_windows import batch_of


def messages(windows, baskets, key="k", time=0, max_bytes=None):
    windows.append(batch_of([(key, time, basket) for basket in baskets]))
    return [text for _, text in encode(windows.step(), max_bytes, windows.settings)]


def test_a_message_byte_for_byte():
    windows = Windows(WindowSettings(window=2, min_count=1))
    messages(windows, baskets_of("c a"), "store-7")
    assert messages(windows, [["b", "a"]], "store-7", 1_700_000_000_250_999) == [
        b'{"key":"store-7","seq":3,"time":"2023-11-14T22:13:20.250Z","size":2,"min_count":1,'
        b'"limited":false,"total":2,"reset":false,"part":1,"parts":1,'
        b'"added":[{"items":["a","b"],"count":1}],'
        b'"updated":[{"items":["a"],"count":2,"previous":1}],'
        b'"removed":[{"items":["c"],"previous":1}]}'
    ]


def test_any_text_survives_and_items_are_sorted_by_code_point():
    items = ['a"b', "a\\", "a\x00z", "a\nz", "é", "\uffff", "😀", "Z", "a", "</script>"]
    windows = Windows(WindowSettings(min_count=1))
    (message,) = map(json.loads, messages(windows, [items], key='"\n😀'))
    assert (message["key"], message["added"][0]["items"]) == ('"\n😀', sorted(items))


def test_a_large_step_is_split_within_the_size_with_one_reset():
    windows = Windows(WindowSettings(min_count=1))
    texts = messages(windows, [[f"item {number}"] for number in range(500)], max_bytes=2000)
    parts = [json.loads(text) for text in texts]
    assert max(map(len, texts)) <= 2000
    assert [(each["part"], each["parts"], each["reset"]) for each in parts] == [
        (number, len(parts), number == 1) for number in range(1, len(parts) + 1)
    ]
    assert sum(len(each["added"]) for each in parts) == 500


def test_a_step_is_sent_only_if_it_changes_the_table_or_its_scale():
    windows = Windows(WindowSettings(window=4, min_count=2))
    sent = [len(messages(windows, [basket])) for basket in baskets_of("x y a a - - - -")]
    assert sent == [0, 0, 0, 1, 0, 0, 1, 0]
    windows = Windows(WindowSettings(window=4, min_count=2))
    assert [len(messages(windows, [basket])) for basket in baskets_of("a a x")] == [0, 1, 1]


def test_without_updates_only_comings_and_goings_are_sent():
    windows = Windows(WindowSettings(window=3, min_count=2, no_updates=True))
    sent = [messages(windows, [basket]) for basket in baskets_of("a a a b b")]
    assert list(map(len, sent)) == [0, 1, 0, 0, 1]
    last = json.loads(sent[-1][0])
    assert (len(last["added"]), last["updated"], len(last["removed"])) == (1, [], 1)


def test_a_dropped_key_gets_an_empty_reset_and_frees_its_place():
    windows = Windows(WindowSettings(min_count=1), max_keys=1)
    messages(windows, baskets_of("a"))
    assert "--max-keys" in windows.append(batch_of([("other", 0, ["a"])])).refused[0]
    ((_, text),) = encode(windows.drop(["k"]))
    dropped = json.loads(text)
    assert (dropped["reset"], dropped["size"], dropped["added"]) == (True, 0, [])
    (fresh,) = map(json.loads, messages(windows, baskets_of("b"), "other"))
    assert (fresh["seq"], fresh["reset"], fresh["total"]) == (1, True, 1)


@pytest.mark.parametrize(
    ("settings", "filters"),
    [
        ({"min_length": 2}, {"min_length": 2}),
        ({"containing": ('b"', " a ")}, {"containing": ["a", 'b"']}),
        ({"no_updates": True}, {"no_updates": True}),
    ],
)
def test_every_thinned_message_states_its_filters(settings, filters):
    windows = Windows(WindowSettings(min_count=1, **settings))
    sent = [text for basket in baskets_of("ab ac") for text in messages(windows, [basket])]
    assert [json.loads(text)["filters"] for text in sent] == [filters, filters]


def test_only_a_reset_states_that_there_are_no_filters():
    windows = Windows(WindowSettings(min_count=1))
    sent = [text for basket in baskets_of("a b") for text in messages(windows, [basket])]
    assert [json.loads(text).get("filters") for text in sent] == [{}, None]


def test_long_filters_count_towards_the_size_of_a_part():
    items = [f"item {number}" for number in range(100)]
    windows = Windows(WindowSettings(min_count=1, containing=tuple(items)))
    assert max(map(len, messages(windows, [[item] for item in items], max_bytes=2000))) <= 2000


def test_the_compiled_writer_writes_what_the_schema_would():
    windows = Windows(WindowSettings(window=3, min_count=1, containing=("a", "c")))
    messages(windows, baskets_of("cd a"))
    (text,) = messages(windows, baskets_of("ab ac"))
    message = decode_message(text)
    lists = {
        kind: decode_changes(getattr(message, kind)) for kind in ("added", "updated", "removed")
    }
    assert all(lists.values())
    assert msgspec.json.encode(msgspec.structs.replace(message, **lists)) == text
