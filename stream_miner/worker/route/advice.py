"""Logs, once each, the grouping options that the events call for or that do not suit them."""

import logging
import threading
from collections.abc import Sequence

from stream_miner.decoding.records import Record
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.mistakes import keyless_withdrawals
from stream_miner.mapping.proposals import Proposer

_EVENTS_TO_PROPOSE_FROM = 500

log = logging.getLogger(__name__)


class GroupingAdvice:
    """The agent's thread looks at the events, and the event loop logs the advice."""

    def __init__(self) -> None:
        self._proposer, self._lock = Proposer(_EVENTS_TO_PROPOSE_FROM), threading.Lock()
        self._found: list[str] = []
        self._told = 0

    def look_at(self, mapper: Mapper, records: Sequence[Record], mapped: Mapped) -> None:
        if not self._proposer.is_full:
            with self._lock:
                self._proposer.look_at(mapper, records, mapped)
                self._found += self._proposer.proposals() if self._proposer.is_full else []
        warning = mapper.settings.delete_when and keyless_withdrawals(mapped.baskets)
        if warning and warning not in self._found:
            self._found.append(warning)

    def proposals(self) -> list[str]:
        """From the events so far, however few."""
        with self._lock:
            return self._proposer.proposals()

    def tell(self) -> None:
        for advice in self._found[self._told :]:
            self._told += 1
            log.warning("%s", advice)
