"""Runs every kernel of the batch worker once, so that none compiles in the middle of a round."""

from functools import lru_cache

import numpy as np

from batch.worker import results
from batch.worker.audit import audit
from batch.worker.suggesting import SuggestionsWanted, suggest_for_key
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts
from stream_miner.events import snapshots
from stream_miner.jit.dialect import Ints
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import KeyState


@lru_cache(1)
def warm_up(settings: ResultSettings, wanted: SuggestionsWanted | None = None) -> None:
    dense = _snapshot_of(Texts.of("ab"), np.array([0, 1] * 5, np.int32), 2)
    # Sparse baskets are mined by other kernels.
    sparse = _snapshot_of(Texts.of(map(str, range(100))), np.arange(100, dtype=np.int32), 1)
    for snapshot in (dense, sparse):
        audit(snapshot, 1)
    # The user's thresholds and items would find no rule here, so only the switches are taken over.
    with_rules = ResultSettings(
        min_count=1,
        consequent=("a",) if settings.antecedent or settings.consequent else (),
        drop_redundant=settings.drop_redundant,
    )
    results.of_all_keys([dense, sparse], with_rules, "")
    dense.state.window.take(np.arange(1))  # as for a key whose baskets are made of events
    if wanted:
        suggest_for_key("", dense.state.window, wanted, None)


def _snapshot_of(names: Texts, items: Ints, basket_size: int) -> snapshots.Snapshot:
    window = Baskets.unkeyed(names, items, np.arange(0, len(items) + 1, basket_size))
    state = KeyState("", len(window), 0, 1, False, 0, 0, 0, True, window, window)
    stored = snapshots.encode(snapshots.Snapshot(state, WindowSettings(min_count=1), 0))
    return snapshots.decode(stored)
