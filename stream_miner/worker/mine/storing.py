"""Writes the snapshots of a partition's keys, many at a time."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np

from stream_miner.events import parts, snapshots
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.schedule import turnovers
from stream_miner.worker.mine.state import PartitionState

_BASKETS_A_CALL = 20_000
_BASKETS_FOR_A_KEY = 10  # a key itself costs as much as so many baskets do


def store(state: PartitionState, keys: Iterable[str], mined: Mined, now: float) -> None:
    for batch in in_batches(state, list(keys)):
        _store(state, batch, mined, now)


def store_some(state: PartitionState, keys: list[str], mined: Mined, now: float) -> None:
    """Store the first few of the keys, as far as the commit's budget for upkeep goes."""
    for batch in mined.within_upkeep_budget(in_batches(state, keys)):
        _store(state, batch, mined, now)


def in_batches(state: PartitionState, keys: list[str]) -> Iterator[list[str]]:
    """Split keys into batches that are quick to store or list. Only a last key may be large."""
    if keys:
        costs = state.windows.sum_of(keys, "size", "waiting", "total") + _BASKETS_FOR_A_KEY
        numbers = (np.cumsum(costs) - costs) // _BASKETS_A_CALL
        start = 0
        for end in [*(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(keys)]:
            yield keys[start:end]
            start = end


def _store(state: PartitionState, keys: list[str], mined: Mined, now: float) -> None:
    schedule, settings = state.schedule, state.windows.settings
    states, rows = state.windows.export_all(keys), schedule.rows(keys)
    values = snapshots.encode_all(
        states,
        settings,
        position=repeat(state.position),
        revision=repeat(state.revision.number),
        seen=schedule.column("seen", rows),
        restated=schedule.column("restated", rows),
        changed=schedule.column("changed", rows),
        release=repeat(state.release),
        failed_audit=map(state.audits.failed.get, keys),
        unmined=map(state.unmined.__contains__, keys),
    )
    previous = schedule.column("parts", rows)
    writes, counts = parts.replace_all(keys, values, state.position, state.max_bytes, previous)
    mined.snapshots += writes
    mined.stored += len(keys)
    mined.size += sum(map(len, values))
    schedule.stored(rows, counts, turnovers(states, settings), now)
