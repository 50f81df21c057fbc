"""Runs every kernel of the batch worker once, so that none compiles in the middle of a round."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from batch.worker import results
from batch.worker.audit import audit
from batch.worker.suggesting import SuggestionsWanted, suggest_for_key
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts
from stream_miner.events import snapshots
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import KeyState


@lru_cache(1)
def warm_up(settings: ResultSettings, wanted: SuggestionsWanted | None = None) -> None:
    items = np.array([0, 1] * 5, np.int32)
    window = Baskets.unkeyed(Texts.of("ab"), items, np.arange(0, 11, 2))
    state = KeyState("", 5, 0, 5, False, 0, 0, 0, True, window, window)
    snapshot = snapshots.decode(snapshots.encode(snapshots.Snapshot(state, WindowSettings(), 0)))
    audit(snapshot, 1)
    # Sparse baskets are mined by other kernels.
    names = Texts.of(map(str, range(100)))
    sparse = Baskets.unkeyed(names, np.arange(100, dtype=np.int32), np.arange(101))
    sparse_state = replace(state, min_count=1, window=sparse)
    audit(snapshots.Snapshot(sparse_state, WindowSettings(min_count=1), 0), 1)
    for each in (ResultSettings(), settings):
        results.of_all_keys([snapshot, snapshot], each, "")
    if wanted:
        suggest_for_key("", snapshot.state.window, wanted, None)
