"""Baskets that are made of many events, and that change in place, survive faults too."""

from tests.faults import catalogue
from tests.faults.basket_checker import BasketRules
from tests.faults.trial import Trial


def test_lines_repeats_updates_and_deletes_through_kills_and_a_revision(kafka):
    with Trial(kafka, BasketRules(window="3000ms"), sample=3, key_ttl="1d") as trial:
        trial.start()
        with trial.flowing(rate=480):
            trial.recover()
            catalogue.kill_in_commit(trial, "mine", "snapshot part delivered")
            catalogue.send_tombstones(trial)
            catalogue.kill_in_commit(trial, "route", "all delivered")
            trial.recover()
            catalogue.revise_settings(trial)
            trial.recover()
        trial.finish()
    assert all(trial.feed.oddities[kind] for kind in ("repeat", "update", "delete", "tombstone"))
