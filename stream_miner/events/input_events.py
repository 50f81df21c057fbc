"""Baskets as events of the default shape, which a worker reads with no mapping."""

import msgspec

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.mapping.times import spell_times


class _InputEvent(msgspec.Struct, omit_defaults=True, gc=False):
    items: list[str]
    time: str | None = None


def event_values(baskets: Baskets) -> list[bytes]:
    times: list[str | None] = [None] * len(baskets)
    if (has_time := baskets.times != NO_TIME).any():
        spelt = spell_times(baskets.times)
        times = [text if has else None for text, has in zip(spelt, has_time.tolist(), strict=True)]
    return list(map(msgspec.json.Encoder().encode, map(_InputEvent, baskets.to_lists(), times)))
