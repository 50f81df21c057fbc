"""Takes the steps that are ready, and moves a key that holds up the others to the background."""

import time
from collections import Counter

import numpy as np

from stream_miner.window.changes import Changes
from stream_miner.worker.mine.mined import MAX_BYTES, MAX_CHANGES, Mined, floods
from stream_miner.worker.mine.slow_keys import SlowKeys
from stream_miner.worker.mine.state import PartitionState
from stream_miner.worker.mine.time_limits import ALONE_SECONDS

_SECONDS = 0.4  # after which no more steps begin in one transaction
_MOST_PACED_BASKETS = 500_000  # past this a paced key steps anyway, to bound its memory


def held_by_pace(state: PartitionState, keys: list[str], now: float) -> set[str]:
    """Those of the keys whose next step must wait, and so grows, to fit --max-key-output."""
    paced = state.schedule.paced(keys, now)
    if not paced or state.windows.settings.slide:
        return set()
    status = state.windows.status(paced)
    return {status.keys[row] for row in np.flatnonzero(status.waiting < _MOST_PACED_BASKETS)}


def step(state: PartitionState, slow: SlowKeys, keys: list[str], mined: Mined, now: float) -> None:
    """Step the keys, as far as the transaction has room and time."""
    windows, deadline = state.windows, time.monotonic() + _SECONDS
    # These keys have a budget of their own: a slow key could use up a shared one at every commit.
    changes_left, full_at = MAX_CHANGES, mined.size + MAX_BYTES

    def search(batch: list[str], seconds: float | None) -> Changes:
        return windows.step(batch, max_changes=changes_left, seconds=seconds)

    for changes in slow.limits.run(windows, keys, search):
        started = time.thread_time()
        published = state.encoder.publish(changes, windows.settings)
        slow_to_encode = time.thread_time() - started > ALONE_SECONDS
        state.send_steps(published, mined, now)
        if slow_to_encode or (changes.more and windows.settings.slide and floods(published)):
            _move_flooding_key(slow, changes)
        changes_left -= published.changes
        is_full = changes.more or changes_left <= 0 or mined.size >= full_at
        if is_full or time.monotonic() > deadline:
            return


def _move_flooding_key(slow: SlowKeys, changes: Changes) -> None:
    """Move a key whose searches are quick, but which has made most of these many changes."""
    by_key: Counter[str] = Counter()
    sizes = changes.reports["end"] - changes.reports["added"]
    for key, size in zip(changes.keys, sizes.tolist(), strict=True):
        by_key[key] += size
    for key, size in by_key.most_common(1):
        if size > by_key.total() // 2:
            slow.add(key)
