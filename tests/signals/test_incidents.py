"""What the detector says of planted incidents, and of what only looks like one."""

import statistics

import pytest

from tests.signals.scenarios import SCENARIOS, judge, run_incidents, second_of, signals_of
from tests.signals.traffic import TARGET, Shape, Traffic, items_of

SERVICE, REGION = {"service": 6}, {"region": 1}


def said(traffic, **settings):
    return signals_of(traffic.baskets(), "15m", **{"target": TARGET, **settings})


def story(signals):
    return [(signal.items, signal.reason or "firing") for signal in signals]


@pytest.fixture
def traffic():
    return Traffic(Shape(), 2400, seed=1)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_one_signal_names_each_incident_and_outlasts_it(scenario):
    outcomes = [
        each for seed in range(3) for each in judge(*run_incidents(Shape(), scenario, seed))
    ]
    assert all(each.exact and 0 <= each.lag < 400 for each in outcomes), outcomes
    if scenario != "slow ramp":
        assert statistics.median(each.delay for each in outcomes) < 60


HARMLESS = {
    "a surge of a flaky service": lambda traffic: traffic.surge(traffic.flaky, 1000, 1500, 8),
    "a new version of it": lambda traffic: traffic.deploy("version", traffic.flaky, 1000, 2400, 1),
    "a retry storm": lambda traffic: traffic.retry_storm(1000, 1200, 600),
    "a blip": lambda traffic: traffic.fail({}, 1000, 1010, 0.9),
    "a rise below --min-growth": lambda traffic: traffic.fail({}, 1000, 2400, 0.003),
}


@pytest.mark.parametrize("event", HARMLESS)
def test_what_is_harmless_raises_nothing_and_hides_nothing(traffic, event):
    HARMLESS[event](traffic)
    assert said(traffic) == []
    traffic.fail(SERVICE, 1030, 1500, 0.4)
    assert story(said(traffic)) == [(items_of(SERVICE), "firing"), (items_of(SERVICE), "recovered")]


@pytest.mark.parametrize("seed", range(12))
def test_a_flaky_services_new_version_is_harmless_as_its_past_begins(seed):
    """A few baskets of past, which by luck hold no error, must not outweigh the service's."""
    traffic = Traffic(Shape(error_rate=0.03), 1200, seed)
    traffic.deploy("version", traffic.flaky, 900, 1200, 1, rollout=60)
    assert said(traffic) == []


def test_a_burst_that_keeps_coming_back_is_normal():
    traffic = Traffic(Shape(), 2400, seed=2)
    for start in range(0, 2400, 150):
        traffic.fail(SERVICE, start, start + 40, 0.5)
    assert said(traffic) == []


def test_an_outage_everywhere_has_no_items(traffic):
    traffic.fail({}, 1000, 1300, 0.3)
    assert story(said(traffic)) == [((), "firing"), ((), "recovered")]


def test_two_wide_incidents_are_not_taken_for_one_outage(traffic):
    traffic.fail(REGION, 1000, 1500, 0.5)
    traffic.fail({"client": 1}, 1000, 1500, 0.5)
    assert (
        sorted(signal.items for signal in said(traffic))
        == [("client=1",)] * 2 + [("region=1",)] * 2
    )


@pytest.mark.parametrize("seed", [14, 16, 18])
def test_a_ramp_that_lifts_its_own_baseline_is_seen(seed):
    (outcome,) = judge(*run_incidents(Shape(), "slow ramp", seed))
    assert outcome.exact


def test_an_incident_that_eases_goes_on_firing(traffic):
    traffic.fail(REGION, 1000, 1200, 0.6)
    traffic.fail(REGION, 1200, 2000, 0.05)
    _, resolved = said(traffic)
    assert second_of(resolved) > 2000


def test_a_lasting_change_is_accepted_after_the_stated_time():
    traffic = Traffic(Shape(), 4000, seed=3)
    traffic.fail(SERVICE, 1000, 4000, 0.3)
    fired, resolved = said(traffic, accept_after=2)
    assert resolved.reason == "accepted"
    assert 1800 <= second_of(resolved) - second_of(fired) < 1815
    assert resolved.baseline_rate == fired.baseline_rate < 0.02 < 0.2 < resolved.rate
    before, *_, last = resolved.evidence
    assert before.count / before.of < 0.02 < 0.2 < last.count / last.of


def test_min_growth_is_the_least_rise_that_fires(traffic):
    traffic.fail(REGION, 1000, 1500, 0.08)
    assert story(said(traffic))[0] == (items_of(REGION), "firing")
    assert said(traffic, min_growth=20) == []


def test_without_a_target_a_surge_is_one_signal(traffic):
    traffic.surge(SERVICE | REGION, 1000, 1600, 60)
    surge = items_of(SERVICE | REGION)
    assert story(said(traffic, target=None)) == [(surge, "firing"), (surge, "recovered")]
