"""Values and keys from confluent-kafka's serializers, decoded through a real registry."""

import json
import random
import re
import uuid
from contextlib import suppress

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.serialization import MessageField

from stream_miner.decoding.choosing import decoder_for
from stream_miner.decoding.decoder import DecoderUnavailableError
from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.route.router import Router
from tests.broker.client import wait_for
from tests.broker.registry import API, Gate
from tests.decoding.orders import (
    AVRO_LINE,
    PROTO_LINE,
    PROTO_ORDER,
    Serializers,
    array,
    as_message,
    avro_order,
    message_class,
    order,
    random_orders,
    record,
)
from tests.decoding.support import damaged, events, expected_rows, mapper, reasons
from tests.reading import rows

FORMATS = ("json", "json_schema", "avro", "protobuf")
ORDERS = random_orders(1, 40)
KEY = MessageField.KEY


@pytest.fixture(scope="module")
def decoding(registry):
    return {"schema_registry": registry.url}


def mixed(serializers, orders):
    return [getattr(serializers, FORMATS[n % 4])(each) for n, each in enumerate(orders)]


@pytest.mark.parametrize("where", [None, "length(buyer.email) > `0`"], ids=["narrowed", "whole"])
def test_every_format_gives_the_same_baskets_alone_or_mixed(decoding, serializers, where):
    mapping = mapper(decoding, key="store", where=where)
    alone = [list(map(getattr(serializers, name), ORDERS)) for name in FORMATS]
    for values in (*alone, mixed(serializers, ORDERS)):
        mapped = mapping.map(events(values))
        assert (rows(mapped.baskets), mapped.rejects) == (expected_rows(ORDERS), [])


def test_a_schema_may_change_within_a_batch(decoding, serializers):
    line = record("Line", colour="string", sku="string")
    newer = serializers.avro_of(record("Order", lines=array(line), store="string"), "newer")
    changed = {"lines": [{"colour": "red", "sku": "x"}], "store": "b"}
    buyer = serializers.protobuf_of("Order.Buyer", lambda id: message_class("Order.Buyer")(id=id))
    first = order(0, ["y"])
    values = [serializers.avro(first), newer(changed), serializers.protobuf(first), buyer("z")]
    mapped = mapper(decoding, items="lines[].sku || id").map(events(values * 2))
    assert mapped.baskets.to_lists() == [["y"], ["x"], ["y"], ["z"]] * 2


def test_a_union_of_references_carries_several_kinds_of_event(decoding, serializers):
    subject = uuid.uuid4().hex
    serializers.client.register_schema(subject, Schema(json.dumps(avro_order(AVRO_LINE)), "AVRO"))
    union = ["shop.Order", record("Refund", amount="int")]
    write = serializers.avro_of(union, "union", [SchemaReference("shop.Order", subject, 1)])
    mapped = mapper(decoding, where="lines").map(
        events([write({"amount": 1}), write(order(0, "x"))])
    )
    assert (mapped.baskets.to_lists(), mapped.filtered) == ([["x"]], 1)


def test_protobuf_that_was_registered_as_text_as_java_does(decoding, serializers):
    client, subject = serializers.client, f"{uuid.uuid4().hex}/line.proto"
    client.register_schema(subject, Schema(PROTO_LINE, "PROTOBUF"))
    reference = SchemaReference("shop/line.proto", subject, 1)
    number = client.register_schema(uuid.uuid4().hex, Schema(PROTO_ORDER, "PROTOBUF", [reference]))
    frame = b"\0" + number.to_bytes(4) + b"\x02\x02"
    values = [frame + as_message(each).SerializeToString() for each in ORDERS]
    assert rows(mapper(decoding, key="store").map(events(values)).baskets) == expected_rows(ORDERS)


def test_keys_are_decoded_for_windows_expressions_and_tombstones(decoding, serializers):
    store = serializers.protobuf_of("Store", lambda name: message_class("Store")(name=name), KEY)
    keys = {
        serializers.avro_of("string", "text", part=KEY)("ç"): "ç",
        serializers.avro_of("long", "number", part=KEY)(-7): "-7",
        serializers.avro_of(record("Store", name="string"), "id", part=KEY)({"name": "a"}): (
            '{"name":"a"}'
        ),
        store("a"): '{"name":"a"}',
        b"plain": "plain",
        (65).to_bytes(8): "\0" * 7 + "A",
    }
    records = [Event(key, serializers.avro(order(0, "x"))) for key in keys]
    assert [row[0] for row in rows(mapper(decoding).map(records).baskets)] == list(keys.values())
    by_name = mapper(decoding, key="from_json(record_key()).name").map(records[2:4])
    assert [row[0] for row in rows(by_name.baskets)] == ["a", "a"]

    decoder = decoder_for(DecodingSettings(**decoding), once=True).with_keys()
    tombstones = decoder.decode([Event(key, None) for key in keys])
    assert [each.key.decode() for each in tombstones.records] == list(keys.values())
    assert [each.value for each in tombstones.records] == [None] * len(keys)


def test_a_bad_key_spoils_only_an_event_whose_mapping_reads_it(decoding, serializers):
    key, value = serializers.avro_of("string", "text", part=KEY)("a"), serializers.avro(ORDERS[0])
    records = [Event(each, value) for each in (key, key[:-1], b"\0\x7f\0\0\0a", key)]
    assert reasons(mapper(decoding).map(records)) == {1: "bad_key", 2: "bad_key"}
    assert reasons(mapper(decoding, key="store").map(records)) == {}


def test_ids_in_headers():
    """Apicurio has no GUIDs, so the serializers' own registry in memory is served instead."""
    client = SchemaRegistryClient.new_client({"url": "mock://"})
    config = {"schema.id.serializer": header_schema_id_serializer}
    serializers = Serializers(None, "headers", client, **config)

    def answer(path):
        if match := re.fullmatch(f"{API}/schemas/guids/(.*)", path):
            schema = client.get_schema_by_guid(match[1])
        else:
            subject, version = re.fullmatch(r".*/subjects/(.*)/versions/(\d+).*", path).groups()
            schema = client.get_version(subject.replace("%2F", "/"), int(version)).schema
        return 200, json.dumps(schema.to_dict()).encode()

    write_key, records = serializers.avro_of("string", "text", part=KEY), []
    for number, each in enumerate(ORDERS):
        key, key_headers = write_key(each["store"]), serializers.headers
        serializers.headers = {}
        value = getattr(serializers, FORMATS[number % 4])(each)
        records.append(Event(key, value, -1, [*key_headers.items(), *serializers.headers.items()]))
    assert [name for name, _ in records[3].headers] == ["__key_schema_id", "__value_schema_id"]
    with Gate(answer) as gate:
        mapped = mapper({"schema_registry": gate.url}).map(records)
    assert (rows(mapped.baskets), mapped.rejects) == (expected_rows(ORDERS), [])


def test_each_bad_record_has_its_own_reason(decoding, serializers):
    avro, protobuf = serializers.avro(ORDERS[0]), serializers.protobuf(ORDERS[0])
    unusable = Schema('syntax = "proto3"; message A { Nowhere b = 1; }', "PROTOBUF")
    unusable_id = serializers.client.register_schema(uuid.uuid4().hex, unusable)
    cases = {
        avro[:-1]: "bad_avro",
        avro + avro[5:]: "bad_avro",
        protobuf[:-1]: "bad_protobuf",
        protobuf[:5]: "bad_protobuf",
        protobuf[:5] + b"\x02\x7e": "bad_protobuf",
        serializers.json_schema(ORDERS[0])[:-1]: "bad_json",
        b"\0\x7f\0\0\0{}": "unknown_schema",
        b"\x01" + bytes(20): "unknown_schema",
        b"\0" + unusable_id.to_bytes(4) + b"\0": "bad_schema",
        b"\0\xff\xff\xff\xff{}": "bad_json",
        b"\0": "bad_json",
        b"": "no_value",
    }
    values = [each for bad in cases for each in (bad, protobuf)]
    mapped = mapper(decoding, key="store").map(events([*values, None]))
    assert reasons(mapped) == dict(zip(range(0, len(values), 2), cases.values(), strict=True))
    assert (rows(mapped.baskets), mapped.tombstones) == (expected_rows(ORDERS[:1]) * len(cases), 1)


def test_a_damaged_record_changes_nothing_for_its_neighbours(decoding, serializers):
    rng, mapping, good = random.Random(5), mapper(decoding, key="store"), mixed(serializers, ORDERS)
    refused = 0
    for _ in range(15):
        values = [each for value in good for each in (value, damaged(rng, value))]
        mapped = mapping.map(events(values))
        found = dict(zip(mapped.sources.tolist(), rows(mapped.baskets), strict=True))
        assert [found[index] for index in range(0, len(values), 2)] == expected_rows(ORDERS)
        assert sorted([*found, *reasons(mapped)]) == list(range(len(values)))
        for index in range(1, len(values), 10):
            alone = rows(mapping.map(events([values[index]])).baskets)
            assert alone == ([found[index]] if index in found else [])
        refused += len(mapped.rejects)
    assert refused > 300


def test_a_tombstone_withdraws_the_event_with_its_decoded_key(decoding, serializers):
    key = record("LineKey", store="string", line="long")
    older = serializers.avro_of(key, "line", part=KEY)
    newer = serializers.avro_of({**key, "doc": "Another schema"}, "line-again", part=KEY)
    line = {"store": "a", "line": 7}
    assert older(line) != newer(line)
    records = [Event(older(line), serializers.avro(ORDERS[0])), Event(newer(line), None)]
    parts = {"key": "from_json(record_key()).store", "id": "from_json(record_key()).line"}
    baskets = mapper(decoding, **parts).map(records).baskets
    assert [row[0] for row in rows(baskets)] == ["a", "a"]
    assert baskets.labels["withdraws"].tolist() == [False, True]
    assert baskets.labels["id_low"][0] == baskets.labels["id_low"][1] != 0


def test_the_wrong_registry_stops_the_worker(decoding):
    mapping = MappingSettings()
    router = Router(mapping, 1000, 5, decoder_for(DecodingSettings(**decoding)))
    with pytest.raises(InputError, match=r"5 events in a row .* unknown_schema: .* has no schema"):
        wait_for(lambda: _routes(router, events([b"\0\x7f\0\0\0\x02a"] * 5)))


def _routes(router, records):
    with suppress(DecoderUnavailableError):  # if the machine is busy
        return router.route([records])
