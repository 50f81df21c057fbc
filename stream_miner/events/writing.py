"""Transactions as events of the default shape, which a worker reads with no mapping."""

import msgspec

from stream_miner.arrays.transactions import NO_TIME, Transactions
from stream_miner.events.times import spell_times


class _Value(msgspec.Struct, omit_defaults=True, gc=False):
    items: list[str]
    time: str | None = None


def event_values(transactions: Transactions) -> list[bytes]:
    times: list[str | None] = [None] * len(transactions)
    if (timed := transactions.times != NO_TIME).any():
        spelt = spell_times(transactions.times)
        times = [text if known else None for text, known in zip(spelt, timed.tolist(), strict=True)]
    return list(map(msgspec.json.Encoder().encode, map(_Value, transactions.baskets(), times)))
