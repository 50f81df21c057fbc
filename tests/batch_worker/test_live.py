"""Batch workers as processes in a group, beside a real worker and its stream."""

from contextlib import closing

import pytest

from tests.batch_worker.apps import read_results, table_in
from tests.broker.client import wait_for
from tests.broker.cluster import LONE_VERSION, Cluster, free_ports
from tests.support import PROGRAM, run
from tests.worker.support import App, Worker, expected_tables, random_events

WINDOW = ["--window", 50, "--min-count", 2, "--snapshot-interval", "200ms"]


@pytest.fixture
def app(kafka, tmp_path):
    with closing(App(kafka, tmp_path)) as app:
        yield app


def start_batch(app, folder, *options):
    (port,) = free_ports(1)
    command = [*PROGRAM, "batch", *app.flags(), "--interval", "200ms", "--port", str(port)]
    batch = Worker([*command, *options], folder / f"batch-{port}.log", port)
    app.workers.append(batch)
    return batch


def results_settle(app):
    def tables():
        results = read_results(app.kafka, app.settings.app).values()
        assert all(result["audit"]["passed"] for result in results)
        return {result["key"]: table_in(result) for result in results}

    expected = expected_tables(app.events, 50)
    app.until(lambda: tables() == expected, "the tables of brute force")


def last_assignment(batch):
    return batch.log().rpartition("assigned partitions: ")[2].partition("\n")[0]


def test_two_share_the_partitions_and_one_takes_over_while_the_stream_runs(app, tmp_path):
    first = start_batch(app, tmp_path)
    app.until(lambda: "waiting for a worker" in first.log(), "it to wait for the snapshots topic")
    app.start(*WINDOW)
    app.send(random_events(1, 400))
    results_settle(app)

    second = start_batch(app, tmp_path)
    wait_for(lambda: {*map(last_assignment, (first, second))} == {"[0]", "[1]"}, "a rebalance")
    for seed in range(2, 6):
        app.send(random_events(seed, 100))
    results_settle(app)
    for batch in (first, second):
        assert batch.get("/readyz") == "ok\n"
        assert batch.metrics()["audits_total"] > 0 == batch.metrics()["audit_mismatches_total"]

    # A cron job fences both, and they must recover from that as well.
    assert run("batch", "--once", *app.flags()).returncode == 0
    first.stop()
    app.send(random_events(6, 400))
    results_settle(app)
    assert last_assignment(second) == "[0, 1]"
    assert second.metrics()["batch_failures_total"] > 0


def test_a_key_that_the_worker_drops_loses_its_result(app, tmp_path):
    worker = app.start(*WINDOW)
    app.send(random_events(1, 200))
    batch = start_batch(app, tmp_path)
    results_settle(app)
    worker.stop()
    app.start(*WINDOW, "--key-ttl", "1s")
    app.until(lambda: batch.metrics()['batch_results_total{outcome="dropped"}'] == 4, "tombstones")
    assert read_results(app.kafka, app.settings.app) == {}


def test_it_waits_out_a_broker_outage(tmp_path):
    with Cluster(1, LONE_VERSION) as cluster, closing(App(cluster, tmp_path)) as app:
        app.start(*WINDOW)
        app.send(random_events(1, 200))
        batch = start_batch(app, tmp_path)
        results_settle(app)
        cluster.nodes[0].kill()
        app.until(lambda: "does not answer" in batch.log(), "it to miss the broker")
        cluster.nodes[0].start()
        cluster.wait_until_ready()
        app.send(random_events(2, 200))
        results_settle(app)
