import json
import random
import time

import jmespath
import pytest

from stream_miner.columns.items import item_name, item_names
from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.mapping import MappingSettings
from tests.reading import HOUR, rows

SECOND = "1970-01-01T00:00:01Z"


def event(value, key=b"k", timestamp=1000, headers=()):
    encoded = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return Event(key, encoded, timestamp, headers)


def mapped(events, span=None, **options):
    return Mapper(MappingSettings(**options), span=span).map(events)


def test_the_default_shape():
    result = mapped(
        [
            event({"items": [" a ", 7, 7.0, "7", True, None, ""], "other": {"x": 1}}),
            event(["b", "b"], key=None),
            event({"items": [], "time": "2024-03-01T10:00:00+01:00"}, key="é".encode()),
            event(b'\xef\xbb\xbf{"items": [18446744073709551617], "time": null}', timestamp=-1),
        ]
    )
    assert rows(result.baskets) == [
        ("k", SECOND, ["a", "7", "true"]),
        ("", SECOND, ["b"]),
        ("é", "2024-03-01T09:00:00Z", []),
        ("k", None, ["18446744073709551617"]),
    ]
    assert (result.sources.tolist(), result.rejects) == ([0, 1, 2, 3], [])


BAD = [
    (event(b""), "no_value", "no value"),
    (event(b'{"items": ["a"'), "bad_json", "not valid JSON"),
    (event(b'["a"] ["b"]'), "bad_json", "not valid JSON"),
    (event(b'["\xff"]'), "bad_json", "UTF-8"),
    (event(b'["\\ud800x"]'), "bad_json", "not valid JSON"),
    (event(b"\0\0\0\0\x01\x04ab"), "bad_json", "Avro"),
    (event(b"[" * 100_000), "bad_json", "nested"),
    (event(b'{"items": [], "x": ' + b"[" * 50_000 + b"]" * 50_000 + b"}"), "bad_json", "nested"),
    (event(b"[1e999]"), "bad_json", "out of range"),
    (event(b"[" + b"9" * 5000 + b"]"), "bad_json", "out of range"),
    (event(["a"], key=b"\xff"), "bad_key", "UTF-8"),
    (event(["a"], key=b"k" * 1001), "bad_key", "--max-key-length"),
    (event({"products": ["a"]}), "no_items", "--items"),
    (event({"items": None}), "no_items", "--items"),
    (event("a"), "no_items", "--items"),
    (event({"items": "a b"}), "bad_items", "not a list"),
    (event([["a"]]), "bad_items", "not a list"),
    (event([{"sku": "a"}]), "bad_items", "not a dict"),
    (event(["a" * 1001]), "bad_items", "--max-item-length"),
    (event(list(range(10_001))), "bad_items", "--max-items"),
    (event({"items": [], "time": "01/02/2024"}), "bad_time", "--time-format"),
    (event({"items": [], "time": 10**30}), "bad_time", "--time-format"),
    (event({"items": [], "time": True}), "bad_time", "--time-format"),
    (event({"items": [], "time": {"$date": 1}}), "bad_time", "--time-format"),
    (event({"items": [], "time": "0001-01-01T00:00:00+05:00"}), "bad_time", "--time-format"),
    (event({"items": [], "time": time.time() + 86_400}), "future_time", "--max-future"),
    (event(["a"], timestamp=-1), "no_time", "--time"),
    (event(["a"], timestamp=2**63 - 1), "no_time", "--time"),
]


@pytest.mark.parametrize(("bad", "reason", "detail"), BAD, ids=range(len(BAD)))
def test_a_bad_record_is_rejected_alone(bad, reason, detail):
    result = mapped([event(["x"]), bad, event(["y"])], span=HOUR)
    assert rows(result.baskets) == [("k", SECOND, ["x"]), ("k", SECOND, ["y"])]
    assert result.baskets.keys.to_list() == ["k"]
    ((index, found, message),) = result.rejects
    assert (index, found, result.sources.tolist()) == (1, reason, [0, 2])
    assert detail in message


def test_only_a_time_window_needs_its_time_and_minds_the_future():
    events = [event(["a"]), event({"items": [], "at": "2999-01-01"})]
    found = rows(mapped(events, time="at").baskets)
    assert [when for _, when, _ in found] == [SECOND, "2999-01-01T00:00:00Z"]
    rejects = mapped(events, span=HOUR, time="at").rejects
    assert [reject.reason for reject in rejects] == ["no_time", "future_time"]


def test_none_turns_off_the_key_and_the_time_field():
    result = mapped([event({"items": [], "time": "noon"}, key=b"\xff")], key="none", time="none")
    assert rows(result.baskets) == [("", SECOND, [])]


def test_keys_from_the_value():
    keys = [1, True, 1.0, "1", None, 2**63 + 1, ["a"]]
    result = mapped([event({"items": [], "k": key}) for key in keys], key="k")
    found = [key for key, _, _ in rows(result.baskets)]
    assert found == ["1", "true", "1", "1", "", "9223372036854775809"]
    assert [reject[:2] for reject in result.rejects] == [(6, "bad_key")]


def test_filtered_and_skipped_events_are_counted_apart_from_rejects():
    baskets = [("a", 1), ("abc", 1), ("a", 0), ("a!", 1)]
    events = [event({"items": list(items), "paid": bool(paid)}) for items, paid in baskets]
    result = mapped([*events, event(b"{")], where="paid", max_basket_size=1, ignore_items="!")
    assert result.baskets.to_lists() == [["a"], ["a"]]
    assert (result.filtered, result.skipped, len(result.rejects)) == (1, 1, 1)


def test_a_split_record_is_taken_whole_or_not_at_all():
    good, bad = {"items": ["a"]}, {"items": [["a"]]}
    lists = [[good, bad], [good, good], [], None]
    result = mapped([event({"all": each}) for each in lists], split="all")
    assert result.sources.tolist() == [1, 1]
    assert [reject[:2] for reject in result.rejects] == [(0, "bad_items"), (3, "no_items")]


def test_splitting_cannot_blow_a_message_up():
    unread = {str(number): 0 for number in range(50_000)}
    wide = event(unread | {"items": ["a"], "all": [{}] * 50_000})
    heavy = event({"items": ["a"] * 100_000, "all": [{}] * 100_000})
    result = mapped([wide, heavy], split="all")
    assert len(result.baskets) == 50_000
    assert [reject[:2] for reject in result.rejects] == [(1, "bad_items")]


@pytest.mark.parametrize(
    ("options", "record"),
    [
        ({}, event({"items": list(range(1000)), "all": [{}] * 1000})),
        ({"items": "a.b"}, event({"a": {"b": list(range(1000))}, "all": [{}] * 1000})),
        ({"fields": "a.b.c"}, event({"a": {"b.c": list(range(1000))}, "all": [{}] * 1000})),
        ({"items": "a.*"}, event({"a": dict.fromkeys(range(1000), 1), "all": [{}] * 1000})),
        ({"key": "header('h')"}, event({"all": [[]] * 1000}, headers=[("h", b"x" * 900)])),
        ({"key": "header('h')"}, event({"all": [[]] * 1000}, headers=[("i", None)] * 900)),
        ({"key": "record_key()"}, event({"all": [[]] * 1000}, key=b"x" * 900)),
    ],
)
def test_a_small_message_cannot_stand_for_megabytes(options, record):
    result = mapped([record], split="all", **options)
    assert [reject.reason for reject in result.rejects] == ["bad_items"]
    assert "--split" in result.rejects[0].detail


def test_only_what_is_read_of_shared_fields_counts_against_a_split():
    message = {"about": {"shop": "s", "notes": "x" * 5000}, "all": [{"items": [1]}] * 1000}
    record = event(message | {"items": list(range(1000))}, headers=[("trace", b"x" * 5000)])
    result = mapped([record], split="all", key="header('shop') || about.shop")
    assert rows(result.baskets) == [("s", SECOND, ["1"])] * 1000


def test_a_number_too_large_to_write_rejects_only_its_record():
    huge = event(b'{"items": [], "n": [%s]}' % b",".join([b"9" * 4300] * 2))
    for option in ("key", "items", "time"):
        result = mapped([huge, event({"items": [], "n": [1]})], **{option: "sum(n)"})
        assert [reject[:2] for reject in result.rejects] == [(0, f"bad_{option}")]
        assert result.sources.tolist() == [1]


@pytest.mark.parametrize("options", [{}, {"where": "!paid"}, {"split": "[@]"}, {"fields": "a"}])
def test_tombstones_are_counted_and_are_no_rejects(options):
    good = event({"items": ["x"], "a": 1})
    result = mapped([event(None, key=b"\xff"), good, event(b""), event(None), good], **options)
    assert [reject[:2] for reject in result.rejects] == [(2, "no_value")]
    assert (result.sources.tolist(), result.tombstones, result.filtered) == ([1, 4], 2, 0)


def test_fields_beside_items():
    value = {"tags": "x; y", "a": {"b": [1, None, " c "]}, "ok": False, "blank": " "}
    options = {"fields": "a.b,ok,blank,absent", "items": "tags", "item_separator": ";"}
    result = mapped([event(value), event({}), event({"ok": {"no": 1}})], **options)
    assert result.baskets.to_lists() == [["x", "y", "a.b=1", "a.b=c", "ok=false"]]
    assert [reject.reason for reject in result.rejects] == ["no_items", "bad_items"]


@pytest.mark.parametrize(
    ("options", "bad"),
    [
        ({"where": "length(n) > `0`"}, event({"items": [], "n": 5})),
        ({"where": "n != `0` && n >= 'a'"}, event({"items": [], "n": 5})),
        ({"where": "!(n[?from_json(@)])"}, event({"items": [], "n": ["1", "{"]})),
        ({"key": "header('h')"}, event([], headers=[("h", b"\xff")])),
        ({"key": "from_json(record_key())"}, event([], key=b"{")),
    ],
)
def test_an_expression_that_fails_rejects_only_its_record(options, bad):
    good = event({"items": ["a"], "n": "x"}, key=b"1")
    result = mapped([good, bad, good], **options)
    assert result.sources.tolist() == [0, 2]
    assert [reject.reason for reject in result.rejects] == ["bad_expression"]


@pytest.mark.parametrize("where", ["n > 5", "lenght(n)", "length(a, b)", "a[", "(" * 5000])
def test_a_wrong_expression_is_refused_before_any_event(where):
    with pytest.raises(InputError, match="--where"):
        mapped([], where=where)


def random_json(rng, depth=4):
    kind = rng.random()
    if depth == 0 or kind < 0.2:
        return rng.choice([None, True, False, 0, 1, 1.5, "", "x", "y", 1_700_000_000, "2024-01-01"])
    if kind < 0.5:
        return [random_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {name: random_json(rng, depth - 1) for name in "abc" if rng.random() < 0.8}


ITEMS = ["a", "a.b", "a[]", "[]", "@", "[].a", "a[].b", "a[].b.c", "a.b[].c", "a || b", "a[].b[]"]
ITEMS += ["a[*].b", "a[?b != 'x'].c", "[?a && !b].c", "a[?@ == 'x']", "a[?b[?c]].a", "a[*].b[*]"]
TESTS = ["`true`", "c", "c == 'x'", "b.c != 'x'", "b && c", "c == 'x' || b.a", "a[].b", "a.c"]
TESTS += ["!c", "c == `true`", "b != `null`", "[a, b]", "to_string(c) == '1'", "a[?b].c"]


@pytest.mark.parametrize("items", ITEMS)
def test_plain_paths_agree_with_jmespath(items):
    rng = random.Random(items)
    documents = [random_json(rng) for _ in range(1500)]
    for where in TESTS:
        expected = []
        for index, document in enumerate(documents):
            found, key = jmespath.search(items, document), jmespath.search("c.c", document)
            if found is not None and jmespath.search(f"!!({where})", document):
                try:
                    names = item_names(found if isinstance(found, list) else [found])
                    expected.append((index, item_name(key), names))
                except InputError:
                    continue
        result = mapped(list(map(event, documents)), items=items, where=where, key="c.c")
        pairs = zip(result.sources.tolist(), rows(result.baskets), strict=True)
        assert [(index, key, names) for index, (key, _, names) in pairs] == expected
        assert expected or where != "`true`"


@pytest.mark.parametrize(
    "key",
    ["join('-', [a, b.c])", "join(a, b)", "to_string(a)", "from_json(to_string(b)).a.c || 'x'"],
)
def test_quick_calls_agree_with_the_interpreter(key):
    rng = random.Random(key)
    plain = [{"a": "x", "b": {"c": "y"}}, {"a": 7, "b": 1}, {"a": "-", "b": ["p", "q"]}]
    for documents in (*([each] for each in plain), [random_json(rng) for _ in range(1000)] + plain):
        quick, slow = (
            mapped(list(map(event, documents)), items="'x'", key=each)
            for each in (key, f"@ | {key}")
        )
        assert rows(quick.baskets) == rows(slow.baskets)
        assert quick.rejects == slow.rejects
    assert len(quick.baskets)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"items": "a[].b", "key": "b", "time": "c"},
        {"items": "a[].b", "basket": "c", "id": "[c, c]", "where": "!b", "time": "c"},
        {"split": "a", "items": "b", "id": "b", "delete_when": "a", "time": "c"},
        {"split": "a", "fields": "b,c.a", "time": "c"},
    ],
)
def test_no_record_affects_another(options):
    rng = random.Random(1)
    events = [bad for bad, _, _ in BAD] + [event(random_json(rng)) for _ in range(1000)]
    times = [1, 10**12, "2024-01-01", "2024-01-01T00:00:00Z", "1701011200000", None]
    events += [event({"items": [1], "time": t, "a": [{"b": 1}], "c": t}) for t in times * 2]
    mapper = Mapper(MappingSettings(**options), span=HOUR)
    alone = [mapper.map([each]) for each in events]
    together = mapper.map(events)
    assert rows(together.baskets) == [row for each in alone for row in rows(each.baskets)]
    assert [r[1:] for r in together.rejects] == [r[1:] for each in alone for r in each.rejects]
    assert len(together.baskets) > 5


ODD = [
    *(b"1e308", b"-0.0", b"9" * 4300, b"-9223372036854775808", b"null", b"true", b"{}", b"[]"),
    *(b'"nan"', b'"1e999"', b'"\\u0000"', b'"0001-01-01T00:00+23:59"', b'"[[1]"', b'"1e99"'),
    *(b"[" * depth + b"]" * depth for depth in (300, 900)),
    b'{"a":' * 900 + b"1" + b"}" * 900,
]
CALLS = "abs avg ceil from_json keys length max reverse sort sum to_number to_string values"
EXPRESSIONS = [
    *(f"{name}({argument})" for name in CALLS.split() for argument in "ab"),
    *(
        "a",
        "b",
        "b[]",
        "a.*",
        "b[::-1]",
        "a < b[1]",
        "b[0] == b[1]",
        "join(a, b)",
        "merge(a, b[1])",
    ),
    *("sort_by(b, &@)", "max_by(b, &@)", "contains(a, b[1])", "ceil(to_number(a))", "{x: a}"),
]


@pytest.mark.parametrize("option", ["items", "key", "time", "where", "split"])
def test_no_value_makes_an_expression_end_the_batch(option):
    rng = random.Random(option)
    pairs = [(each, other) for each in ODD for other in (each, rng.choice(ODD))]
    events = [event(b'{"items": [], "a": %s, "b": [%s, %s]}' % (a, a, b)) for a, b in pairs]
    for expression in EXPRESSIONS:
        result = mapped(events, HOUR, **{option: expression})
        taken, rejected = set(result.sources.tolist()), {each.record for each in result.rejects}
        assert taken.isdisjoint(rejected)
        assert option == "split" or len(taken | rejected) + result.filtered == len(events)


def test_a_long_batch_keeps_each_record_in_its_place():
    values = [b"{" if n in (5, 4999) else b'["%d", "x"]' % (n % 3000) for n in range(7000)]
    events = [Event(b"%d" % (n // 2500), value, 0, ()) for n, value in enumerate(values)]
    for batch, first in ((events, 0), (events[6:4999], 6)):
        mapped = Mapper(MappingSettings()).map(batch)
        found, good = mapped.baskets, (mapped.sources + first).tolist()
        assert [reject.record for reject in mapped.rejects] == ([] if first else [5, 4999])
        assert len(good) == len(batch) - len(mapped.rejects)
        assert found.to_lists() == [[str(n % 3000), "x"] for n in good]
        assert [found.keys.at(key) for key in found.key_numbers] == [str(n // 2500) for n in good]
