"""An app runs under the topic policies of managed brokers, and within their smallest unit."""

import json
import time
from collections import Counter

import pytest
from confluent_kafka.admin import ConfigResource

from stream_miner.errors import InputError
from stream_miner.kafka import topics
from stream_miner.worker.deployment import partitions_for
from tests.batch_worker.apps import table_in
from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.broker.managed import managed_cluster
from tests.broker.proxy import ADD_PARTITIONS, END_TRANSACTION, PRODUCE
from tests.kafka.test_topics import call
from tests.support import PROGRAM, run
from tests.worker.support import App, Worker, expected_tables, random_events


@pytest.fixture(scope="module")
def managed():
    with managed_cluster() as cluster:
        yield cluster


def own_config(kafka, name):
    """What was set on a topic itself, or None if the broker that answers does not know it yet."""
    (reply,) = kafka.admin.describe_configs([ConfigResource("topic", name)]).values()
    if not reply.exception():
        return {key: entry.value for key, entry in reply.result().items() if entry.source == 1}


@pytest.mark.parametrize(
    ("vendor", "kind", "kept"),
    [
        ("apache", topics.STATE, ["segment.bytes", "segment.ms"]),
        ("confluent", topics.LOG, ["segment.bytes"]),
        ("confluent", topics.STATE, []),
        ("serverless", topics.LOG, []),
        ("serverless", topics.STATE, []),
    ],
)
def test_only_the_preferences_that_are_refused_are_given_up(managed, vendor, kind, kept):
    name = managed.name(vendor)
    call(managed, topics.ensure, name, kind, 1)
    expected = {**kind.required, **{setting: kind.preferred[setting] for setting in kept}}
    assert wait_for(lambda: own_config(managed, name), name) == expected


@pytest.mark.parametrize(
    ("vendor", "replicas", "message"),
    [
        ("hubs", None, "retention.ms is out of bounds.* must have .*retention.ms=-1.*Event Hubs"),
        ("confluent", 2, "--replication-factor 2: .*replication factor must be 3"),
    ],
)
def test_a_requirement_that_is_refused_is_named(managed, vendor, replicas, message):
    name = managed.name(vendor)
    with pytest.raises(InputError, match=message):
        call(managed, topics.ensure, name, topics.LOG, 1, replicas)
    assert not managed.partitions(name)


def test_partitions_follow_the_input_within_bounds():
    assert list(map(partitions_for, [1, 6, 9, 24, 500])) == [4, 4, 5, 12, 16]


def test_a_default_app_fits_the_smallest_unit_of_confluent_cloud(managed, tmp_path):
    name, proxy = managed.name("confluent"), managed.proxy
    common = ["--brokers", proxy.address, "--app", name]
    events = random_events(1, 2000, keys=[f"store-{number}" for number in range(40)])
    lines = "".join(json.dumps({"key": key, "items": items}) + "\n" for key, items in events)
    (tmp_path / "events.jsonl").write_text(lines)

    with App(managed, tmp_path) as app:
        app.input, app.output, app.events = f"{name}-orders", f"{name}-itemsets", events[:]
        loading = [tmp_path / "events.jsonl", "--key", "key", "--topic-partitions", 6]
        loaded = run("produce", *loading, "--topic", app.input, *common)
        assert loaded.returncode == 0, loaded.stderr

        proxy.count_afresh()
        options = ["--input", app.input, "--output", app.output, "--window", 30, "--min-count", 2]
        (port,) = free_ports(1)
        command = [*PROGRAM, "worker", *common, *map(str, options), "--port", str(port)]
        app.workers.append(worker := Worker(command, tmp_path / "log", port))
        app.settles(30)
        assert proxy.most_opened_in_a_second() <= 5

        # Events trickle in. Requests are counted against commits, which the clock paces.
        homes = {each.key().decode(): each.partition() for each in managed.read(app.input)}
        sent, first = random_events(2, 2000, keys=sorted(homes)), len(proxy.requests)
        producer = managed.producer()
        for number, (key, items) in enumerate(sent):
            producer.produce(app.input, json.dumps(items), key, homes[key])
            if number % 10 == 0:
                time.sleep(0.02)
        assert producer.flush(60) == 0
        app.events += sent
        app.settles(30)
        requests = Counter(proxy.requests[first:])
        assert requests[ADD_PARTITIONS] + requests[PRODUCE] <= 4.5 * requests[END_TRANSACTION]
        assert proxy.most_connections <= 20
        worker.stop()

    audited = run("batch", "--once", *common)
    assert audited.returncode == 0, audited.stderr
    results = {each["key"]: table_in(each) for each in managed.read_json(f"{name}-results")}
    assert results == expected_tables(app.events, 30)
    made = managed.admin.list_topics().topics
    assert sum(len(made[each].partitions) for each in made if each.startswith(name)) == 28
