"""The tests by which a rate has risen. All are log-likelihood ratios of binomial counts."""

from math import log, sqrt
from typing import NamedTuple

from stream_miner.jit.dialect import hot, inline

BAR = 10.0  # the score at which a rise fires, before the cost of its items
ITEM_COST = 2.5  # the least score that each item must add


class Tally(NamedTuple):
    """The hits among the recent baskets, and among those of the baseline."""

    hits: float
    of: float
    old_hits: float
    old_of: float


@inline
def item_cost_among(items: int) -> float:
    """How much each item raises the bar. With more items to choose from, more fit by luck."""
    return max(log(items + 1.0) - 1.25, ITEM_COST)


@hot
def log_likelihood(hits: float, of: float, rate: float) -> float:
    of_hits = hits * log(max(rate, 1e-300)) if hits > 0 else 0.0
    return of_hits + ((of - hits) * log(max(1 - rate, 1e-300)) if of > hits else 0.0)


@hot
def score_of(tally: Tally, growth: float) -> float:
    """The evidence that the recent rate is more than `growth` times the old one, or zero."""
    hits, of, old_hits, old_of = tally
    if of <= 0 or old_of <= 0 or hits * old_of <= growth * old_hits * of:
        return 0.0
    # The likeliest old rate, given that the recent one is exactly `growth` times it.
    linear, total = growth * (of + old_hits) + old_of + hits, hits + old_hits
    root = sqrt(max(linear * linear - 4 * growth * (of + old_of) * total, 0.0))
    rate = 2 * total / (linear + root)
    free = log_likelihood(hits, of, hits / of) + log_likelihood(old_hits, old_of, old_hits / old_of)
    return free - log_likelihood(hits, of, growth * rate) - log_likelihood(old_hits, old_of, rate)


@hot
def fit_of(tally: Tally, overall_rate: float) -> float:
    """How much better the group's recent baskets are explained by a rate of their own.

    The score allows for uncertainty in the old rate, which makes it about the same for a cause and
    for a wider group around it. The fit takes the old rate as known, and so tells the two apart.
    """
    hits, of, old_hits, old_of = tally
    usual = (old_hits + 2) / (old_of + 2 / max(overall_rate, 1e-4))
    if hits <= usual * of:
        return 0.0
    return log_likelihood(hits, of, hits / of) - log_likelihood(hits, of, usual)


@inline
def promise_of(tally: Tally) -> float:
    """How many standard deviations the recent hits are above the old rate. Cheaper than a score."""
    hits, of, old_hits, old_of = tally
    share = of / max(of + old_of, 1.0)
    pooled = (hits + old_hits) / max(of + old_of, 1.0)
    variance = (hits + old_hits) * share * (1 - share) * (1 - pooled)
    return (hits - (hits + old_hits) * share) / sqrt(variance + 1e-9)


@inline
def old_rate(tally: Tally) -> float:
    return tally.old_hits / max(tally.old_of, 1.0)


@inline
def shrunk_rate(tally: Tally, prior: float) -> float:
    """The old rate, smoothed towards a prior rate that has the weight of half a hit."""
    return (tally.old_hits + 0.5) / (tally.old_of + 0.5 / max(prior, 1e-9))


@inline
def past_to_lend(tally: Tally, rate: float) -> float:
    """How many imaginary baskets at this rate to add to a group's baseline.

    A group with few old baskets, such as a new version, gets several times its recent ones. A group
    whose own past agrees with the rate gets enough to hold one hit, which helps small groups.
    """
    agrees = tally.old_hits <= 2 * tally.old_of * rate + 1
    return max(4 * (tally.of - tally.old_of), 1 / max(rate, 1e-9) if agrees else 0.0)


@inline
def rate_with_lent_past(tally: Tally, rate: float) -> float:
    lent = past_to_lend(tally, rate)
    return (tally.old_hits + lent * rate) / max(tally.old_of + lent, 1.0)
