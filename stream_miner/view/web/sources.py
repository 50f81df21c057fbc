"""What the server answers from."""

from collections.abc import Callable
from dataclasses import dataclass

from stream_miner.view.client.signals import SignalBoard
from stream_miner.view.client.tables import Tables

Explain = Callable[[], str | None]


def _no_reason() -> None:
    return None


@dataclass
class Sources:
    tables: Tables
    trouble: Explain = _no_reason  # why the tables are not live
    advice: Explain = _no_reason  # why there are no tables, and what to do about it
    signals: SignalBoard | None = None  # None while no signals topic is followed
    signals_trouble: Explain = _no_reason
