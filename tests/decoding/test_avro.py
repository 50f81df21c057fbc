"""The Avro kernel against fastavro, on random schemas and on damaged bodies."""

import json
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
from uuid import UUID

import fastavro
import pytest

from stream_miner.decoding.avro.schema import AvroSchema
from stream_miner.decoding.bodies import BinaryBodies
from stream_miner.decoding.shape import WHOLE
from tests.decoding.orders import array, avro_body, record
from tests.decoding.shapes import by_library, comparable, random_shape, without_library
from tests.decoding.support import damaged


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def random_type(rng, names, depth=0, in_union=False):
    """A schema of the types that the kernel copies, and a function that makes its values."""
    kinds = ["null", "boolean", "int", "long", "double", "string", "string", "enum", "time"]
    nested = ["record", "record", "array", "map"] + ([] if in_union else ["union"])
    kind = rng.choice(nested if depth < 2 else kinds + nested if depth < 4 else kinds)
    if kind == "record":
        parts = {f"f{n}": random_type(rng, names, depth + 1) for n in range(rng.randrange(5))}
        schema = record(f"R{next(names)}", **{name: part[0] for name, part in parts.items()})
        return schema, lambda: {name: part[1]() for name, part in parts.items()}
    if kind in nested:
        inner, make = random_type(rng, names, depth + 1, kind == "union")
        if kind == "array":
            return array(inner), lambda: [make() for _ in range(rng.randrange(4))]
        if kind == "map":
            schema = {"type": "map", "values": inner}
            return schema, lambda: {f"f{n}": make() for n in range(rng.randrange(3))}
        return ["null"] if inner == "null" else ["null", inner], lambda: rng.choice([None, make()])
    if kind == "enum":
        schema = {"type": "enum", "name": f"E{next(names)}", "symbols": ["A", "B", "C" * 40]}
        return schema, lambda: rng.choice(schema["symbols"])
    if kind == "time":
        unit, units = rng.choice([("millis", 10**3), ("micros", 10**6), ("nanos", 10**9)])
        least, most = max(-62_135_596_800 * units, -(2**63)), min(253_402_300_800 * units, 2**63)
        return logical("long", f"timestamp-{unit}"), lambda: rng.randrange(least, most)
    return kind, {
        "null": lambda: None,
        "boolean": lambda: rng.random() < 0.5,
        "int": lambda: rng.randrange(-200, 200),
        "long": lambda: rng.choice([-(2**63), 2**63 - 1, rng.getrandbits(40)]),
        "double": lambda: rng.uniform(-1e9, 1e9),
        "string": lambda: "".join(rng.choices('ab"ç\0😀', k=rng.choice([0, 3, 31, 40]))),
    }[kind]


def random_case(seed):
    rng = random.Random(seed)
    declared, make = random_type(rng, count())
    parsed = fastavro.parse_schema(declared)
    bodies = [avro_body(parsed, make()) for _ in range(12)]
    schema = AvroSchema(json.dumps(declared))
    shape = random_shape(rng, [schema.read(body) for body in bodies])
    return rng, schema, shape, bodies


def test_the_kernel_alone_gives_what_the_library_gives():
    for seed in range(300):
        _, schema, shape, bodies = random_case(seed)
        decoder = BinaryBodies(without_library(schema), shape)
        documents, refusals = decoder.decode([b"12345" + body for body in bodies], 5)
        assert not refusals
        expected = [by_library(schema, shape, body) for body in bodies]
        assert [comparable(each, shape) for each in documents] == expected, seed


def test_a_damaged_body_is_refused_or_read_as_the_library_reads_it_and_harms_no_other():
    refused = read = 0
    for seed in range(300):
        rng, schema, _, bodies = random_case(seed)
        mixed = [each for body in bodies for each in (body, damaged(rng, body))]
        documents, refusals = BinaryBodies(schema, WHOLE).decode(mixed, 0)
        assert all(index % 2 and documents[index] is None for index in refusals)
        for index, body in enumerate(mixed):
            if index not in refusals:
                assert comparable(documents[index]) == by_library(schema, WHOLE, body), seed
        refused, read = refused + len(refusals), read + len(bodies) - len(refusals)
    assert refused > 1000 and read > 100


def decode(declared, *bodies):
    return BinaryBodies(AvroSchema(json.dumps(declared)), WHOLE).decode(list(bodies), 0)


MOMENT = datetime(2024, 2, 29, 23, 59, 58, 123000, UTC)
CENTS = {"precision": 9, "scale": 2}
ID = UUID(int=2**100 + 7)


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        (logical("long", "timestamp-millis"), MOMENT, "2024-02-29T23:59:58.123000Z"),
        (logical("long", "timestamp-micros"), MOMENT, "2024-02-29T23:59:58.123000Z"),
        (logical("long", "timestamp-nanos"), -1, "1969-12-31T23:59:59.999999Z"),
        (logical("long", "timestamp-micros"), 2**62, f"{2**62} microseconds from 1970"),
        (logical("long", "local-timestamp-millis"), 1000, "1970-01-01T00:00:01.000000"),
        (logical("int", "date"), date(2024, 2, 29), "2024-02-29"),
        (logical("int", "time-millis"), time(9, 5, 1, 2000), "09:05:01.002000"),
        (logical("bytes", "decimal", **CENTS), Decimal("-12.50"), "-12.50"),
        (logical("fixed", "decimal", name="D", size=8, **CENTS), Decimal("0.01"), "0.01"),
        (logical("string", "uuid"), ID, str(ID)),
        (logical("fixed", "uuid", name="U", size=16), ID, str(ID)),
        (logical("long", "no-such-type"), 7, 7),
        ("bytes", b"\xff\0", "/wA="),
        ("float", 2.41, 2.41),
    ],
)
def test_values_that_json_lacks(declared, value, expected):
    holder = record("Holder", value=["null", declared])
    assert decode(holder, avro_body(holder, {"value": value})) == ([{"value": expected}], {})


def test_the_kernel_writes_the_days_of_a_whole_cycle_of_leap_years():
    declared, epoch = array(logical("long", "timestamp-millis")), datetime(1970, 1, 1)
    years = [range(day, day + 30) for day in range(-30_000, 120_000, 30)]
    bodies = [avro_body(array("long"), [day * 86_400_000 for day in days]) for days in years]
    decoder = BinaryBodies(without_library(AvroSchema(json.dumps(declared))), WHOLE)
    for days, texts in zip(years, decoder.decode(bodies, 0)[0], strict=True):
        assert texts == [f"{(epoch + timedelta(day)).isoformat()}.000000Z" for day in days]


def test_blocks_may_state_their_size():
    assert decode(array("int"), b"\x03\x04\x02\x04" + b"\x02\x06" + b"\0") == ([[1, 2, 3]], {})


def test_a_copy_that_outgrows_its_room_is_left_to_the_library():
    declared = array(record("Wide", **{"n" * 200: "boolean"}))
    value = [{"n" * 200: True}] * 100
    assert decode(declared, avro_body(declared, value), b"\0") == ([value, []], {})


LINKED = record("Linked", next=["null", "Linked"])


@pytest.mark.parametrize(
    ("declared", "body"),
    [
        (array("null"), b"\xfe" + b"\xff" * 7 + b"\x01\0"),
        (array(record("Empty")), b"\xff" * 9 + b"\x01\0\0"),
        (record("Endless", again="Endless"), b""),
        (LINKED, b"\x02" * 100_000 + b"\0"),
        ("string", b"\xfe" + b"\xff" * 8 + b"\x01"),
        ("string", b"\x02\xff"),
        ("int", b"\x02\x02"),
        (logical("bytes", "decimal", **CENTS), avro_body("bytes", b"\x7f" * 500_000)),
    ],
    ids=range(8),
)
def test_bodies_that_would_hang_crash_or_pass_for_good(declared, body):
    documents, refusals = decode(declared, body)
    assert (documents, refusals[0].reason) == ([None], "bad_avro")


def test_a_type_may_contain_itself():
    assert decode(LINKED, b"\x02\x02\0") == ([{"next": {"next": {"next": None}}}], {})


def test_a_default_that_only_java_accepts_is_no_obstacle():
    field = {"name": "note", "type": "string", "default": None}
    assert decode({**record("Lax"), "fields": [field]}, b"\x02a") == ([{"note": "a"}], {})


@pytest.mark.parametrize(
    "text",
    ["", "7", '"Unknown"', '{"type": "record"}', '{"type": "fixed", "name": "F", "size": -1}'],
)
def test_a_bad_schema_is_named(text):
    with pytest.raises(ValueError, match="not an Avro schema"):
        AvroSchema(text)
