"""The Protobuf kernel against Google's library, and what each kind of field becomes."""

import random
from base64 import b64encode
from functools import cache

import pytest
from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

from stream_miner.decoding.bodies import BinaryBodies
from stream_miner.decoding.protobuf.descriptors import from_registry
from stream_miner.decoding.protobuf.schema import message_at, message_named
from stream_miner.decoding.shape import WHOLE
from tests.decoding.shapes import by_library, comparable, random_shape, without_library
from tests.decoding.support import damaged

PROTO = """
syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";

enum State { NEW = 0; PAID = 1; LOST = -5; }
message Usual {
  string text = 1; bool flag = 2; int32 small = 3; int64 large = 4; uint32 count = 5;
  uint64 huge = 6; sint32 signed_small = 7; sint64 signed_large = 8; double real = 9;
  State state = 10; optional int32 maybe = 11; Usual child = 12; repeated Usual children = 13;
  repeated string texts = 14; repeated sint64 numbers = 15; repeated double reals = 16;
  repeated State states = 17 [packed = false];
  oneof choice { string word = 18; Usual nested = 19; }
  google.protobuf.Timestamp time = 20; google.protobuf.StringValue note = 3000;
}
message Rare {
  map<int32, string> names = 1; bytes raw = 2; float ratio = 3; sfixed64 id = 4;
  google.protobuf.Struct extra = 5; google.protobuf.Duration wait = 6; google.type.Date day = 7;
  confluent.type.Decimal price = 8 [(confluent.field_meta) = {params: [{key: "a", value: "b"}]}];
  message Inner { string name = 1; }
}
"""


@cache
def file():
    return from_registry(PROTO)


def message_class(name):
    return GetMessageClass(file().message_types_by_name[name])


def random_fields(rng, depth=0):
    def signed(bits):
        return rng.choice([0, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1)), rng.randrange(300)])

    def text():
        return "".join(rng.choices('ab"ç😀', k=rng.choice([0, 3, 40])))

    def child():
        return random_fields(rng, depth + 1) if depth < 2 else None

    def some(make):
        return lambda: [each for _ in range(rng.randrange(3)) if (each := make()) is not None]

    makers = {
        **dict.fromkeys(["text", "word"], text),
        **dict.fromkeys(["small", "signed_small", "maybe"], lambda: signed(32)),
        **dict.fromkeys(["large", "signed_large"], lambda: signed(64)),
        **dict.fromkeys(["child", "nested"], child),
        "flag": lambda: True,
        "count": lambda: rng.getrandbits(32),
        "huge": lambda: rng.getrandbits(64),
        "real": rng.random,
        "state": lambda: rng.choice([0, 1, -5]),
        "children": some(child),
        "texts": some(text),
        "numbers": some(lambda: signed(64)),
        "reals": some(rng.random),
        "states": some(lambda: rng.choice([0, 1, -5])),
        "time": lambda: {"seconds": signed(35), "nanos": rng.choice([0, 999_999_999])},
        "note": lambda: {"value": text()},
    }
    return {name: make() for name, make in makers.items() if rng.random() < 0.6}


def random_case(seed):
    rng, schema = random.Random(seed), message_named([file()], "Usual")
    bodies = [message_class("Usual")(**random_fields(rng)).SerializeToString() for _ in range(6)]
    return rng, schema, random_shape(rng, [schema.read(body) for body in bodies]), bodies


def test_the_kernel_alone_gives_what_the_library_gives():
    padding = b"\xfa\x07\x80\x08" + bytes(1024)  # an unknown field, which also makes room
    for seed in range(60):
        _, schema, shape, bodies = random_case(seed)
        values = [b"123" + padding + body + padding for body in bodies]
        documents, _ = BinaryBodies(without_library(schema), shape).decode(values, 3)
        expected = [by_library(schema, shape, body) for body in bodies]
        assert [comparable(each, shape) for each in documents] == expected, seed


def test_a_damaged_body_is_refused_or_read_as_the_library_reads_it_and_harms_no_other():
    refused = read = 0
    for seed in range(40):
        rng, schema, shape, bodies = random_case(seed)
        shape = rng.choice([shape, WHOLE])
        # Two messages end to end are one, merged.
        odd = [damaged(rng, body) for body in bodies * 10] + [each + bodies[0] for each in bodies]
        mixed = [each for body in odd for each in (bodies[0], body)]
        documents, refusals = BinaryBodies(schema, shape).decode(mixed, 0)
        good = by_library(schema, shape, bodies[0])
        assert all(comparable(each, shape) == good for each in documents[::2])
        for index in range(1, len(mixed), 2):
            try:
                expected = by_library(schema, shape, mixed[index])
            except ValueError:
                refused += index in refusals  # damage inside a field that is not read is not seen
            else:
                assert comparable(documents[index], shape) == expected, (seed, index)
                read += 1
    assert refused > 1000 and read > 400


def document(name, text):
    body = text_format.Parse(text, message_class(name)()).SerializeToString()
    (found,), refusals = BinaryBodies(message_named([file()], name), WHOLE).decode([body], 0)
    assert not refusals
    return found


def test_a_field_that_is_not_written_is_zero_unless_it_can_be_unset():
    zeros = dict.fromkeys(["small", "large", "count", "huge", "signed_small", "signed_large"], 0)
    assert document("Usual", "") == {
        **{"text": "", "flag": False, **zeros, "real": 0.0, "state": "NEW"},
        **{name: [] for name in ("children", "texts", "numbers", "reals", "states")},
        **dict.fromkeys(["maybe", "child", "word", "nested", "time", "note"]),
    }


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Usual", "large: -9007199254740993", -9007199254740993),
        ("Usual", "huge: 18446744073709551615", 2**64 - 1),
        ("Usual", "maybe: 0", 0),
        ("Usual", "state: LOST", "LOST"),
        ("Usual", "state: 9", "9"),
        ("Usual", "note {}", ""),
        ("Usual", "word: ''", ""),
        ("Usual", "time { seconds: 1 nanos: 5999 }", "1970-01-01T00:00:01.000005Z"),
        ("Rare", "names { key: 7 value: 'a' }", {"7": "a"}),
        ("Rare", r"raw: '\377\0'", "/wA="),
        ("Rare", "ratio: 2.41", 2.41),
        ("Rare", "id: -7", -7),
        ("Rare", "extra { fields { key: 'a' value { bool_value: true } } }", {"a": True}),
        ("Rare", "wait { seconds: 3 }", "3s"),
        ("Rare", "day { year: 2024 month: 2 day: 9 }", "2024-02-09"),
        ("Rare", r"price { value: '\373\036' scale: 2 }", "-12.50"),
    ],
)
def test_what_a_field_becomes(name, text, expected):
    found = document(name, text)[text.split()[0].rstrip(":")]
    assert (found, type(found)) == (expected, type(expected))


def test_proto2_has_its_own_defaults_and_its_text_is_checked():
    old = 'syntax = "proto2"; message Old { optional int32 n = 1 [default = 7]; optional string s = 2; }'  # noqa: E501
    decoder = BinaryBodies(message_at(from_registry(old), [0]), WHOLE)
    documents, refusals = decoder.decode([b"", b"\x12\x01\xff"], 0)
    assert (documents, list(refusals)) == ([{"n": 7, "s": None}, None], [1])


def test_a_message_that_is_nested_without_end_is_refused():
    body = b""
    for _ in range(2000):
        body = b"\x62" + bytes([len(body) & 0x7F | 0x80, len(body) >> 7]) + body
    _, refusals = BinaryBodies(message_named([file()], "Usual"), WHOLE).decode([body], 0)
    assert refusals[0].reason == "bad_protobuf"


def test_a_great_many_empty_messages_are_refused(monkeypatch):
    monkeypatch.setattr("stream_miner.decoding.protobuf.documents._MOST_FIELDS", 10_000)
    decoder = BinaryBodies(message_named([file()], "Usual"), WHOLE)
    documents, refusals = decoder.decode([b"\x6a\0" * 400, b"\x6a\0" * 500], 0)
    assert len(documents[0]["children"]) == 400 and "over 10,000 fields" in refusals[1].detail


def test_a_nested_message_is_found_whether_or_not_its_writer_counts_maps():
    assert {message_at(file(), [1, n]).name for n in (0, 1)} == {"Protobuf of Rare.Inner"}
    with pytest.raises(ValueError, match="no message at"):
        message_at(file(), [1, 2])


def test_a_schema_cannot_reach_local_files(tmp_path, monkeypatch):
    local = tmp_path / "local.proto"
    local.write_text('syntax = "proto3"; message Local {}')
    monkeypatch.chdir(tmp_path)
    for name in (str(local), f"../../../../../../../..{local}", "local.proto"):
        binary = b64encode(FileDescriptorProto(dependency=[name]).SerializeToString()).decode()
        for text in (f'syntax = "proto3"; import "{name}";', binary):
            with pytest.raises(ValueError, match=r"not found|not allowed"):
                from_registry(text)
    from_registry('syntax = "proto3";', [(str(tmp_path / "made.proto"), 'syntax = "proto3";')])
    assert list(tmp_path.iterdir()) == [local]
