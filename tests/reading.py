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
