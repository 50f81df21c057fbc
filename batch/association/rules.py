"""The association rules of some baskets, under the given settings."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from batch.association.measures import Rules
from batch.association.redundancy import redundant
from batch.association.splits import RuleLimits, index_of, split
from batch.association.subsets import with_subsets
from batch.errors import ResultTooLargeError
from batch.negfin.families import ALL, ANY_LENGTH, Constraints
from batch.negfin.search import NegFinSearch, Progress
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemsets
from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.settings.mining import RuleSettings

_BYTES_A_RULE = 80  # at the peak, while they are ranked
_ITEMSETS_AT_ONCE = 100_000
_ROUNDING = 1 - 1e-9


def rules_of(baskets: Baskets, settings: RuleSettings, progress: Progress | None = None) -> Rules:
    """The rules, best first. Of two that rank equal, the shorter leads, then the more frequent."""
    report = progress or (lambda _: None)
    itemsets = _itemsets(baskets, settings, lambda share: report(share / 2))
    rules = _derive(itemsets, settings, lambda share: report((1 + share) / 2))
    lengths = np.diff(itemsets.offsets)[rules.wholes]
    tie_break = (lengths << 32) - itemsets.counts[rules.wholes]
    score = rules.measures(settings.rank_by)[settings.rank_by]
    return rules.take(np.lexsort((tie_break, -score)))


def _itemsets(baskets: Baskets, settings: RuleSettings, progress: Progress) -> Itemsets:
    """The frequent itemsets that could be rules, with all their subsets."""
    constraints = Constraints(
        ALL, settings.count_for(len(baskets)), 1, settings.max_length or ANY_LENGTH
    )
    for side in filter(None, (settings.consequent, settings.antecedent)):
        named = baskets.names.among(item_names(side))
        if np.count_nonzero(named) > 1:
            continue
        focused = replace(settings, containing=side)
        holding = NegFinSearch(baskets, constraints, focused, progress).itemsets()
        if not len(holding):
            return holding
        item, most_bytes = int(named.argmax()), settings.max_result_size * 10**6
        if itemsets := with_subsets(baskets, holding, item, most_bytes):
            return itemsets
    return NegFinSearch(baskets, constraints, replace(settings, containing=()), progress).itemsets()


def _derive(itemsets: Itemsets, settings: RuleSettings, progress: Progress) -> Rules:
    # The filters of length and --containing apply to both sides of a rule together.
    long_enough = np.diff(itemsets.offsets) >= max(2, settings.min_length)
    may_lead = _holding(itemsets, settings.antecedent)
    rows = np.flatnonzero(long_enough & may_lead & _holding(itemsets, settings.containing))
    predicted = np.ones(itemsets.names.size, np.bool_)
    if settings.consequent:
        predicted = itemsets.names.among(item_names(settings.consequent))
    index = index_of(itemsets.items, itemsets.offsets, itemsets.counts, itemsets.names.size)
    confidence, lift = _ROUNDING * settings.min_confidence, _ROUNDING * settings.min_lift
    limits = RuleLimits(predicted, settings.max_consequent, confidence, lift, itemsets.baskets)
    found = np.empty(3 << 18, np.int32)
    parts = [found[:0].reshape(-1, 3)]
    start = total = 0
    while start < len(rows):
        done, end = split(index, rows[start : start + _ITEMSETS_AT_ONCE], limits, found)
        if not done:
            found = np.empty(2 * len(found), np.int32)
        splits = found[:end].reshape(-1, 3)  # each rule's whole, antecedent and consequent
        if settings.antecedent:
            splits = splits[may_lead[splits[:, 1]]]
        splits = _passing(itemsets, splits, settings)
        if settings.drop_redundant:
            splits = splits[~redundant(index, splits[:, 0].copy(), splits[:, 1].copy())]
        parts.append(splits)
        start, total = start + done, total + len(parts[-1])
        if total * _BYTES_A_RULE > settings.max_result_size * 10**6:
            raise ResultTooLargeError(
                total, "rules", exact=start == len(rows), megabytes=settings.max_result_size
            )
        progress(start / len(rows))
    return Rules(itemsets, *np.concatenate(parts).T)


def _holding(itemsets: Itemsets, items: tuple[str, ...]) -> Flags:
    """Which itemsets hold any of some items. If none is given, all pass."""
    if not items or not len(itemsets):
        return np.ones(len(itemsets), np.bool_)
    wanted = itemsets.names.among(item_names(items))
    holding: Flags = np.logical_or.reduceat(wanted[itemsets.items], itemsets.offsets[:-1])
    return holding


def _passing(itemsets: Itemsets, splits: Ints, settings: RuleSettings) -> Ints:
    both, before, after = Rules(itemsets, *splits.T).counts()
    confident = _at_least(both, before, settings.min_confidence)
    lifting = _at_least(both * itemsets.baskets, before * after, settings.min_lift)
    passing: Ints = splits[confident & lifting]
    return passing


def _at_least(numerators: Longs, denominators: Longs, least: Fraction) -> Flags:
    """Compare ratios exactly: as floats, but in Python's integers where that is too close."""
    ratios = numerators / denominators
    passing: Flags = ratios >= float(least)
    close = np.flatnonzero(np.abs(ratios - float(least)) <= ratios * (1 - _ROUNDING))
    left = numerators[close].astype(object) * least.denominator
    passing[close] = left >= denominators[close].astype(object) * least.numerator
    return passing
