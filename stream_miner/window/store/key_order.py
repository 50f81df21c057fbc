"""Puts the rows of a batch in order of their keys."""

import numpy as np

from stream_miner.jit.dialect import Ints, Longs, subroutine


@subroutine
def rows_by_key(keys: Ints, distinct: int) -> tuple[Ints, Longs]:
    """A counting sort: the rows in order of their keys, and where each key's rows end."""
    rows, cursors = np.empty(len(keys), np.int32), np.zeros(distinct + 1, np.int64)
    for key in keys:
        cursors[key + 1] += 1
    for key in range(distinct):
        cursors[key + 1] += cursors[key]
    for row, key in enumerate(keys):
        rows[cursors[key]] = row
        cursors[key] += 1
    return rows, cursors
