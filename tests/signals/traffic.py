"""A generated request log, with incidents and harmless events planted in it."""

from dataclasses import dataclass, field

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts

START = 1_800_000_000  # seconds since the epoch
TARGET = "level=error"


@dataclass(frozen=True)
class Shape:
    """`fields` gives each one's number of values, and how steeply their shares fall."""

    events_a_second: float = 50
    error_rate: float = 0.01
    window: str = "15m"
    fields: dict = field(
        default_factory=lambda: {
            "service": (12, 0.6),
            "endpoint": (30, 0.7),
            "region": (4, 0.5),
            "client": (5, 0.8),
            "host": (40, 0.0),
            "version": (3, 1.0),
            "user": (4900, 0.6),
        }
    )


class Traffic:
    """Times are in seconds from the start. A group is a dictionary of fields and value numbers.

    The first field's fourth value is flaky throughout. Plant changes of traffic before incidents.
    """

    def __init__(self, shape, seconds, seed, daily_swing=0.0):
        self.shape, self.rng = shape, np.random.default_rng(seed)
        self.shares = {}
        for name, (values, steepness) in shape.fields.items():
            weights = np.arange(1, values + 1) ** -steepness
            self.shares[name] = weights / weights.sum()
        self.flaky = {next(iter(shape.fields)): 3}
        self.times, self.columns = np.zeros(0), {name: np.zeros(0, int) for name in shape.fields}
        self.errors = np.zeros(0, bool)
        # Each value of the third field has a day of its own, as regions do.
        cycling = list(shape.fields)[2]
        for value, share in enumerate(self.shares[cycling]):
            times = self._arrivals(0, seconds, shape.events_a_second * share * (1 + daily_swing))
            height = 1 + daily_swing * np.sin(2 * np.pi * (times / 86_400 + value / 7))
            self._add(times[self._chance(height / (1 + daily_swing), len(times))], {cycling: value})

    def share_of(self, group):
        return float(np.prod([self.shares[name][value] for name, value in group.items()]))

    def pick(self, length, least, most, avoid=()):
        """A group of so many fields, with a share of the traffic in this range."""
        names = [name for name, shares in self.shares.items() if len(shares) <= 100]
        while True:
            chosen = self.rng.choice(names, length, replace=False).tolist()
            group = {name: int(self.rng.integers(len(self.shares[name]))) for name in chosen}
            taken = any(group.items() & other.items() for other in (self.flaky, *avoid))
            if least <= self.share_of(group) <= most and not taken:
                return group

    def surge(self, group, start, end, factor):
        rate = self.shape.events_a_second * self.share_of(group) * (factor - 1)
        self._add(self._arrivals(start, end, rate), group)

    def retry_storm(self, start, end, repeats):
        """One failing request, over and over."""
        request = {name: self._draw(name, 1)[0] for name in self.columns}
        self._add(self.rng.uniform(start, end, repeats), request)
        self.errors[-repeats:] = True

    def deploy(self, name, group, start, end, share, rollout=0.0):
        """Give a share of a group's events a new value of a field. Returns it as a group."""
        value = max(self.columns[name].max() + 1, len(self.shares[name]))
        rows = self._rows(group, start, end)
        reached = np.minimum((self.times[rows] - start) / (rollout + 1e-9), 1)
        self.columns[name][rows[self._chance(share * reached, len(rows))]] = value
        return {name: int(value)}

    def fail(self, group, start, end, rate, ramp=0.0):
        rows = self._rows(group, start, end)
        reached = np.minimum((self.times[rows] - start) / (ramp + 1e-9), 1)
        self.errors[rows] |= self._chance(rate * reached, len(rows))

    def baskets(self):
        order = np.argsort(self.times, kind="stable")
        names, table = ["level=info", TARGET], [self.errors[order]]
        for name, values in self.columns.items():
            table.append(len(names) + values[order])
            names += [f"{name}={value}" for value in range(values.max() + 1)]
        items = np.stack(table, axis=1, dtype=np.int32).ravel()
        offsets = np.arange(0, len(items) + 1, len(table))
        baskets = Baskets.unkeyed(Texts.of(names), items, offsets)
        baskets.times[:] = (START + self.times[order]) * 1000 // 1 * 1000
        return baskets

    def _arrivals(self, start, end, rate):
        return self.rng.uniform(start, end, self.rng.poisson(rate * (end - start)))

    def _chance(self, chance, size):
        return self.rng.random(size) < chance

    def _draw(self, name, size):
        return self.rng.choice(len(self.shares[name]), size, p=self.shares[name])

    def _add(self, times, group):
        size = len(times)
        new = {
            name: np.full(size, group[name]) if name in group else self._draw(name, size)
            for name in self.columns
        }
        ((name, value),) = self.flaky.items()
        rates = self.shape.error_rate * np.where(new[name] == value, 6, 0.7)
        self.times = np.append(self.times, times)
        self.errors = np.append(self.errors, self._chance(rates, size))
        self.columns = {name: np.append(self.columns[name], new[name]) for name in new}

    def _rows(self, group, start, end):
        held = (start <= self.times) & (self.times < end)
        for name, value in group.items():
            held &= self.columns[name] == value
        return np.flatnonzero(held)


def items_of(group):
    return tuple(sorted(f"{name}={value}" for name, value in group.items()))
