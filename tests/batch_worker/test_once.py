"""`stream-miner batch --once` on real Kafka, over snapshots that the tests write."""

import asyncio
from dataclasses import replace

import pytest

from batch.worker.publishing import Publisher
from batch.worker.running import run_once
from stream_miner.events import parts, snapshots
from stream_miner.kafka.clients import Unreachable
from stream_miner.settings.batch_worker import ResultSettings, RoundSettings
from tests import naive
from tests.batch_worker.apps import (
    App,
    naive_rules,
    random_baskets,
    rules_in,
    snapshot_of,
    table_in,
)
from tests.support import run


@pytest.fixture
def app(kafka):
    return App(kafka)


def once(app, all_keys=False, **settings):
    kafka, pace = app.kafka.settings(app=app.name), RoundSettings(all_keys=all_keys)
    return asyncio.run(run_once(kafka, ResultSettings(**settings), pace))


def test_only_what_changed_is_mined_again_and_a_dropped_key_is_tombstoned(app):
    app.store(snapshot_of("", random_baskets(1)))
    app.store(snapshot_of("changes", random_baskets(2)))
    app.store(snapshot_of("goes", random_baskets(3)), 1)
    assert once(app) == []
    first = app.records()
    assert sorted(first) == ["1:key=", "1:key=changes", "1:key=goes"]

    app.store(snapshot_of("changes", random_baskets(4)))
    app.send(parts.tombstones("goes", 1), 1)
    once(app)
    assert sorted(app.records()) == sorted([*first, "1:key=changes", "1:key=goes"])
    results = app.results()
    assert results.keys() == {"key=", "key=changes"}
    assert table_in(results["key=changes"]) == naive.closed(random_baskets(4), 5)
    assert rules_in(results["key=changes"]) == naive_rules(random_baskets(4), 5)

    once(app, min_count=9)
    assert table_in(app.results()["key="]) == naive.closed(random_baskets(1), 9)


def test_a_corrupted_table_fails_every_run_until_a_higher_revision_passes(app):
    right = snapshot_of("store\x1b-7", random_baskets(1))
    app.store(replace(right, state=replace(right.state, digest=right.state.digest ^ 1)))
    app.store(snapshot_of("sound", random_baskets(2)), 1)
    finished = run("batch", "--once", *app.flags)
    assert finished.returncode == 1
    assert (
        r"fails the audit for 'store\x1b-7':" in finished.stderr and "\x1b" not in finished.stderr
    )
    passed = {result["key"]: result["audit"]["passed"] for result in app.results().values()}
    assert passed == {"store\x1b-7": False, "sound": True}
    assert once(app) == ["store\x1b-7"]

    evidence = app.results()["key=store\x1b-7"]["audit"]["mismatch"]
    assert evidence["mined_digest"] == f"{right.state.digest:016x}" != evidence["published_digest"]

    # Neither a right snapshot nor other options make the evidence go away.
    app.store(snapshot_of("store\x1b-7", random_baskets(1, 70)))
    assert once(app) == once(app, min_count=9) == ["store\x1b-7"]
    audit = app.results()["key=store\x1b-7"]["audit"]
    assert audit["published"] == audit["mined"] and audit["mismatch"] == evidence

    app.store(replace(right, revision=1))
    assert run("batch", "--once", *app.flags).returncode == 0


def test_a_mismatch_that_the_worker_found_before_a_restatement_is_reported(app):
    failed = snapshots.FailedAudit(30, 7, 0xBAD, 8, 0xFEED)
    app.store(replace(snapshot_of("k", random_baskets(1)), failed_audit=failed, revision=3))
    finished = run("batch", "--once", *app.flags)
    assert finished.returncode == 1 and "key 'k' fails the audit" in finished.stderr
    audit = app.results()["key=k"]["audit"]
    assert not audit["passed"] and audit["mismatch"] == {
        "revision": 3,
        "seq": 30,
        "published_total": 7,
        "published_digest": "0000000000000bad",
        "mined_total": 8,
        "mined_digest": "000000000000feed",
    }


def test_a_key_that_is_dropped_has_its_mismatch_reported_a_last_time(app):
    right = snapshot_of("k", random_baskets(1))
    app.store(replace(right, state=replace(right.state, total=0)))
    assert once(app) == ["k"]
    app.send(parts.tombstones("k", 1))
    assert once(app) == ["k"] and app.results() == {}
    assert once(app) == []


def test_the_mismatch_of_a_dropped_key_outlasts_a_retry(app, monkeypatch):
    right, commit = snapshot_of("k", random_baskets(1)), Publisher.commit
    app.store(replace(right, state=replace(right.state, total=0)))
    assert once(app) == ["k"]
    app.send(parts.tombstones("k", 1))

    async def commit_and_lose_the_reply(*arguments):
        await commit(*arguments)
        raise Unreachable("no reply")

    monkeypatch.setattr(Publisher, "commit", commit_and_lose_the_reply)
    assert once(app) == ["k"] and app.results() == {}


def test_a_torn_snapshot_raises_no_alarm_and_keeps_the_last_result(app):
    old, new = (snapshot_of("k", random_baskets(1, count)) for count in (60, 70))
    app.send(app.writes(old, max_bytes=200))
    once(app)
    before = app.results()
    writes = app.writes(new, max_bytes=200)
    assert len(writes) > 2
    app.send(writes[:2])
    assert once(app) == [] and app.results() == before
    app.send(writes[2:])
    assert once(app) == [] and app.results()["key=k"]["seq"] == 70


def test_aborted_and_open_transactions_are_neither_read_nor_waited_for(app):
    right = snapshot_of("k", random_baskets(1))
    wrong = replace(right, state=replace(right.state, total=0))
    app.store(right)
    producer = app.kafka.producer(transactional_id=app.name, transaction_timeout_ms=800_000)
    producer.begin_transaction()
    app.send(app.writes(wrong), producer=producer)
    producer.abort_transaction(60)
    producer.begin_transaction()
    app.send(app.writes(wrong), producer=producer)
    assert once(app) == [] and app.results()["key=k"]["audit"]["passed"]
    producer.abort_transaction(60)


def test_a_large_result_is_split_to_the_topic_s_limit_and_shrinks_cleanly(app):
    config = {"cleanup.policy": "compact", "max.message.bytes": "5000"}
    app.kafka.topic(2, config, f"{app.name}-results")
    baskets = random_baskets(1, 300, "abcdefghijkl")
    app.store(snapshot_of("k", baskets, min_count=1))
    once(app)
    assert len(app.records()) > 10
    assert table_in(app.results()["key=k"]) == naive.closed(baskets, 1)
    once(app, min_count=50)
    assert table_in(app.results()["key=k"]) == naive.closed(baskets, 50)


def test_all_keys_are_mined_as_one_beside_a_key_named_all(app):
    first, second = random_baskets(1, 400), random_baskets(2, 400, "efghij")
    app.store(snapshot_of("all", first, step=400))
    app.store(snapshot_of("other", second, step=400), 1)
    once(app, all_keys=True)
    results = app.results()
    assert (results["all"]["key"], results["key=all"]["key"]) == (None, "all")
    assert table_in(results["all"]) == naive.closed(first + second, 8)
    assert rules_in(results["all"]) == naive_rules(first + second, 8)

    app.send(parts.tombstones("other", 1), 1)
    once(app, all_keys=True)
    assert table_in(app.results()["all"]) == naive.closed(first, 5)


def test_a_dense_key_goes_last_and_holds_no_other_back(app):
    dense = random_baskets(1, 100) + [[str(item) for item in range(500)]] * 5
    app.store(snapshot_of("a dense key", dense))
    for key in range(3):
        app.store(snapshot_of(str(key), random_baskets(key)))
    assert once(app) == []
    assert app.records()[-1] == "1:key=a dense key"
    limited = {result["key"]: result["rules_limited"] for result in app.results().values()}
    assert limited == {"0": False, "1": False, "2": False, "a dense key": True}


def test_a_wrong_app_is_named_and_creates_nothing(kafka):
    app = kafka.name()
    finished = run("batch", "--once", "--brokers", kafka.address, "--app", app)
    assert finished.returncode == 2 and f"no topic {app}-snapshots" in finished.stderr
    assert not kafka.partitions(f"{app}-results")
