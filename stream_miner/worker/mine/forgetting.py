"""Carries out `stream-miner forget`.

The key is dropped in the transaction that reads the request from the routed log. Its baskets that
lie earlier in the log, but that the merge lets through only later, are then left out. A restore
that reads such a basket again also reads the request, so nothing else has to be stored.
"""

from collections.abc import Sequence

import numpy as np

from stream_miner.events.forget_requests import forget_requests_in
from stream_miner.events.routed import RoutedRecord
from stream_miner.worker.mine import resets
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.slow_keys import SlowKeys
from stream_miner.worker.mine.state import PartitionState


class ForgetRequests:
    def __init__(self) -> None:
        self._offsets: dict[str, int] = {}  # of each key's newest request

    def read(self, records: Sequence[RoutedRecord]) -> list[str]:
        """Note the requests among the log's next records, and return their keys."""
        found = dict(forget_requests_in(records))
        self._offsets |= found
        return list(found)

    def spared(self, arrivals: list[Arrivals]) -> list[Arrivals]:
        """The arrivals without the baskets that a request covers."""
        if not self._offsets:
            return arrivals
        kept = []
        for each in arrivals:
            cutoffs = np.array([self._offsets.get(key, 0) for key in each.baskets.keys.to_list()])
            rows = np.flatnonzero(each.offsets >= cutoffs[each.baskets.key_numbers])
            if len(rows):
                kept.append(each.take(rows))
        return kept

    def discard_before(self, floor: int) -> None:
        """No basket before this offset is still to come."""
        self._offsets = {key: offset for key, offset in self._offsets.items() if offset > floor}


def forget(state: PartitionState, slow: SlowKeys, key: str, mined: Mined, now: float) -> None:
    """Drop a key at once, whatever it is in the middle of."""
    if key in state.retired:
        resets.switch(state, slow, key, mined, now)
    if key in slow.running:
        slow.recall(key)
    if key in state.windows:
        mined.forgotten += resets.drop(state, slow, [key], mined)
