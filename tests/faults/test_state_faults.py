"""State comes back from Kafka as it was, whatever has happened to its topics and settings."""

from tests.broker.client import QUICK_COMPACTION
from tests.broker.compaction import abandon_transaction, has_empty_control_batch
from tests.faults import catalogue
from tests.faults.checker import Rules
from tests.faults.launcher import SlowRouting
from tests.faults.trial import Trial

RECORD_BYTES = 8000


def wide_basket(rng):
    """Long names that do not compress, so that windows and steps outgrow a record."""
    common = [f"{rank}-{'x' * 40}" for rank in range(8) if rng.random() < 0.6]
    return [*common, rng.randbytes(30).hex()]


def small_records(kafka):
    limit = {"max.message.bytes": str(RECORD_BYTES)}
    trial = Trial(kafka, draw=wide_basket, output=kafka.topic(1, limit), partitions=1)
    kafka.topic(1, {"cleanup.policy": "compact", **limit}, trial.names.snapshots)
    return trial


def test_restore_from_compacted_snapshots_with_an_empty_control_batch(kafka):
    with Trial(kafka, partitions=1) as trial:
        places = [(trial.names.snapshots, 0), (trial.names.progress, 1)]
        for topic, partition in places:
            kafka.topic(partition + 1, QUICK_COMPACTION, topic)
            abandon_transaction(kafka, topic, partition, b"1:zombie")
        trial.start()
        with trial.flowing():
            trial.wait(
                lambda: all(has_empty_control_batch(kafka, *each) for each in places), "the cleaner"
            )
            catalogue.kill_at_random(trial)
            trial.recover()
        trial.finish()
        # The log no longer starts at the beginning, so the snapshots were needed.
        assert all(record.offset() > 0 for record in kafka.read(trial.names.routed))


def test_a_window_and_a_step_larger_than_a_record_and_a_kill_between_their_parts(kafka):
    with small_records(kafka) as trial:
        trial.start()
        with trial.flowing(keys=2, rate=1000):
            catalogue.kill_in_commit(trial, "mine", "snapshot part delivered")
            catalogue.kill_in_commit(trial, "mine", "first record delivered")
            trial.recover()
        trial.finish()
        assert trial.checker.accounts["shop-0"].most_parts > 1
        assert b"2:shop-0" in {part.key() for part in kafka.read(trial.names.snapshots)}


def test_a_torn_snapshot_is_never_restored(kafka):
    with small_records(kafka) as trial:
        worker = trial.start()
        for _ in range(2):
            trial.feed.send("shop", 500)
            trial.settle()
        trial.terminate(worker)
        parts = [part for part in kafka.read(trial.names.snapshots) if part.key() == b"2:shop"]
        producer = kafka.producer()

        def write(part):
            producer.produce(
                trial.names.snapshots, part.value(), part.key(), headers=part.headers()
            )
            assert producer.flush(60) == 0

        assert parts[0].value() != parts[-1].value()
        write(parts[0])
        trial.feed.send("shop", 50)
        messages = trial.checker.messages
        with trial.start_doomed() as refusing:
            assert refusing.wait() == 1
        assert "snapshot" in refusing.error
        assert trial.checker.messages == messages
        write(parts[-1])
        trial.start()
        trial.finish()


def test_other_settings_are_refused_until_the_revision_is_raised(kafka):
    with Trial(kafka) as trial:
        old = trial.start()
        with trial.flowing():
            old.wait_until_ready()
            trial.recover()
            with trial.start_doomed(window=130) as refusing:
                assert refusing.wait() == 2
            assert all(word in refusing.log for word in ("--window", "200", "130", "--revision"))
            trial.revise(Rules(window=130, min_count=9))
            catalogue.scale_to(trial, 2)
            trial.recover()
            catalogue.kill_in_commit(trial, "mine", "all delivered")
        trial.finish()
        assert {account.resets for account in trial.checker.accounts.values()} == {2}


def test_a_slide_keeps_its_remainder_across_restarts(kafka):
    with Trial(kafka, Rules(slide=70)) as trial:
        trial.start()
        keys = ["shop-0", "shop-1"]
        for restart in (catalogue.terminate, catalogue.kill_at_random):
            for key in keys:
                trial.feed.send(key, 333)
            trial.await_keys(keys)
            restart(trial)
        with trial.flowing(keys=2):
            catalogue.kill_in_commit(trial, "mine", "committed")
        trial.finish()


def test_a_dropped_key_stays_dropped_and_starts_afresh(kafka):
    restating = {"restate_interval": "1s", "restate_unchanged": "1s"}
    with Trial(kafka, partitions=1, key_ttl="3s", snapshot_interval=None, **restating) as trial:
        trial.checker.may_drop = True
        trial.start().wait_until_ready()
        accounts = trial.checker.accounts
        # This key gets too little for a snapshot, so the log keeps the dropped key's events.
        with trial.flowing(keys=1, rate=20):
            trial.feed.send("gone", 500)
            trial.wait(lambda: accounts["gone"].drops, "the key to be dropped")
            catalogue.kill_at_random(trial)
            trial.workers[0].wait_until_ready()
            resets = accounts["shop-0"].resets
            trial.wait(lambda: accounts["shop-0"].resets > resets + 1, "tables to be restated")
            assert (accounts["gone"].steps, accounts["gone"].drops) == (0, 1)
            assert trial.workers[0].metric("keys") == 1
            trial.feed.send("gone", 60)
            trial.await_keys(["gone"])
        assert accounts["gone"].size == 60


def test_a_key_whose_events_wait_at_another_worker_is_not_dropped(kafka):
    with Trial(kafka, key_ttl="3s") as trial:
        accounts, sent = trial.checker.accounts, trial.feed.sent
        catalogue.scale_to(trial, 2)
        with trial.flowing(keys=12, rate=300):
            trial.wait(lambda: len(accounts) == 12, "every key")
            catalogue.carry_out(trial, trial.workers[0], SlowRouting(8))
            trial.pause(8)  # the ledger fails at any drop
            trial.recover()
        trial.checker.may_drop = True
        trial.settle()
        trial.wait(lambda: all(accounts[key].drops for key in sent), "every key to be dropped")
        assert [accounts[key].forgotten for key in sent] == list(map(len, sent.values()))
