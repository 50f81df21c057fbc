"""The same orders in every format, as confluent-kafka's serializers write them."""

import json
import random
import tempfile
from datetime import UTC, datetime
from functools import cache
from io import BytesIO
from pathlib import Path

import fastavro
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.message_factory import GetMessageClass

from stream_miner.decoding.protobuf import descriptors

_JSON_SCHEMA = "http://json-schema.org/draft-07/schema#"
START = 1_700_000_000_000


def record(name, /, **fields):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "namespace": "shop", "fields": fields}


def array(element):
    return {"type": "array", "items": element}


def avro_order(line):
    time = {"type": "long", "logicalType": "timestamp-millis"}
    buyer = record("Buyer", id="string", email="string")
    return record("Order", id="string", store="string", time=time, buyer=buyer, lines=array(line))


AVRO_LINE = record(
    "Line", sku="string", name="string", quantity="int", price="double", promo=["null", "string"]
)
AVRO_ORDER = avro_order(AVRO_LINE)

PROTO_LINE = """
syntax = "proto3";
package shop;
message Line {
  string sku = 1;
  string name = 2;
  int32 quantity = 3;
  double price = 4;
  optional string promo = 5;
}
"""
PROTO_ORDER = """
syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
import "shop/line.proto";
message Store { string name = 1; }
message Order {
  message Buyer { string id = 1; string email = 2; }
  string id = 1;
  string store = 2;
  google.protobuf.Timestamp time = 3;
  Buyer buyer = 4;
  repeated Line lines = 5;
}
"""


def write_protos(folder):
    """Returns the path of the order's file."""
    (folder / "shop").mkdir()
    (folder / "shop" / "line.proto").write_text(PROTO_LINE)
    (folder / "shop" / "order.proto").write_text(PROTO_ORDER)
    return folder / "shop" / "order.proto"


@cache
def _compiled():
    with tempfile.TemporaryDirectory() as folder:
        return descriptors.from_file(write_protos(Path(folder)))[0]


@cache
def message_class(name):
    return GetMessageClass(_compiled().pool.FindMessageTypeByName(f"shop.{name}"))


def order(number, skus, store="a"):
    lines = [
        {"sku": sku, "name": f"Product number {sku}", "quantity": n, "price": 2.41, "promo": None}
        for n, sku in enumerate(skus)
    ]
    buyer = {"id": f"c{number}", "email": f"buyer{number}@example.com"}
    time = START + number
    return {"id": f"order-{number}", "store": store, "time": time, "buyer": buyer, "lines": lines}


def random_orders(seed, count):
    rng = random.Random(seed)
    return [
        order(number, rng.sample("pqrstuç", rng.randrange(5)), rng.choice(["a", "b", "ç"]))
        for number in range(count)
    ]


def skus(order):
    return [line["sku"] for line in order["lines"]]


def as_message(order):
    time = datetime.fromtimestamp(order["time"] / 1000, UTC)
    return message_class("Order")(**{**order, "time": time})


def avro_body(schema, value, **options):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema, value, **options)
    return body.getvalue()


class Serializers:
    """Each method takes an order and gives a value. Avro and Protobuf both use a reference."""

    def __init__(self, url, topic, client=None, **config):
        self.client = client or SchemaRegistryClient({"url": url})
        self._topic, self._config = topic, config
        self.headers = {}  # of the last value, if the serializers put ids there
        subject = f"{topic}/line"
        self.client.register_schema(subject, Schema(json.dumps(AVRO_LINE), "AVRO"))
        line = SchemaReference("shop.Line", subject, 1)
        self.avro = self.avro_of(avro_order("shop.Line"), "avro", [line])
        self.protobuf = self.protobuf_of("Order", as_message)
        schema = json.dumps({"$schema": _JSON_SCHEMA, "title": "Order", "type": "object"})
        self.json_schema = self._bind(JSONSerializer(schema, self.client, conf=config), "json")

    def json(self, order):
        return json.dumps(order).encode()

    def avro_of(self, schema, name, references=(), part=MessageField.VALUE):
        schema = {"type": schema} if isinstance(schema, str) else schema
        schema = Schema(json.dumps(schema), "AVRO", list(references))
        return self._bind(AvroSerializer(self.client, schema, conf=self._config), name, part)

    def protobuf_of(self, name, convert, part=MessageField.VALUE):
        serialize = ProtobufSerializer(message_class(name), self.client, self._config)
        bound = self._bind(serialize, f"protobuf-{name}", part)
        return lambda value: bound(convert(value))

    def _bind(self, serialize, name, part=MessageField.VALUE):
        def bound(value):
            self.headers = {}
            context = SerializationContext(f"{self._topic}-{name}", part, self.headers)
            return serialize(value, context)

        return bound
