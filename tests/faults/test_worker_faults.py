"""Workers are killed, frozen, added and removed, and no change is lost, repeated or wrong."""

import signal

import pytest

from tests.faults import catalogue
from tests.faults.checker import Violation
from tests.faults.launcher import NoTransactions, Trap
from tests.faults.trial import SESSION_SECONDS, Trial


def test_kill_at_each_step_of_a_commit_and_of_a_restore(kafka):
    with Trial(kafka) as trial:
        trial.start()
        with trial.flowing():
            for kill in catalogue.KILLS.values():
                kill(trial)
        trial.finish()


@pytest.mark.parametrize("stage", ["route", "mine"])
def test_the_same_kill_is_caught_when_transactions_are_switched_off(kafka, stage):
    with pytest.raises(Violation, match="after seq"), Trial(kafka) as trial:
        with trial.start_doomed(NoTransactions()) as worker, trial.flowing():
            worker.wait_until_ready()
            trial.recover()
            worker.order(Trap(stage, "all but progress delivered"))
            assert worker.wait() == -signal.SIGKILL
        trial.start(NoTransactions())
        trial.finish()


def test_one_to_three_workers_and_back_under_load(kafka):
    with Trial(kafka) as trial:
        first = trial.start()
        with trial.flowing():
            for count in (1, 2, 3, 1):
                catalogue.scale_to(trial, count)
                trial.recover()
                # Partitions leave the first worker, move on elsewhere, and return to it.
                share = pytest.approx(3 / count, abs=0.5)
                trial.wait(lambda s=share: first.metric("partitions", stage="mine") == s, "shares")
        trial.finish()


def test_a_worker_that_wakes_inside_its_commit_is_fenced(kafka):
    with Trial(kafka) as trial:
        trial.start()
        with trial.flowing():
            catalogue.freeze_in_commit(trial, "route", "first record delivered")
            catalogue.freeze_in_commit(trial, "mine", "all delivered")
            catalogue.freeze_all(trial)
            trial.recover()
        trial.finish()


def test_a_slow_kernel_costs_no_heartbeat(kafka):
    with Trial(kafka, transaction_timeout="30s") as trial:
        worker = trial.start().wait_until_ready()
        with trial.flowing():
            trial.recover()
            before = worker.metric("rebalances_total"), worker.metric("failures_total")
            catalogue.FAULTS["slow kernel"](trial)
            trial.pause(SESSION_SECONDS * 1.5)
            trial.recover()
        assert (worker.metric("rebalances_total"), worker.metric("failures_total")) == before
        trial.finish()
