"""A worker goes on from the records that the first release stored in Kafka.

first_release.jsonl holds what that release's worker had written to its app's topics when it was
killed. It ran with SETTINGS, and had taken the first two of ROUNDS. The second is only in its log.
"""

import base64
import json
import signal
import zlib
from itertools import groupby
from pathlib import Path

import pytest

from stream_miner.kafka import topics
from tests import naive
from tests.batch_worker.apps import read_results
from tests.broker.client import wait_for
from tests.faults.workers import Worker
from tests.support import run

SETTINGS = {"partitions": 2, "window": 25, "min_count": 2}
STORED_NAMES = {"input": b"upgrade-input", "output": b"upgrade-output"}
PARTITION_OF = {"north": 0, "süd": 1, "wide": 1}  # in the input


def shop_events(numbers):
    return [
        (key, [item for bit, item in enumerate("abcdé") if (n * n + shift) % 31 >> bit & 1])
        for n in numbers
        for shift, key in enumerate(["north", "süd"])
    ]


def wide_events(lacking):
    """All ten give a table of 2 MB."""
    shared = [f"{n:0>200}" for n in range(10)]
    return [("wide", shared + [str(n) for n in range(10) if n != each]) for each in lacking]


ROUNDS = [
    shop_events(range(30)) + wide_events(range(8)),
    shop_events(range(30, 41)) + wide_events(range(8, 10)),
    shop_events(range(41, 50)) + wide_events([0]),
]


def send(kafka, topic, events):
    kafka.produce(topic, [(key, basket, PARTITION_OF[key]) for key, basket in events])


def write_stored_records(kafka, settings):
    """Each run of offsets is a transaction, whose marker takes the offset after it as it did."""
    lines = Path(__file__).with_name("first_release.jsonl").read_text().splitlines()
    producer = kafka.producer(transactional_id=kafka.name())
    for name, kind, partitions in (
        ("routed", topics.LOG, 2),
        ("snapshots", topics.STATE, 2),
        ("progress", topics.STATE, 3),
    ):
        kafka.topic(partitions, dict(kind.required), f"{settings['app']}-{name}")

    def run_of(numbered):
        place, record = numbered
        return record["topic"], record["partition"], record["offset"] - place

    for (topic, partition, _), records in groupby(enumerate(map(json.loads, lines)), run_of):
        producer.begin_transaction()
        for _, record in records:
            value, headers = base64.b64decode(record["value"]), record["headers"]
            if record["key"] == "1:terms":  # it names two topics, which are new in each test
                for name, stored in STORED_NAMES.items():
                    value = value.replace(stored, settings[name].encode())
                headers["checksum"] = f"{zlib.crc32(value):08x}"
            where = f"{settings['app']}-{topic}"
            producer.produce(where, value, record["key"], partition, headers=headers)
        producer.commit_transaction(120)


def baskets_of(key, rounds):
    return [basket for events in rounds for owner, basket in events if owner == key]


@pytest.mark.parametrize("megabytes", [50, 1], ids=["same settings", "smaller tables"])
def test_a_worker_goes_on_from_what_the_first_release_stored(kafka, tmp_path, megabytes):
    app = {"brokers": kafka.address, "app": kafka.name("app")}
    settings = {**app, **SETTINGS, "input": kafka.topic(2), "output": kafka.topic(2)}
    if megabytes == 1:
        settings |= {"max_table_size": 1, "revision": 1}
    write_stored_records(kafka, settings)
    for events in ROUNDS:
        send(kafka, settings["input"], events)

    ends = {key: len(baskets_of(key, ROUNDS)) for key in PARTITION_OF}
    with Worker(tmp_path, settings) as worker:

        def all_published():
            assert worker.exit_code is None, worker.log
            return {m["key"]: m["seq"] for m in kafka.read_json(settings["output"])} == ends

        wait_for(all_published, "the last step of every key", seconds=300, pause=0.5)
        worker.signal(signal.SIGTERM)
        assert worker.wait() == 0 and "ERROR" not in worker.log, worker.log

    messages = kafka.read_json(settings["output"])
    for key in ends:
        own, table = [message for message in messages if message["key"] == key], {}
        assert (own[0]["reset"], own[0]["seq"]) == (True, len(baskets_of(key, ROUNDS[:2])))
        for message in own:
            naive.fold(table, message)
            if message["part"] == message["parts"]:
                window = baskets_of(key, ROUNDS)[: message["seq"]][-25:]
                expected = naive.window_table(window, 2, 0, max_table_size=megabytes)
                assert (table, message["min_count"], message["limited"]) == expected
        assert own[-1]["limited"] == (key == "wide" and megabytes == 1)

    audit = run("batch", "--once", "--max-rules=0", *(f"--{n}={v}" for n, v in app.items()))
    assert audit.returncode == 0, audit.stderr
    results = read_results(kafka, app["app"]).values()
    assert {each["key"]: each["seq"] for each in results if each["audit"]["passed"]} == ends
