"""Picks the keys that `status` names: the largest, and the largest of the limited ones."""

from collections.abc import Iterable, Sequence

import numpy as np

from stream_miner.events.progress import KeySize, KeySummary
from stream_miner.jit.dialect import Flags, Longs

NAMED_KEYS = 10


def summarise(keys: Sequence[str], sizes: Longs, totals: Longs, limited: Flags) -> KeySummary:
    """The arrays have a row for each key."""
    ranks = (sizes.astype(np.int64) << 32) + totals  # by window size, and then by table size

    def largest(rows: Longs) -> list[KeySize]:
        if len(rows) > NAMED_KEYS:
            rows = rows[np.argpartition(ranks[rows], -NAMED_KEYS)[-NAMED_KEYS:]]
        return _ranked(KeySize(keys[row], int(sizes[row]), int(totals[row])) for row in rows)

    limited_rows = np.flatnonzero(limited)
    return KeySummary(largest(np.arange(len(keys))), largest(limited_rows), len(limited_rows))


def combine(summaries: Sequence[KeySummary]) -> KeySummary:
    """One summary for several, which have no key in common."""
    return KeySummary(
        _ranked(key for summary in summaries for key in summary.largest),
        _ranked(key for summary in summaries for key in summary.limited),
        sum(summary.limited_keys for summary in summaries),
    )


def _ranked(keys: Iterable[KeySize]) -> list[KeySize]:
    return sorted(keys, key=lambda each: (-each.size, -each.total, each.key))[:NAMED_KEYS]
