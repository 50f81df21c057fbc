"""Refuses the events that are too large to decode, or whose itemsets could not be published."""

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.quoting import quoted_widths
from stream_miner.decoding.records import Reject
from stream_miner.mapping.mapped import Mapped

# Compression lets a record of 1 MB hold far more, and JSON takes up to 25 times its size decoded.
LARGEST_VALUE = 16 * 2**20
VALUE_TOO_LARGE = f"the value is over {LARGEST_VALUE >> 20} MiB"

_ESCAPED = 6  # the most bytes that JSON makes of one


def without_oversized(mapped: Mapped, max_bytes: int) -> Mapped:
    if not (oversized := _oversized(mapped.baskets, max_bytes)):
        return mapped
    sources = np.unique(mapped.sources[oversized])  # a record is refused whole
    detail = "its key or items would not fit in a change message (--max-record-bytes)"
    rejects = mapped.rejects + [Reject(index, "too_large", detail) for index in sources.tolist()]
    kept = mapped.take(np.flatnonzero(~np.isin(mapped.sources, sources)))
    return kept._replace(rejects=sorted(rejects))


def _oversized(baskets: Baskets, max_bytes: int) -> list[int]:
    """Rows that could make an itemset too large for a record. An itemset cannot be split."""
    if not len(baskets):
        return []
    most_items, most_key = max_bytes // 2, max_bytes // 16
    longest_name = int(np.diff(baskets.names.offsets).max(initial=0)) * _ESCAPED + 3
    longest_key = int(np.diff(baskets.keys.offsets).max()) * _ESCAPED + 2
    # Most batches pass this quick bound, which assumes that every byte needs an escape.
    if longest_name * int(np.diff(baskets.offsets).max()) <= most_items and longest_key <= most_key:
        return []
    baskets = baskets.take(np.arange(len(baskets)))  # without the names of earlier chunks
    names, keys = quoted_widths(baskets.names), quoted_widths(baskets.keys)
    sizes = np.diff(np.concatenate([[0], np.cumsum(names[baskets.items])])[baskets.offsets])
    rows = np.flatnonzero((sizes > most_items) | (keys[baskets.key_numbers] > most_key))
    return list(rows.tolist())
