"""Moves a window on without a search, where none is possible or none can be waited for."""

from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.worker.mine.state import PartitionState


def skip_to(state: PartitionState, key: str, seq: int) -> None:
    """The key's table is then unknown, until it is mined afresh and sent as a reset."""
    windows = state.retired.get(key, state.windows)
    state.unmined.add(key)
    before = windows.export(key)
    if seq > before.seq:
        rows = np.arange(len(before.waiting))
        taken = before.waiting.take(rows[: seq - before.seq])
        windows.load(
            replace(
                before,
                seq=seq,
                time=max(before.time, int(taken.times.max())),
                window=Baskets.concat([before.window, taken]),  # loading drops what has left
                waiting=before.waiting.take(rows[seq - before.seq :]),
            )
        )
