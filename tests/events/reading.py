"""Transactions in a form that tests can compare."""

from stream_miner.arrays.transactions import NO_TIME
from stream_miner.events.times import spell_times


def rows(transactions):
    """(key, time or None, items) for each transaction."""
    keys = [transactions.keys.at(number) for number in transactions.key_numbers]
    spelt = zip(transactions.times, spell_times(transactions.times), strict=True)
    times = [None if micros == NO_TIME else text for micros, text in spelt]
    return list(zip(keys, times, transactions.baskets(), strict=True))
