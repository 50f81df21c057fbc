import json
import signal
import subprocess
import time

import psutil
import pytest

from stream_miner.decoding.records import Event
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.tools.check.report import report_on
from stream_miner.tools.check.samples import Sample
from tests.broker.client import wait_for
from tests.reading import HOUR
from tests.support import PROGRAM, run


def warnings(make, **options):
    values = [make(n) for n in range(300)]
    encoded = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in values]
    sample = Sample()
    mapper = Mapper(MappingSettings(**options))
    sample.add(mapper, [Event(None, value) for value in encoded], str)
    return report_on(sample, WindowSettings(), mapper.settings).warnings


@pytest.mark.parametrize(
    ("make", "options", "warning"),
    [
        (lambda n: {"id": n, "items": ["a", "b"]}, {"key": "id"}, "unique per event"),
        (lambda n: {"order": n // 3, "sku": n % 7}, {"items": "sku"}, "give --basket order."),
        (lambda n: {"o": n // 3, "sku": n % 7}, {"items": "sku"}, "one order line"),
        (lambda n: {"InvoiceNo": n // 3, "sku": n % 7}, {}, "--basket InvoiceNo --items sku."),
        (lambda n: {"session": {"id": n % 9}, "page": n % 7}, {}, "--basket session.id --items"),
        (lambda n: {"userId": n % 9, "url": n % 7}, {}, "--basket userId --basket-gap 30m"),
        (lambda n: {"order_id": n % 270, "items": [1, 2]}, {}, "give --id order_id."),
        (lambda n: {"id": n % 270, "items": [1, 2]}, {}, "30 of 300 events repeat"),
        (lambda n: {"o": n, "sku": n % 7}, {"basket": "o", "items": "sku"}, "Hardly any events"),
        (lambda n: {"id": n, "t": "a"}, {"id": "id", "where": 't == "a"'}, "single quotes"),
        (
            lambda n: {"payload": {"op": "cu"[n % 2], "after": {"n": n, "items": [1, 2]}}},
            {"items": "payload.after.items"},
            """--id 'record_key()' --delete-when "payload.op == 'd'\"""",
        ),
        (
            lambda n: {"n": n, "shop": "a", "items": [1, 2]} if n % 9 else {"n": n - 1},
            {"id": "n", "key": "shop", "delete_when": "!items"},
            "--key finds nothing in some deletes",
        ),
        (
            lambda n: {"o": n // 3, "sku": n % 7},
            {"basket": "o", "key": "o", "items": "sku"},
            "unique per basket",
        ),
        (
            lambda n: {"level": n % 2, "trace": n},
            {"fields": "level,trace"},
            "field trace looks like",
        ),
        (lambda n: ["a", f"line-{n}"], {}, "looks like an id, such as 'line-0'"),
        (lambda n: [f"a-{n}", f"b-{n}"], {}, "nothing can be frequent"),
        (lambda n: b"\0\0\0\0\x07\x02a", {}, "Avro or Protobuf"),
        (lambda n: b"\x08\x96\x01\x12\x04milk", {}, "Avro or Protobuf"),
        (lambda n: {"type": "a", "items": []}, {"where": 'type == "a"'}, "single quotes"),
        (lambda n: {"lines": [{"sku": 1}]}, {"items": "lines[].skew"}, "Every basket is empty"),
        (lambda n: list(range(2 if n else 500)), {}, "--max-basket-size"),
        (lambda n: ["Milk", "milk"], {}, "'Milk', 'milk'"),
        (lambda n: {"items": [1, 2], "time": n}, {}, "before 1971"),
    ],
)
def test_each_usual_mistake_is_named_alone(make, options, warning):
    (found,) = warnings(make, **options)
    assert warning in found


def test_sound_events_draw_no_warning():
    assert warnings(lambda n: {"shop": n % 3, "items": [n % 5, "x"]}, key="shop") == []
    assert warnings(lambda n: {"id": n % 99, "shop": n // 99, "items": [1, 2]}, key="shop") == []
    lines = {"basket": "order", "items": "sku"}
    assert warnings(lambda n: {"id": n, "order": n // 3, "sku": n % 7}, **lines) == []


def test_events_are_reported_as_the_baskets_that_they_leave():
    lines = [{"o": n // 3, "n": n, "sku": n % 3} for n in range(90)]
    lines += [{"n": 0, "gone": True}, {"o": 1, "n": 99, "sku": "a fourth"}, {"n": 100, "sku": 1}]
    options = "--basket o --id n --delete-when gone --items sku --max-basket-size 3"
    result = run("check", "-", *options.split(), stdin="\n".join(map(json.dumps, lines)))
    report = json.loads(result.stdout)
    counts = [report[name] for name in ("events", "withdrawals", "transactions", "skipped")]
    assert counts == [92, 1, 29, 1]
    assert report["items"]["commonest"] == {"1": 29, "2": 29, "0": 28}
    assert [each["reason"] for each in report["rejects"]] == ["no_basket"]
    assert report["thresholds"][0]["size"] == 29


def test_tombstones_and_fast_clocks_are_reported():
    ahead = json.dumps({"items": ["a"], "time": time.time() + 59 * 60}).encode()
    sample = Sample()
    sample.add(Mapper(MappingSettings(), HOUR), [Event(b"k", None), Event(b"fast", ahead)], str)
    report = report_on(sample, WindowSettings(window=HOUR), MappingSettings())
    assert (report.tombstones, report.rejects, report.transactions) == (1, [], 1)
    assert "arrival: 1, such as one of the key 'fast'" in report.warnings[0]


def test_a_file_with_bad_lines():
    good = [
        {"key": "s", "items": ["a", "b" if n < 8 else "c"], "time": 2e9 + n} for n in range(100)
    ]
    lines = ["{x", *map(json.dumps, good), "{}", "oops", '["past the sample"]']
    result = run("check", "-", "--sample", 103, stdin="\n".join(lines))
    report = json.loads(result.stdout)
    assert (result.returncode, report["records"], report["transactions"]) == (0, 103, 100)
    rejects = [(each["reason"], each["count"], each["place"]) for each in report["rejects"]]
    assert rejects == [("bad_json", 2, "line 1"), ("no_items", 1, "line 102")]
    assert report["examples"][0] == {
        "key": "s",
        "time": "2033-05-18T03:33:20Z",
        "items": ["a", "b"],
    }
    assert report["items"] == {"distinct": 3, "commonest": {"a": 100, "c": 92, "b": 8}}
    assert report["times"] == ["2033-05-18T03:33:20Z", "2033-05-18T03:34:59Z"]
    tables = [(each["min_count"], each["itemsets"]) for each in report["thresholds"]]
    assert tables == [(10, 2), (5, 3)]


def test_no_basket_is_exit_2_and_text_cannot_steer_the_terminal():
    result = run("check", "-", "--format", "table", stdin="\x1b[2J\n")
    assert result.returncode == 2
    assert "\\x1b[2J" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_topic_is_sampled_from_its_end_and_left_untouched(kafka):
    topic, app = kafka.topic(2), kafka.name("app")
    kafka.produce(topic, [("k", ["old" if n < 80 else "new"], n % 2) for n in range(100)])
    kafka.produce(topic, [("k", b"", 0), ("k", b"{", 1)])
    result = run(
        "check", "--brokers", kafka.address, "--topic", topic, "--app", app, "--sample", 22
    )
    report = json.loads(result.stdout)
    assert report["items"]["commonest"] == {"new": 20}
    places = {each["reason"]: each["place"] for each in report["rejects"]}
    assert places == {"no_value": "partition 0 offset 50", "bad_json": "partition 1 offset 50"}
    groups = kafka.admin.list_consumer_groups().result().valid
    assert not [group for group in groups if app in group.group_id]


def test_a_missing_topic_is_not_created(kafka):
    topic = kafka.name()
    result = run("check", "--brokers", kafka.address, "--topic", topic)
    assert (result.returncode, kafka.partitions(topic)) == (2, 0)
    assert f"no topic {topic}" in result.stderr


def test_ctrl_c_ends_a_trial_that_would_take_days(tmp_path):
    hard = [[item for item in range(40) if item != lacking] for lacking in range(40)]
    for name, baskets in (("easy", hard[:3]), ("hard", hard)):
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{basket}\n" for basket in baskets))
    limits = ["--max-itemsets", "100000000", "--max-table-size", "100000", "--containing", "a"]
    assert run("check", tmp_path / "easy.jsonl", *limits).returncode == 0  # so that none compiles
    with subprocess.Popen([*PROGRAM, "check", tmp_path / "hard.jsonl", *limits]) as process:
        try:
            used = psutil.Process(process.pid).cpu_times
            wait_for(lambda: process.poll() is not None or used().user > 3, "the search")
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 1  # as click exits on Ctrl-C
        finally:
            process.kill()
