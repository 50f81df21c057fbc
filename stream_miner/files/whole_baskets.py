"""Groups events with labels into whole baskets, for the commands that have no window."""

import logging
from collections.abc import Iterable

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import pack
from stream_miner.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)


def joined(chunks: Iterable[Baskets], settings: MappingSettings) -> Baskets:
    """The whole baskets of any number of chunks."""
    parts = list(chunks)
    return whole_baskets(Baskets.concat(parts), settings) if parts else pack([], settings).baskets


def whole_baskets(rows: Baskets, settings: MappingSettings) -> Baskets:
    """The baskets that stand after the last event. Rows without labels are baskets already."""
    if rows.labels is None:
        return rows
    from stream_miner.window.grouping import final_baskets  # other input needs no such kernels

    baskets = final_baskets(rows, settings, settings.max_basket_size)
    fits = np.diff(baskets.offsets) <= settings.max_items
    if fits.all():
        return baskets
    _log.warning("Baskets that grew past --max-items do not count: %d.", np.count_nonzero(~fits))
    return baskets.take(np.flatnonzero(fits))
