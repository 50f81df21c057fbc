"""Mines a key's whole table afresh, for a reset."""

from dataclasses import replace

from stream_miner.window.changes import Changes
from stream_miner.window.windows import Windows


def list_table(windows: Windows, key: str, seconds: float | None) -> Changes:
    """Withdrawals can leave a window empty, and readers take its reset to mean a dropped key.

    So that key's next message is a reset too, as a new key's is.
    """
    listing = windows.restate([key], seconds=seconds)
    if listing.keys and not listing.reports["size"][0]:
        windows.load(replace(windows.export(key), announced=False))
    return listing
