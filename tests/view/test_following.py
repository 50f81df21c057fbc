"""The follower, `view` and `tail`, on real Kafka."""

import asyncio
import csv
import json
import signal
import time
from contextlib import aclosing

import pytest
from confluent_kafka import TopicPartition

from stream_miner.view import Follower
from stream_miner.view.client import reader
from tests import naive
from tests.broker.client import wait_for
from tests.broker.cluster import Cluster
from tests.support import run
from tests.view.programs import address_of, on_terminal, started
from tests.view.served import get
from tests.view.streams import encoded, message, random_baskets, split, steps

FIRST, SECOND, THIRD = map(naive.table_of, ["p:3 pq:2", "p:4 pq:2 r:2", "p:5 r:3"])


def contents(tables):
    return {key: dict(iter(table)) for key, table in tables.items()}


def follow(follower, *actions):
    """Take each action in turn, and after it read until the tables are the ones given with it."""

    async def drive():
        async with asyncio.timeout(90), aclosing(follower.follow()) as turns:
            while not follower.reader.caught_up:
                await anext(turns)
            for action, expected in actions:
                action()
                while contents(follower.tables) != expected:
                    await anext(turns)

    asyncio.run(drive())


def test_it_reads_committed_from_every_partition_and_passes_over_foreign_records(kafka):
    topic, expected = kafka.topic(3), {}
    producer = kafka.producer(transactional_id=kafka.name())
    producer.begin_transaction()
    for seed in range(6):
        for _, table, step in steps(random_baskets(seed, 60), 25, 10, 2, key=f"k{seed}"):
            expected[step["key"]] = table
            for part in split(step, 2):
                producer.produce(topic, encoded(part), step["key"])
    producer.commit_transaction()
    producer.begin_transaction()
    producer.produce(topic, encoded(message(FIRST, key="k0")), "k0")
    producer.flush()
    producer.abort_transaction()
    kafka.produce(topic, [("k1", b"\xff"), ("k2", None)])
    follower = Follower(kafka.settings(), topic)
    assert contents(asyncio.run(follower.catch_up())) == expected
    assert (follower.reader.bad_messages, follower.reader.lag) == (2, 0)


def test_from_the_end_it_holds_a_subset_and_finds_new_partitions(kafka, monkeypatch):
    monkeypatch.setattr(reader, "CHECK_SECONDS", 0.2)
    topic = kafka.topic()
    kafka.produce(topic, [("k", message(FIRST))])
    subset = naive.table_of("p:4 r:2")

    def widen():
        kafka.add_partitions(topic, 2)
        kafka.produce(topic, [("new", message(FIRST, key="new"), 1)])

    follower = Follower(kafka.settings(), topic, start="end")
    follow(
        follower,
        (lambda: kafka.produce(topic, [("k", message(SECOND, FIRST))]), {"k": subset}),
        (widen, {"k": subset, "new": FIRST}),
    )
    assert [table.complete for table in follower.tables.values()] == [False, True]


def test_from_a_span_ago(kafka):
    topic, producer = kafka.topic(2), kafka.producer()
    for key, hours in (("old", 3), ("recent", 1)):
        millis = int((time.time() - 3600 * hours) * 1000)
        producer.produce(topic, encoded(message(FIRST, key=key)), key, 0, timestamp=millis)
    producer.flush()
    assert list(asyncio.run(Follower(kafka.settings(), topic, start="2h").catch_up())) == ["recent"]


def test_records_lost_to_retention_leave_no_stale_count(kafka):
    topic = kafka.topic()
    kafka.produce(topic, [("k", message(FIRST))])
    before, after = naive.table_of("p:9 pq:7"), naive.table_of("p:10 pq:7")

    def lose():
        # The reader's loop is blocked meanwhile, so it gets the first of these at most.
        for step in (message(FIRST, FIRST), message(before, FIRST), message(after, before)):
            kafka.produce(topic, [("k", step)])
            time.sleep(0.6)
        for deleted in kafka.admin.delete_records([TopicPartition(topic, 0, 3)]).values():
            deleted.result()

    follower = Follower(kafka.settings(), topic)
    follow(follower, (lose, {"k": {("p",): 10}}))
    assert not follower.tables["k"].complete


def test_it_goes_on_where_it_was_after_the_broker_restarts(monkeypatch):
    monkeypatch.setattr(reader, "CHECK_SECONDS", 0.2)

    async def drive(cluster, topic):
        follower = Follower(cluster.settings(), topic)
        async with asyncio.timeout(300), aclosing(follower.follow()) as turns:
            while not follower.tables:
                await anext(turns)
            cluster.nodes[0].kill()
            while not follower.reader.trouble:
                await anext(turns)
            cluster.nodes[0].start()
            cluster.wait_until_ready()
            cluster.produce(topic, [("k", message(SECOND, FIRST))])
            while contents(follower.tables) != {"k": SECOND} or follower.reader.trouble:
                await anext(turns)
        return follower.messages

    with Cluster() as cluster:
        topic = cluster.topic()
        cluster.produce(topic, [("k", message(FIRST))])
        assert asyncio.run(drive(cluster, topic)) == 2


def delete_topic(kafka, topic):
    kafka.admin.delete_topics([topic])[topic].result()
    wait_for(lambda: not kafka.partitions(topic), "the topic to go")


def test_a_topic_that_is_made_again_unnoticed_is_read_from_its_start(kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, [("old", message(FIRST, key="old"), 0)])

    def replace():  # the reader's loop is blocked meanwhile, and the new topic passes its offset
        delete_topic(kafka, topic)
        kafka.topic(1, name=topic)
        kafka.produce(topic, [("k", message(FIRST)), ("k", message(SECOND, FIRST))])

    follow(Follower(kafka.settings(), topic), (replace, {"k": SECOND}))


def test_view_and_tail_wait_calmly_for_their_topic_whenever_it_is_missing(kafka):
    topic = kafka.name()
    with started("view", "--brokers", kafka.address, "--output", topic, "--port", 0) as view:
        address = address_of(view)
        wait_for(lambda: "there is no topic" in get(address, "/readyz")[1], "a reason")
        assert get(address, "/healthz")[0] == 200
        kafka.topic(2, name=topic)
        kafka.produce(topic, [("k", message(FIRST)), ("k", b"?"), ("k", message(SECOND, FIRST))])
        wait_for(lambda: "view_messages_total 2.0" in get(address, "/metrics")[1], "messages")
        assert "view_bad_messages_total 1.0" in get(address, "/metrics")[1]
        assert get(address, "/readyz")[0] == 200
        assert get(address, "/api/count", key="k", item="q")[1]["count"] == 2

        with started(
            "tail", "--brokers", kafka.address, "--output", topic, "--start", "1h"
        ) as tail:
            assert [json.loads(tail.stdout.readline())["key"] for _ in range(2)] == ["k", "k"]
            delete_topic(kafka, topic)
            wait_for(lambda: "missing_topics 1.0" in get(address, "/metrics")[1], "the gauge")
            assert "there is no topic" in get(address, "/readyz")[1]
            status, answer = get(address, "/api/count", key="k", item="q")
            assert (status, "there is no topic" in answer["error"]) == (404, True)

            kafka.topic(3, name=topic)
            kafka.produce(topic, [("new", message(THIRD, key="new"), 2)])
            assert json.loads(tail.stdout.readline())["key"] == "new"
            wait_for(lambda: get(address, "/readyz")[0] == 200, "readiness")
            wait_for(lambda: get(address, "/api/count", key="new", item="r")[0] == 200, "the table")
            assert "missing_topics 0.0" in get(address, "/metrics")[1]
            for process in (view, tail):
                process.terminate()
                logged = process.stderr.read()
                assert process.wait(30) == 0
                assert "was deleted" in logged
                assert logged.count("\n") < 20


@pytest.fixture
def tail(kafka):
    """A topic with three messages, and the arguments that read it."""
    topic = kafka.topic()
    sent = [message(FIRST), message(THIRD, key="other"), message(SECOND, FIRST, seq=2)]
    kafka.produce(topic, [(each["key"], each) for each in sent])
    return topic, ("tail", "--brokers", kafka.address, "--output", topic)


def test_tail_prints_changes(kafka, tail):
    topic, command = tail
    printed = run(*command, "--once").stdout.splitlines()
    assert list(map(json.loads, printed)) == kafka.read_json(topic)
    rows = run(*command, "--once", "--only-key", "k", "--format", "csv").stdout.splitlines()
    assert [row[2] for row in csv.reader(rows[1:])] == ["reset", *["added"] * 3, "updated"]
    assert rows[-1] == 'k,2,updated,4,3,"[""p""]"'


def test_tail_prints_a_table_once_in_a_pipe(tail):
    rows = list(map(json.loads, run(*tail[1], "--table", "k").stdout.splitlines()))
    assert {tuple(row["items"]): row["count"] for row in rows} == SECOND
    assert rows[0] == {"items": ["p"], "count": 4, "support": 0.04}


def test_tail_redraws_a_table_on_a_terminal_and_keeps_names_as_text(kafka, tail):
    topic, command = tail
    with on_terminal(*command, "--table", "k") as (process, read_until):
        read_until("p, q")
        kafka.produce(topic, [("k", message({("[red]\x1b[9m",): 7}, SECOND, seq=3))])
        assert "\x1b[9m" not in read_until("[red]\\x1b[9m")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_tail_names_a_missing_topic_or_key(kafka, tail):
    absent = kafka.name()
    for arguments, cause in ((["--output", absent], absent), (["--table", "nobody"], "nobody")):
        result = run(*tail[1], *arguments)
        assert (result.returncode, cause in result.stderr) == (2, True)
    assert kafka.partitions(absent) == 0
