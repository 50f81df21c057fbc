"""Framed JSON, and schemas from files."""

import json
import subprocess
import sys

import pytest

from stream_miner.decoding.choosing import decoder_for
from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.route.router import Router
from tests.decoding.orders import AVRO_ORDER, as_message, avro_body, random_orders, write_protos
from tests.decoding.support import events, expected_rows, mapper, reasons
from tests.reading import rows

ORDERS = random_orders(2, 20)
FRAME = b"\0\0\0\0\x07"


def test_framed_json_needs_no_registry():
    framed = [
        Event(FRAME + json.dumps(each["store"]).encode(), FRAME + json.dumps(each).encode())
        for each in ORDERS
    ]
    bare = [Event(each["store"].encode(), json.dumps(each).encode()) for each in ORDERS]
    for records in (framed, bare[:7] + framed[7:], framed[:7] + bare[7:]):
        assert rows(mapper({}).map(records).baskets) == expected_rows(ORDERS)


def test_the_key_of_bare_json_is_left_as_it_is():
    key, value = FRAME + b'"a"', json.dumps(ORDERS[0]).encode()
    mapped = mapper({}).map([Event(key, FRAME + value), Event(key, value)])
    assert [row[0] for row in rows(mapped.baskets)] == ["a", key.decode()]


def test_keys_are_decoded_for_a_revision_that_takes_its_ids_from_them():
    router = Router(MappingSettings(key="store"), 10_000, 5, decoder_for(DecodingSettings()))
    grouping = GroupingSettings(id="from_json(record_key()).line")
    keys = [FRAME + b'{"line": %d}' % line for line in (1, 2, 1)]
    records = [Event(key, FRAME + b'{"store": "a", "items": ["tea"]}') for key in keys]
    first, second, again = router.route([records], None, 0, grouping).baskets.labels
    assert first == again != second


def test_framed_avro_names_the_option_that_it_needs():
    (reject,) = mapper({}).map(events([FRAME + avro_body(AVRO_ORDER, ORDERS[0])])).rejects
    assert reject.reason == "bad_json" and "--schema-registry" in reject.detail


def test_avro_from_a_file(tmp_path):
    (tmp_path / "order.avsc").write_text(json.dumps(AVRO_ORDER), "utf-8-sig")
    values = [avro_body(AVRO_ORDER, each) for each in ORDERS]
    mapping = mapper({"value_schema": tmp_path / "order.avsc"}, key="store")
    mapped = mapping.map(events([None, FRAME + values[0], *values]))
    assert rows(mapped.baskets) == expected_rows(ORDERS)
    assert (mapped.tombstones, reasons(mapped)) == (1, {1: "bad_avro"})
    assert "--schema-registry" in mapped.rejects[0].detail
    assert mapping.map(events([None])).tombstones == 1


def test_protobuf_from_its_text_or_a_descriptor_set(tmp_path):
    proto, descriptors = write_protos(tmp_path), tmp_path / "order.binpb"
    options = [f"-I{tmp_path}", "--include_imports", f"--descriptor_set_out={descriptors}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, proto], check=True)
    records = events([as_message(each).SerializeToString() for each in ORDERS])
    for path, name in ((proto, "Order"), (descriptors, "shop.Order")):
        mapping = mapper({"value_schema": path, "message_type": name}, key="store")
        assert rows(mapping.map(records).baskets) == expected_rows(ORDERS)
    for name in (None, "Nothing"):
        with pytest.raises(InputError, match=r"--message-type: shop\.Store, shop\.Order"):
            mapper({"value_schema": descriptors, "message_type": name})


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("a.avsc", "{", "not an Avro schema"),
        ("a.proto", 'syntax = "proto3"; message {', r"a\.proto:1:\d+: Expected message name"),
        ("a.txt", "hello", "descriptor set"),
        ("a.avsc", None, "No such file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, error):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"--value-schema .*{error}"):
        mapper({"value_schema": tmp_path / name})


@pytest.mark.parametrize("module", ["fastavro", "grpc_tools", "google"])
def test_a_missing_extra_is_named_and_json_does_without_it(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    mapper({})
    for decoding in ({"schema_registry": "http://127.0.0.1:1"}, {"value_schema": "a.avsc"}):
        with pytest.raises(InputError, match=r'pip install "\.\[registry\]"'):
            mapper(decoding)
