"""Fits events to a window whose grouping is not the one that they were mapped under.

That happens while a revision spreads. The result depends on the event and the window's settings
alone, so a restore finds it again.
"""

from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import LABEL, Baskets
from stream_miner.jit.dialect import Longs
from stream_miner.settings.grouping import GROUPING_NAMES, GroupingSettings


def regroups(old: GroupingSettings, new: GroupingSettings) -> bool:
    """Whether a revision changes the grouping.

    If so, input waits until all keys have switched, since the old windows would drop its labels.
    """
    return any(getattr(old, name) != getattr(new, name) for name in GROUPING_NAMES)


def rows_to_keep(events: Baskets, grouping: GroupingSettings) -> Longs | None:
    """The rows to keep, or None for all. A window without --id has no use for withdrawals."""
    if grouping.id or events.labels is None or not events.labels["withdraws"].any():
        return None
    return np.flatnonzero(~events.labels["withdraws"])


def relabelled(events: Baskets, grouping: GroupingSettings) -> Baskets:
    """The events with labels if the window groups events, and without them otherwise.

    Blank labels must mean the same as none, since an event gets blank ones just by being decoded in
    a batch with labelled events.
    """
    if grouping.grouped == (events.labels is not None):
        return events
    return replace(events, labels=np.zeros(len(events), LABEL) if grouping.grouped else None)
