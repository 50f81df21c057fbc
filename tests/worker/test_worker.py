"""The worker as an operator meets it, on real Kafka. Faults have their own tests."""

import json

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from stream_miner.events import snapshots
from stream_miner.events.parts import Joiner, Write
from tests.broker.odd_headers import send_with_header_names
from tests.support import run
from tests.worker.support import folded, random_events

WINDOW = ("--window", 30, "--min-count", 2)


def stored_snapshots(app):
    joiner = Joiner()
    for message in app.kafka.read(app.settings.snapshots):
        joiner.add(Write(message.key(), message.value(), message.headers() or ()))
    return {key: snapshots.decode(joiner.whole(key)) for key in joiner.names()}


def letters_of(app):
    dead_letters = []
    for message in app.kafka.read(app.settings.dead_letters):
        notes = {n.removeprefix("stream-miner-"): v.decode() for n, v in message.headers()}
        dead_letters.append({**notes, "key": message.key(), "value": message.value()})
    return dead_letters


def test_tables_metrics_offsets_and_a_clean_restart(app):
    app.send(random_events(1, 300))
    worker = app.start(*WINDOW)
    app.settles(30)
    app.send(random_events(2, 50))
    app.settles(30)
    app.until(lambda: worker.metrics()["transactions_total"] == 350, "the metrics")
    itemsets = sum(map(len, folded(app.messages()).values()))
    app.until(lambda: worker.metrics()["itemsets"] == itemsets, "the gauges")
    metrics, messages = worker.metrics(), app.messages()
    assert metrics["events_total"] == 350
    assert (metrics["keys"], metrics["window_transactions"]) == (4, 120)
    assert metrics['changes_total{kind="added"}'] == sum(len(m["added"]) for m in messages)
    assert metrics["latency_seconds_count"] > 0
    assert worker.get("/readyz") == worker.get("/healthz") == "ok\n"

    worker.stop()
    assert "Traceback" not in worker.log() and " ERROR " not in worker.log()
    assert sum(each.state.seq for each in stored_snapshots(app).values()) == 350
    group = ConsumerGroupTopicPartitions(f"{app.settings.app}-route")
    (offsets,) = app.kafka.admin.list_consumer_group_offsets([group]).values()
    assert sum(each.offset for each in offsets.result().topic_partitions) == 350

    app.send(random_events(3, 20))
    app.start(*WINDOW)
    app.settles(30)
    assert sum(message["reset"] for message in app.messages()) == 4


def test_the_log_is_trimmed_and_tables_are_restated(app):
    app.send(random_events(4, 100))
    app.start(*WINDOW, "--snapshot-interval", "500ms", "--restate-interval", "1s")
    app.settles(30)
    app.send(random_events(5, 20))
    app.settles(30)
    app.until(lambda: not app.kafka.read(app.settings.routed), "an empty log")
    app.until(lambda: all({m["key"]: m["reset"] for m in app.messages()}.values()), "resets")
    app.settles(30)


def test_other_settings_need_a_higher_revision_which_running_workers_follow(app):
    app.send(random_events(6, 200, keys="abcdefgh"))
    app.start(*WINDOW)
    app.settles(30)

    refused = app.start("--window", 10, "--min-count", 2)
    assert refused.ended() == 2
    assert "--window: stored 30, given 10" in refused.log() and "--revision 1" in refused.log()
    elsewhere = app.start(*WINDOW, "--output", app.kafka.topic())
    assert elsewhere.ended() == 2 and "give another --app" in elsewhere.log()

    app.start("--window", 10, "--min-count", 2, "--revision", 1)
    app.settles(10)
    app.send(random_events(7, 50, keys="abcdefgh"))
    app.settles(10)
    assert {each.revision for each in stored_snapshots(app).values()} == {1}


def test_dead_letters_hold_the_original_and_say_where_and_why(app):
    large = b"{" + bytes(range(256)) * 40
    app.kafka.produce(app.input, [(b"\xff", b'["p"]', 0), ("k", large, 0), ("k", b"", 0)])
    app.send([("aa", ["p"]), ("aa", ["p"]), ("aa", ["p", "q"])])
    app.kafka.produce(app.input, [("bb", ["r"], 0)])
    app.start(*WINDOW, "--max-record-bytes", 4096, "--max-keys", 1, "--partitions", 1)
    app.settles(30)
    app.until(lambda: letters_of(app)[-1]["key"] == b"bb", "the refusal of a second key")
    bad_key, *pieces, empty, crowded = letters_of(app)
    assert (bad_key["key"], bad_key["value"], bad_key["reason"]) == (b"\xff", b'["p"]', "bad_key")
    assert b"".join(piece["value"] for piece in pieces) == large
    assert {(p["topic"], p["partition"], p["offset"], p["reason"]) for p in pieces} == {
        (app.input, "0", "1", "bad_json")
    }
    assert [p["part"] for p in pieces] == [str(n + 1) for n in range(int(pieces[0]["parts"]))]
    assert (empty["value"], empty["reason"]) == (b"", "no_value")
    assert (crowded["reason"], json.loads(crowded["value"])["items"]) == ("too_many_keys", ["r"])


def test_a_header_name_that_is_not_utf8_stops_nothing(app):
    send_with_header_names(app.kafka, app.input, [(b'["p"]', b"\xff"), (b"{", b"\xff")] * 2)
    app.events += [("", ["p"])] * 2
    checked = run("check", "--brokers", app.kafka.address, "--topic", app.input)
    assert "partition 0 offset 1" in checked.stdout + checked.stderr
    app.start(*WINDOW)
    app.settles(30)
    assert [(letter["value"], letter["\ufffd"]) for letter in letters_of(app)] == [(b"{", "v")] * 2


def test_deleted_input_stops_the_worker_until_it_is_told_to_skip(app):
    app.send([("a", ["p"])] * 3)
    worker = app.start(*WINDOW)
    app.settles(30)
    worker.stop()
    app.kafka.produce(app.input, [("a", ["lost"], 1)] * 2)
    (deleting,) = app.kafka.admin.delete_records([TopicPartition(app.input, 1, 5)]).values()
    deleting.result()
    app.send([("a", ["q"])] * 2)

    stopped = app.start(*WINDOW)
    assert stopped.ended() == 1
    assert "offsets 3 to 4" in stopped.log() and "--skip-lost-input" in stopped.log()
    app.start(*WINDOW, "--skip-lost-input")
    app.settles(30)


def test_reset_asks_first_and_spares_a_running_app(app):
    app.send(random_events(8, 100))
    worker = app.start(*WINDOW)
    app.settles(30)
    running = run("reset", *app.flags(), "--yes")
    assert running.returncode == 2 and "stop the app's workers" in running.stderr
    worker.stop()

    declined = run("reset", *app.flags(), stdin="y\n")
    assert declined.returncode == 2 and app.settings.snapshots in declined.stderr
    assert len(stored_snapshots(app)) == 4
    assert run("reset", *app.flags(), stdin=f"{app.settings.app}\n").returncode == 0
    assert not app.kafka.partitions(app.settings.snapshots)

    app.start("--window", 7, "--min-count", 2)
    app.settles(7)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "needs --input"),
        (("--input", "a", "--output", "a"), "different topics"),
        (("--input", "a b", "--output", "c"), "--input: 'a b' must be"),
        (("--input", "missing", "--output", "c"), "no topic missing"),
        (("--input", "stream-miner-routed", "--output", "c"), "own topics"),
    ],
)
def test_bad_topics_are_refused(kafka, options, words):
    result = run("worker", "--brokers", kafka.address, "--port", 0, *options)
    assert result.returncode == 2 and words in result.stderr


def test_an_idle_key_is_dropped_with_its_snapshot(app):
    app.send([("a", ["p"])] * 2)
    worker = app.start(*WINDOW, "--key-ttl", "1s")
    app.until(lambda: len(app.messages()) == 2, "the key's first and last message")
    first, last = app.messages()
    assert (first["total"], last["total"], last["reset"]) == (1, 0, True)
    app.until(lambda: stored_snapshots(app) == {}, "the tombstone")
    app.until(lambda: worker.metrics()["keys_expired_total"] == 1, "the metric")
