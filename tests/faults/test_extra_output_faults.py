"""Rows and signals survive faults as the change messages do."""

from tests.faults import catalogue
from tests.faults.checker import Rules
from tests.faults.trial import Trial


def test_rows_and_signals_through_kills_rebalances_and_a_revision(kafka):
    with Trial(kafka, Rules(window="3000ms"), sample=5, extras=True, key_ttl="1d") as trial:
        trial.feed.send_backlog([f"shop-{number}" for number in range(3)], 1200)
        catalogue.start_incidents(trial)  # in a known order of events, so these are sure to fire
        trial.start()
        with trial.flowing(keys=3, rate=300):
            for fault in (
                "kill -9 in a commit: mine, all delivered",
                "kill -9 in a commit: mine, all but progress delivered",
                "other settings",
            ):
                catalogue.start_incidents(trial)
                catalogue.FAULTS[fault](trial)
            catalogue.scale_to(trial, 2)
            trial.recover()
        trial.finish()
    assert trial.signals_checked >= 3
