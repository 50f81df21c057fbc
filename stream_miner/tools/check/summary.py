"""The figures that describe a sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Ints
from stream_miner.mapping.times import spell_times
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows

_SHOWN = 5
_SUPPORTS = tuple(Fraction(each, 1000) for each in (100, 50, 20, 10, 5))


@dataclass(frozen=True)
class Commonest:
    distinct: int
    commonest: dict[str, int]


@dataclass(frozen=True)
class Example:
    key: str
    time: str | None
    items: list[str]


@dataclass(frozen=True)
class Trial:
    """The busiest key's table at one threshold, once its window has taken the sample."""

    key: str
    size: int
    min_support: float
    min_count: int
    itemsets: int
    limited: bool


def tally(texts: Texts, numbers: Ints) -> Commonest:
    counts = np.bincount(numbers, minlength=texts.size)
    commonest = np.argsort(-counts, kind="stable")[: min(_SHOWN, np.count_nonzero(counts))]
    shown = {texts.at(number): int(counts[number]) for number in commonest.tolist()}
    return Commonest(int(np.count_nonzero(counts)), shown)


def examples(baskets: Baskets) -> list[Example]:
    first = baskets.take(np.arange(min(3, len(baskets))))
    return [
        Example(first.keys.at(key), None if micros == NO_TIME else time, items)
        for key, micros, time, items in zip(
            first.key_numbers, first.times, spell_times(first.times), first.to_lists(), strict=True
        )
    ]


def basket_sizes(baskets: Baskets) -> dict[str, int]:
    shares = {"least": 0, "median": 0.5, "p99": 0.99, "most": 1}
    sizes = np.quantile(np.diff(baskets.offsets), list(shares.values()), method="lower")
    return dict(zip(shares, sizes.tolist(), strict=True))


def time_range(baskets: Baskets) -> list[str] | None:
    times = baskets.times[baskets.times != NO_TIME]
    return spell_times(np.array([times.min(), times.max()])) if len(times) else None


def trials(baskets: Baskets, settings: WindowSettings) -> Iterator[Trial]:
    """Lower and lower supports, with the one in force, until the table stops growing."""
    busiest = int(np.bincount(baskets.key_numbers).argmax())
    key = baskets.keys.at(busiest)
    own = baskets.take(np.flatnonzero(baskets.key_numbers == busiest))
    for support in sorted({*_SUPPORTS, settings.support}, reverse=True):
        count = settings.least_count
        windows = Windows(replace(settings, min_support=support, min_count=count, slide=None))
        windows.append(own)
        windows.step(mute=True)
        state = windows.export(key)
        size = len(state.window)
        yield Trial(key, size, float(support), state.min_count, state.total, state.limited)
        if state.limited or state.min_count == count:
            return
