"""`dead-letters`, and its replay."""

import json
import subprocess
import time
from collections import Counter

from stream_miner.tools.operating.letter_replay import LETTERS_AT_ONCE
from tests.broker.client import wait_for
from tests.support import PROGRAM, run
from tests.worker.support import folded

REPLAYED = ("stream-miner-replayed", b"true")


def counts(app, state):
    return {row["reason"]: row[state] for row in app.report("dead-letters") if row[state]}


def replayed(app):
    return [each for each in app.kafka.read(app.input) if REPLAYED in (each.headers() or ())]


def letters_written(app, count):
    topic = app.settings.dead_letters
    app.until(
        lambda: app.kafka.partitions(topic) and len(app.kafka.read(topic)) >= count, "letters"
    )


def test_letters_are_listed_and_count_once_when_the_cause_is_mended(app):
    producer, millis = app.kafka.producer(), int(time.time() * 1000) - 600_000
    options = ["--window", "1h", "--min-count", 1, "--max-record-bytes", 4096, "--partitions", 1]
    large = json.dumps({"goods": ["tea"], "note": "x" * 5000})
    for key, value in (
        ("first", '{"lines": ["a"]}'),
        ("second", '{"lines": ["b"]}'),
        ("first", large),
        ("first", b"\x1b[2J\xff"),
    ):
        producer.produce(app.input, value, key, 1, timestamp=millis, headers=[("trace", b"7")])
    producer.flush(60)
    worker = app.start(*options, "--items", "lines", "--max-keys", 1)
    letters_written(app, 5)
    assert counts(app, "waiting") == {"no_items": 1, "bad_json": 1, "too_many_keys": 1}
    (letter,) = app.report("dead-letters", "--reason", "no_items")
    assert (letter["topic"], letter["partition"], letter["offset"]) == (app.input, 1, 2)
    table = run("dead-letters", *app.flags(), "--format", "table").stdout
    assert "\\x1b[2J\\xff" in table and table.replace("\n", "").isprintable()

    worker.stop()
    app.start(*options, "--items", "goods")
    assert app.report("dead-letters", "--replay", "--reason", "no_items")[0]["sent"] == 1
    (sent,) = replayed(app)
    assert (sent.key(), sent.value().decode(), sent.partition()) == (b"first", large, 1)
    assert (sent.timestamp()[1], sent.headers()) == (millis, [("trace", b"7"), REPLAYED])
    assert app.report("dead-letters", "--replay")[0]["sent"] == 2
    expected = {
        "first": {("a",): 1, ("tea",): 1},
        "second": {("b",): 1},
    }
    app.until(lambda: folded(app.messages()) == expected, "the replayed events")

    app.until(lambda: counts(app, "refused_again") == {"bad_json": 1}, "the second refusal")
    nothing = {"sent": 0, "sent_before": 3, "refused_again": 1, "not_replayable": 0}
    assert app.report("dead-letters", "--replay") == [nothing]
    assert app.report("dead-letters", "--replay", "--again")[0]["sent"] == 1
    assert replayed(app)[-1].headers().count(REPLAYED) == 1 and len(replayed(app)) == 4


def test_replays_that_are_killed_or_run_at_once_send_each_letter_once(app):
    values = [f"bad {number}" for number in range(8 * LETTERS_AT_ONCE)]
    app.kafka.produce(app.input, [("shop", value) for value in values])
    worker = app.start("--max-bad-events", 10**6)
    letters_written(app, len(values))
    worker.stop()

    command = [*PROGRAM, "dead-letters", *app.flags(), "--replay"]
    with subprocess.Popen(command) as killed:
        watcher = app.kafka.consumer(app.input, isolation_level="read_uncommitted")
        ends = lambda: [watcher.get_watermark_offsets(p, 60)[1] for p in watcher.assignment()]  # noqa: E731
        wait_for(lambda: sum(ends()) > len(values) + 1.2 * LETTERS_AT_ONCE, pause=0.01)
        killed.kill()
        watcher.close()
    rivals = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    for rival in rivals:
        error = rival.communicate(timeout=240)[1]
        assert rival.returncode == 0 or "no letter is sent twice" in error, error
    assert 0 in [rival.returncode for rival in rivals]
    assert Counter(each.value().decode() for each in replayed(app)) == Counter(values)

    # The new app reads the whole input, so the old one's letters would count twice.
    assert run("reset", *app.flags(), "--yes").returncode == 0
    app.start("--input-start", "end")
    app.until(lambda: not run("status", *app.flags()).returncode, "the new app")
    (outcome,) = app.report("dead-letters", "--replay")
    assert (outcome["sent"], outcome["not_replayable"]) == (0, len(values))
