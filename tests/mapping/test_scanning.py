"""Records that come as whole batches are scanned. That must give what decoding each one gives."""

import json
import random
from datetime import timedelta

import pytest

from stream_miner.decoding.choosing import decoder_for
from stream_miner.decoding.records import Event
from stream_miner.kafka.record_batches import RecordBatches
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.mapping import MappingSettings
from tests.reading import outcome

MAPPINGS = [
    {},
    {"items": "sku", "key": "shop", "time": "at", "ignore_items": ["7"]},
    {"items": "items[]", "max_basket_size": 2, "max_item_length": 5, "key": "none"},
    {"items": "lines[].sku", "where": "state == 'paid' || !state", "key": "a.b"},
    {"items": "lines[].a.b", "where": "lines", "max_items": 2, "max_key_length": 3},
    {"items": "sku", "item_separator": " "},
    {"items": "sku", "basket": "order", "id": "[order, sku]", "delete_when": "state == 'gone'"},
    {"id": "record_key()", "where": "header('h') != 'no'", "basket_gap": "1h", "time": "at"},
    {"basket": "join('-', [to_string(order), state])", "key": "from_json(shop).a"},
    {"fields": ["state", "a.b", "items"]},
    {"fields": ["shop", "a.b.sku"], "items": "lines[].sku", "key": "shop"},
]
NAMES = ["items", "sku", "shop", "at", "lines", "state", "a", "b", "a.b", "b.sku", "order", "time"]
SCALARS = [
    *(None, True, False, 0, 7, -7, 7.0, 2.5, 1e30, 2**70, 1_700_000_000, "", " ", "7", "paid"),
    *("gone", " tea ", "tea jam", "café", "\u00a0x", "😀", 'q"\\\n', '{"a": 1}', "x" * 20),
    "2024-03-01T10:15:00Z",
]
ODD = [
    *(b'"', b"\\", b"\\u", b"\\ud800", b"\\udc00", b"\\u0069", b"{", b"}", b"[", b"]", b",", b":"),
    *(b" ", b"\n", b"\t", b"\x0b", b"\0", b"0", b"-", b".", b"e", b"e999", b"9" * 5000, b"null"),
    *(b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe0\x80\x80", b"\xe2\x82"),
    *(b'"items":["d"],', b'"a":{},', b'"sku":1,', b'"a.b":3,', b'"z":' + b"[" * 70 + b"]" * 70),
]


def any_value(rng, depth):
    kind = rng.random() if depth else 0
    if kind < 0.5:
        return rng.choice(SCALARS)
    if kind < 0.75:
        return [any_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {name: any_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}


def document(rng):
    def scalar():
        return rng.choice(SCALARS)

    usual = {name: scalar() for name in ("sku", "shop", "state", "order")}
    usual["items"] = [scalar() for _ in range(rng.randrange(5))]
    usual["lines"] = [{"sku": scalar(), "a": {"b": scalar()}} for _ in range(rng.randrange(4))]
    usual |= {"at": rng.choice([1_700_000_000, "2024-03-01T10:15:00Z"]), "a": {"b": scalar()}}
    for name in rng.sample(NAMES, rng.randrange(3)):
        usual[name] = any_value(rng, 3)
    return dict(rng.sample(list(usual.items()), len(usual) - rng.randrange(2)))


def value(rng):
    if rng.random() < 0.05:
        return rng.choice([None, b"", b"[1, 2]", b"7", b'\xef\xbb\xbf{"items": [1]}', b"{}"])
    layout = rng.choice([{}, {"separators": ",:"}, {"indent": 1}, {"ensure_ascii": False}])
    whole = document(rng)
    text = json.dumps(whole.get("items") if rng.random() < 0.1 else whole, **layout).encode()
    if rng.random() < 0.4:
        at = rng.choice([1, rng.randrange(len(text) + 1), len(text)])
        text = text[:at] + rng.choice([*ODD, b""]) + text[at + rng.choice([0, 0, 1, 2, 999]) :]
    return text


def events(seed, count, frame=b""):
    rng, keys = random.Random(seed), [None, b"", b"k", b"long key", b"\xff", "é".encode()]
    headers = [[], [("h", b"no")], [("h", None), ("other", b"v")]]
    values = [value(rng) for _ in range(count)]
    return [
        Event(rng.choice(keys), each and frame + each, 17 * 10**11 + n, rng.choice(headers))
        for n, each in enumerate(values)
    ]


def assert_scanning_changes_nothing(mapper, records):
    """Returns the share of the records that were scanned."""
    first, second = RecordBatches.of(records[:9]), RecordBatches.of(records[9:])
    batch = RecordBatches(first.batches + second.batches)
    assert outcome(mapper.map(batch)) == outcome(mapper.map(records))
    scanned = mapper._steps.scan(batch)
    return len(scanned.sources) / len(records) if scanned else 0


@pytest.mark.parametrize("span", [None, timedelta(hours=1)])
@pytest.mark.parametrize("seed", range(len(MAPPINGS)))
def test_scanning_equals_decoding_on_odd_and_damaged_json(seed, span):
    decoder = decoder_for(DecodingSettings())
    mapper = Mapper(MappingSettings(**MAPPINGS[seed]), span, decoder=decoder)
    records = events(seed + 100 * bool(span), 3000)
    if "item_separator" in MAPPINGS[seed]:
        records += [Event(None, b'{"sku": ["a b"]}', 0)] * 2000
    assert 0.3 < assert_scanning_changes_nothing(mapper, records) < 0.9


@pytest.mark.parametrize("mapping", [{}, {"where": "@"}, {"key": "a", "id": "record_key()"}])
def test_bare_arrays_are_scanned(mapping):
    values = [b'["a", 7, null]', b" [ ] ", b'{"items": ["b"]}', b'[["a"]]', b'[{"items": []}]']
    records = [Event(b"k", each, 0) for each in values * 4]
    assert assert_scanning_changes_nothing(Mapper(MappingSettings(**mapping)), records) == 0.6


def test_json_in_a_registrys_frame_is_scanned_among_other_frames():
    mapper = Mapper(MappingSettings(), decoder=decoder_for(DecodingSettings()))
    records = [*events(0, 600, b"\0\0\0\0\7"), *events(1, 50, b"\0\0\0\0\5"), *events(2, 50)]
    assert 0.3 < assert_scanning_changes_nothing(mapper, records) < 0.9


@pytest.mark.parametrize(
    "mapping",
    [{"split": "lines"}, {"where": "length(items) > `1`"}, {"items": "@"}, {"items": "[]"}],
)
def test_a_mapping_that_needs_whole_documents_is_not_scanned(mapping):
    assert assert_scanning_changes_nothing(Mapper(MappingSettings(**mapping)), events(0, 200)) == 0


def test_a_dead_letter_that_is_already_mapped_is_not_scanned():
    letter = Event(b"k", b'{"items": ["a"]}', 0, [("stream-miner-reason", b"window_full")])
    mapper = Mapper(MappingSettings(items="sku"))
    assert assert_scanning_changes_nothing(mapper, [*events(0, 20), letter]) == 0
