"""Whatever producers do, each good event counts once and each bad one is kept once."""

import random
import signal

from tests.faults import catalogue
from tests.faults.checker import Rules
from tests.faults.feed import CODECS, shop_basket
from tests.faults.launcher import Trap
from tests.faults.trial import Trial


def test_aborted_input_bad_events_and_every_codec(kafka):
    with Trial(kafka) as trial:
        trial.start().wait_until_ready()
        with trial.flowing(keys=2 * len(CODECS)):
            trial.recover()
            catalogue.abort_input(trial)
            catalogue.send_bad_events(trial)
            catalogue.kill_in_commit(trial, "route", "all delivered")
            catalogue.send_bad_events(trial)
        trial.finish()
        assert trial.feed.bad.total() == 2 * len(catalogue.BAD_EVENTS)


def test_a_backlog_that_decompresses_to_many_transactions_and_kills_between_them(kafka):
    def padded(rng):
        return [item * 300 for item in shop_basket(rng)]

    with Trial(kafka, draw=padded) as trial:
        for codec in CODECS:
            trial.feed.send(codec, 20_000, partition=0)
        trial.feed.flush()
        for _ in range(2):
            with trial.start_doomed(Trap("route", "committed")) as worker:
                assert worker.wait() == -signal.SIGKILL
        worker = trial.start()
        trial.settle()
        assert 0 < worker.metric("events_total") < 100_000
        assert worker.metric("commit_seconds_count", stage="route") > 5
        trial.finish()


def test_one_key_spread_over_partitions_and_over_partitions_added_later(kafka):
    with Trial(kafka, Rules(window=10_000)) as trial:
        trial.checker.unordered.add("spread")
        catalogue.scale_to(trial, 2)
        for partitions in (3, 5):
            if partitions > trial.feed.partitions:
                trial.feed.add_partitions(partitions)
            for partition in list(range(partitions)) * 3:
                trial.feed.send("spread", 100, partition)
            trial.feed.flush()
            # The window holds them all, so the last step has one right table in any order.
            trial.await_keys(["spread"])
        trial.finish()


def test_time_windows_over_all_partitions_with_wrong_clocks_wide_baskets_and_outages(kafka):
    with Trial(kafka, Rules(window="5000ms"), sample=3, key_ttl="1d") as trial:
        catalogue.scale_to(trial, 2)
        with trial.flowing(rate=4000):
            trial.recover()
            catalogue.send_tombstones(trial)
            catalogue.send_wide_baskets(trial)
            catalogue.abort_input(trial)
            catalogue.pile_up(trial)
            catalogue.kill_in_commit(trial, "mine", "committed")
            catalogue.kill_in_commit(trial, "route", "all delivered")
            catalogue.revise_settings(trial)
            trial.wait(lambda: len(trial.feed.oddities) == 4, "every kind of wrong time")
            trial.recover()
        trial.finish()


def test_a_topic_of_nothing_but_bad_events_stops_the_worker_and_is_not_drained(kafka):
    with Trial(kafka, items="line_items[].sku", max_bad_events=100) as trial:
        trial.feed.send("shop", 5000)
        trial.feed.flush()
        for _ in range(2):
            with trial.start_doomed() as worker:
                assert worker.wait() == 2
            assert "line_items" in worker.error
            assert "Traceback" not in worker.log
        assert kafka.read(trial.names.dead_letters) == []
        trial.start(items=None)
        trial.finish()


def test_a_dense_key_at_the_limit_does_not_hold_up_quiet_keys(kafka):
    rng, backlog = random.Random(1), 100_000
    dense = [[f"item-{n}" for n in range(12) if rng.random() < 0.8] for _ in range(1000)]
    rules = Rules(window=200, max_itemsets=1000, slide=10)
    with Trial(kafka, rules, sample=50, partitions=1, output=kafka.topic(1)) as trial:
        trial.start().wait_until_ready()
        trial.feed.send_baskets("dense", rng.choices(dense, k=backlog), partition=0)
        trial.feed.flush()
        for key in ("quiet-0", "quiet-1"):
            trial.feed.send(key, 100, partition=0)
        trial.settle(["quiet-0", "quiet-1"])
        # They came in behind the whole backlog, on the same partitions, and overtook most of it.
        # The output has one partition, so this compares places in its log and no clocks.
        account = trial.checker.accounts["dense"]
        assert account.limited and account.seq < backlog / 2
