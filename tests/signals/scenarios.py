"""Incidents and quiet days, and how what the detector says of them is judged."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from stream_miner.settings.declare import duration
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.standalone import StandaloneDetector
from tests.signals.traffic import START, TARGET, Traffic, items_of

_BATCH = 50_000


class Incident(NamedTuple):
    items: tuple
    start: float
    end: float


class Outcome(NamedTuple):
    exact: bool  # whether one signal named it, and no signal named anything that was not planted
    delay: float | None  # until that signal fired
    lag: float | None  # from its end until that signal resolved


def signals_of(baskets, window, **settings):
    detector = StandaloneDetector(WindowSettings(window=window), SignalSettings(**settings))
    rows = np.arange(len(baskets))
    pieces = (baskets.take(rows[at : at + _BATCH]) for at in range(0, len(rows), _BATCH))
    return [signal for piece in pieces for signal in detector.take(piece)[1]]


def shuffled(baskets, seed):
    order = np.random.default_rng(seed).permutation(len(baskets))
    return replace(baskets.take(order), times=baskets.times)


def second_of(signal):
    return datetime.fromisoformat(signal.time).timestamp() - START


def _plant(traffic, group, start, end, ramp=0.0):
    traffic.fail(group, start, end, traffic.rng.uniform(0.2, 0.6), ramp)
    return Incident(items_of(group), float(start), float(end))


def _of_fields(length):
    def plant(traffic, start, end):
        return [_plant(traffic, traffic.pick(length, 0.02, 0.12), start, end)]

    return plant


def _two_at_once(traffic, start, end):
    one = traffic.pick(traffic.rng.integers(1, 3), 0.02, 0.25)
    other = traffic.pick(traffic.rng.integers(1, 4), 0.02, 0.25, avoid=[one])
    later = (end - start) * traffic.rng.choice([0, 0.3])
    return [_plant(traffic, one, start, end), _plant(traffic, other, start + later, end + later)]


def _slow_ramp(traffic, start, end):
    group = traffic.pick(traffic.rng.integers(1, 3), 0.02, 0.12)
    return [_plant(traffic, group, start, end + (end - start), ramp=1.5 * (end - start))]


def _new_version(traffic, start, end):
    """A version that fails everywhere or in one place, and is rolled back."""
    name = list(traffic.shape.fields)[-2]
    if traffic.rng.random() < 0.5:
        return [_plant(traffic, traffic.deploy(name, {}, start, end, 0.08), start, end)]
    place = traffic.pick(1, 0.06, 0.2, avoid=[{name: value} for value in range(100)])
    return [_plant(traffic, place | traffic.deploy(name, {}, start, end, 0.4), start, end)]


def _amid_noise(traffic, start, end):
    """During a harmless surge of the flaky service, and a retry storm."""
    traffic.surge(traffic.flaky, start - 30, end, 3)
    incident = _plant(traffic, traffic.pick(2, 0.02, 0.12), start, end)
    traffic.retry_storm(start, start + 60, 200)
    return [incident]


def _twice(traffic, start, end):
    """The same cause again, while its first incident is in the baseline."""
    group, length = traffic.pick(2, 0.02, 0.12), (end - start) / 2
    again = end + length
    return [
        _plant(traffic, group, start, start + length),
        _plant(traffic, group, again, again + length),
    ]


SCENARIOS = {
    "one field": _of_fields(1),
    "two fields": _of_fields(2),
    "three fields": _of_fields(3),
    "two at once": _two_at_once,
    "slow ramp": _slow_ramp,
    "new version": _new_version,
    "amid noise": _amid_noise,
    "twice": _twice,
}


def run_incidents(shape, scenario, seed):
    """The planted incidents, and all the signals."""
    window = duration(shape.window).total_seconds()
    traffic = Traffic(shape, 3.7 * window, [seed, list(SCENARIOS).index(scenario)])
    start = window * traffic.rng.uniform(1, 1.1)
    incidents = SCENARIOS[scenario](traffic, start, start + window * traffic.rng.uniform(0.6, 1))
    return incidents, signals_of(traffic.baskets(), shape.window, target=TARGET)


def judge(incidents, signals):
    fired = [signal for signal in signals if signal.state == "firing"]
    ends = {signal.id: second_of(signal) for signal in signals if signal.state == "resolved"}
    named = [
        [s for s in fired if s.items == each.items and each.start <= second_of(s) <= each.end]
        for each in incidents
    ]
    no_others = sum(map(len, named)) == len(fired)
    for incident, own in zip(incidents, named, strict=True):
        delay = second_of(own[0]) - incident.start if own else None
        lag = ends[own[0].id] - incident.end if own and own[0].id in ends else None
        yield Outcome(len(own) == 1 and no_others, delay, lag)


def run_quiet(shape, seconds, seed):
    """The signals of a daily cycle, with one of each kind of harmless event an hour."""
    traffic = Traffic(shape, seconds, [seed, 99], daily_swing=0.6)
    rng, version = traffic.rng, list(shape.fields)[-2]
    hours = [hour + rng.uniform(0, 3600, 4) for hour in range(0, int(seconds), 3600)]
    for at, *_ in hours:
        group = traffic.flaky if rng.random() < 0.4 else traffic.pick(1, 0.02, 0.5)
        traffic.surge(group, at, at + rng.uniform(60, 900), rng.uniform(2, 5))
    for _, at, _, _ in hours:
        group = rng.choice([traffic.flaky, traffic.pick(1, 0.02, 0.5), {}])
        traffic.deploy(version, group, at, at + 7200, rng.choice([0.2, 1]), rng.choice([0, 300]))
    for _, _, blip, storm in hours:
        traffic.fail(
            traffic.pick(1, 0.02, 0.5), blip, blip + rng.uniform(1, 10), rng.uniform(0.3, 1)
        )
        traffic.retry_storm(storm, storm + rng.uniform(5, 180), int(rng.integers(20, 500)))
    return signals_of(traffic.baskets(), shape.window, target=TARGET)
