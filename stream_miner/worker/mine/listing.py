"""Mines whole tables afresh, for resets."""

from dataclasses import replace

import numpy as np

from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows


def list_tables(windows: Windows, keys: list[str], seconds: float | None) -> Changes:
    """Mine the whole tables of these keys.

    Withdrawals can leave a window empty, and readers take an empty reset to mean that the key was
    dropped. Such a key is marked as new, so that its next message is a reset too.
    """
    listing = windows.restate(keys, seconds=seconds)
    for row in np.flatnonzero(listing.reports["size"] == 0).tolist():
        windows.load(replace(windows.export(listing.keys[row]), announced=False))
    return listing
