"""Baskets as events of the default shape, which a worker reads with no mapping."""

from typing import Any

import msgspec

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.jit.dialect import Records
from stream_miner.mapping.times import spell_times


class _InputEvent(msgspec.Struct, omit_defaults=True, gc=False):
    items: list[str]
    time: str | None = None
    # The labels of an event that is part of a basket. Only a dead letter has them.
    basket: str | None = None
    id: str | None = None
    withdraws: bool = False


def event_values(baskets: Baskets) -> list[bytes]:
    times: list[str | None] = [None] * len(baskets)
    if (has_time := baskets.times != NO_TIME).any():
        spelt = spell_times(baskets.times)
        times = [text if has else None for text, has in zip(spelt, has_time.tolist(), strict=True)]
    columns: list[list[Any]] = [baskets.to_lists(), times]
    if (labels := baskets.labels) is not None:
        columns += [_hashes(labels, "basket"), _hashes(labels, "id"), labels["withdraws"].tolist()]
    return list(map(msgspec.json.Encoder().encode, map(_InputEvent, *columns)))


def _hashes(labels: Records, name: str) -> list[str | None]:
    words = labels[[f"{name}_high", f"{name}_low"]].tolist()
    return [f"{high:016x}{low:016x}" if high or low else None for high, low in words]
