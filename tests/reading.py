"""Baskets in a form that tests can compare."""

from datetime import timedelta

from stream_miner.columns.baskets import NO_TIME
from stream_miner.mapping.times import spell_times

HOUR = timedelta(hours=1)


def rows(baskets):
    """(key, time or None, items) for each basket."""
    keys = [baskets.keys.at(number) for number in baskets.key_numbers]
    spelt = zip(baskets.times, spell_times(baskets.times), strict=True)
    times = [None if micros == NO_TIME else text for micros, text in spelt]
    return list(zip(keys, times, baskets.to_lists(), strict=True))


def outcome(mapped):
    """All that a mapping has made of some records."""
    baskets, labels = mapped.baskets, mapped.baskets.labels
    found = [(key, time, sorted(items)) for key, time, items in rows(baskets)]
    labels = None if labels is None else labels.tolist()
    return found, labels, mapped.sources.tolist(), mapped.retimed.tolist(), *mapped[3:]
